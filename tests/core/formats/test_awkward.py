"""The shapes that labelling tools and libraries save."""

import io
import json

import pyarrow
import pytest
from pyarrow import ipc, parquet

from raf_core.formats.contents import ColumnsError
from raf_core.formats.reading import read_paths
from tests.core.formats.files import notes_of, rows_of

TEXT = "rain in New York"
WORDS, TAGS = TEXT.split(), ["O", "O", "B-city", "I-city"]
CITY = [("city", 8, 16)]
SPAN = {"start": 8, "end": 16, "label": "city"}
LABELS = {"start": 8, "end": 16, "text": "New York", "labels": ["city"]}
RESULTS = [
    {"from_name": "ner", "to_name": "text", "type": "labels", "value": LABELS},
    {"from_name": "topic", "to_name": "text", "type": "choices", "value": {"choices": ["weather"]}},
]
WRONG = [{"from_name": "topic", "to_name": "text", "type": "choices", "value": {"choices": ["alarm"]}}]
BILUO = [{"orth": word, "ner": tag} for word, tag in zip(WORDS, ["O", "O", "B-city", "L-city"], strict=True)]
WITH_INTENT = {
    "doccano": {"id": 1, "text": TEXT, "cats": ["weather"], "entities": [[8, 16, "city"]], "Comments": []},
    "label studio": {"id": 1, "data": {"text": TEXT}, "annotations": [{"result": RESULTS}], "predictions": []},
    "label studio, old": {"data": {"said": TEXT}, "completions": [{"result": RESULTS}]},
    "label studio, reviewed": {
        "data": {"text": TEXT},
        "annotations": [{"result": RESULTS, "ground_truth": True}, {"result": WRONG}],
    },
    "label studio, minimal": {"text": TEXT, "id": 1, "label": [LABELS], "intent": "weather", "annotator": 1},
    "prodigy": {
        "text": TEXT,
        "tokens": [{"text": "rain", "start": 0, "end": 4, "id": 0}],
        "spans": [SPAN | {"token_start": 2, "token_end": 3}, {"start": 0, "end": 4, "label": "x", "answer": "reject"}],
        "accept": ["weather"],
        "answer": "accept",
        "_input_hash": 5,
    },
    "spacy pair": [TEXT, {"entities": [[8, 16, "city"]], "cats": {"weather": 1.0, "alarm": 0.0}}],
    "spacy doc": {"text": TEXT, "ents": [SPAN], "cats": {"weather": True}, "tokens": [{"id": 0, "start": 0, "end": 4}]},
    "spacy groups": {"text": TEXT, "spans": {"sc": [SPAN]}, "cats": {"weather": 1}},
    "spacy 2": {
        "id": 0,
        "paragraphs": [{"raw": TEXT, "sentences": [{"tokens": BILUO}], "cats": [{"label": "weather", "value": 1.0}]}],
    },
    "hugging face": {"words": WORDS, "ner_tags": TAGS, "intent": "weather"},
    "tags as labels": {"tokens": WORDS, "labels": TAGS, "label": "weather"},
    "slurp": {
        "sentence": TEXT,
        "sentence_annotation": "rain in [city : New York]",
        "intent": "weather",
        "entities": [{"span": [2, 3], "type": "city"}],
    },
    "luis request": {
        "text": TEXT,
        "intentName": "weather",
        "entityLabels": [{"entityName": "city", "startCharIndex": 8, "endCharIndex": 15}],
    },
    "luis reply": {
        "text": TEXT,
        "tokenizedText": ["rain", "in", "new", "york"],
        "intentLabel": "weather",
        "entityLabels": [{"entityName": "city", "startTokenIndex": 2, "endTokenIndex": 3}],
    },
}
WITHOUT_INTENT = {
    "doccano": {"id": 1, "text": TEXT, "label": [[8, 16, "city"]], "Comments": []},
    "doccano 1.0": {"id": 1, "text": TEXT, "labels": [[8, 16, "city"]], "meta": {}},
    "doccano 1.4": {"id": 1, "data": TEXT, "label": [[8, 16, "city"]]},
    "doccano relations": {
        "text": TEXT,
        "entities": [{"id": 3, "label": "city", "start_offset": 8, "end_offset": 16}],
        "relations": [],
    },
    "any name": {"text": TEXT, "annotations": [SPAN]},
    "label studio": {"data": {"text": TEXT}, "annotations": [{"result": RESULTS[:1]}]},
    "spacy": [TEXT, {"entities": [[8, 16, "city"]]}],
    "hugging face": {"id": "0", "tokens": WORDS, "tags": TAGS},
}


def savings(name, record):
    yield "a.json", json.dumps([record, record], indent=1)
    if not name.startswith("luis"):
        yield "a.jsonl", f"{json.dumps(record)}\n" * 2
        yield "a.jsonl", json.dumps(record)


@pytest.mark.parametrize("name", WITH_INTENT)
def test_each_tools_record_gives_the_intent_and_the_span(read, name):
    for file, content in savings(name, WITH_INTENT[name]):
        imported = read(file, content)
        assert (rows_of(imported), imported.rejected) == ([(TEXT, "weather", CITY)], []), content


@pytest.mark.parametrize("name", WITHOUT_INTENT)
def test_spans_without_an_intent_are_kept_under_a_named_default(save, tmp_path, name):
    for at, (file, content) in enumerate(savings(name, WITHOUT_INTENT[name])):
        imported = read_paths([save({f"{at}/{file}": content}).parent])
        assert rows_of(imported) == [(TEXT, "UNKNOWN", CITY)], content
        assert "the intent is IN:UNKNOWN" in notes_of(imported)


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "label": "weather", "spans": [SPAN], "answer": "reject"},
        {"text": TEXT, "label": "weather", "answer": "ignore"},
        {"data": {"text": TEXT}, "annotations": [{"result": RESULTS, "was_cancelled": True}]},
        {"data": {"text": TEXT}, "annotations": [], "predictions": [{"result": RESULTS}]},
    ],
)
def test_what_was_rejected_skipped_or_only_predicted_is_no_label(read, record):
    imported = read("a.json", json.dumps([record]))
    assert rows_of(imported) == [(TEXT, None, [])]
    assert "unlabelled" in notes_of(imported)


@pytest.mark.parametrize(
    "content",
    [
        'id,text,label,intent\n1,rain in New York,"[{""start"": 8, ""end"": 16, ""labels"": [""city""]}]",weather\n',
        "tokens,ner_tags,intent\n['rain' 'in' 'New' 'York'],['O' 'O' 'B-city' 'I-city'],weather\n",
        "tokens\tner_tags\tintent\n['rain', 'in', 'New', 'York']\t['O', 'O', 'B-city', 'I-city']\tweather\n",
    ],
)
def test_lists_in_the_cells_of_a_text_table(read, content):
    assert rows_of(read("a.csv", content)) == [(TEXT, "weather", CITY)]


FEATURES = {
    "ner_tags": {"feature": {"names": ["O", "B-city", "I-city"], "_type": "ClassLabel"}, "_type": "Sequence"},
    "label": {"names": ["alarm", "weather"], "_type": "ClassLabel"},
}
NUMBERED = {"tokens": WORDS, "ner_tags": [0, 0, 1, 2], "label": 1}


def test_a_data_sets_numbers_get_the_names_that_come_with_it(save, read, tmp_path):
    table = pyarrow.Table.from_pylist(
        [NUMBERED], metadata={"huggingface": json.dumps({"info": {"features": FEATURES}})}
    )
    parquet.write_table(table, as_parquet := io.BytesIO())
    with ipc.new_stream(as_arrow := io.BytesIO(), table.schema) as stream:
        stream.write_table(table)
    info = json.dumps({"features": FEATURES})
    page = {"features": [{"name": name, "type": it} for name, it in FEATURES.items()], "rows": [{"row": NUMBERED}]}
    save({"1/test-00000.parquet": as_parquet.getvalue(), "4/page.json": json.dumps(page)})
    save({"2/test/data-00000.arrow": as_arrow.getvalue(), "2/test/dataset_info.json": info})
    save({"3/a.jsonl": json.dumps(NUMBERED), "3/dataset_info.json": info})
    for folder, split in (("1", "test"), ("2", "test"), ("3", "train"), ("4", "train")):
        imported = read_paths([tmp_path / folder])
        assert (rows_of(imported), imported.contents.examples[0].split) == ([(TEXT, "weather", CITY)], split)
    assert "tags are numbers" in read("a.jsonl", json.dumps(NUMBERED)).rejected[0].reason


@pytest.mark.parametrize("row", ["{0},{1}", "{1},{0}", "7;{1};{0}", "{1}\t{0}"])
@pytest.mark.parametrize("first", ["weather", "question", "once"])
def test_a_table_without_a_header_is_read_in_either_order(read, row, first):
    rows = [("is it raining", first), ("will it snow", "weather"), ("wake me", "alarm"), ("who is it", "question")]
    imported = read("a.csv", "".join(row.format(*it) + "\n" for it in rows))
    assert rows_of(imported) == [(*it, []) for it in rows]
    assert "Going by their contents" in notes_of(imported)


def test_a_title_above_a_table_without_a_header_is_no_utterance(read):
    imported = read("a.csv", "Our report,\nis it raining,weather\nwill it snow,weather\n")
    assert [text for text, *_ in rows_of(imported)] == ["is it raining", "will it snow"]
    assert "starts on line 2, were passed over" in notes_of(imported)


def test_columns_without_a_header_that_look_alike_are_asked_about(read):
    with pytest.raises(ColumnsError, match="--column text=NAME"):
        read("a.csv", "hi,a\nhi,b\nho,a\nho,b\n")


TREE = "(ORDER (DRINK (NUMBER two ) (SIZE small ) teas ) )"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", json.dumps({"text": "two small teas", "parse": TREE})),
        ("a.jsonl", json.dumps({"dev.SRC": "two small teas", "dev.TOP": TREE})),
        ("a.tsv", f"two small teas\t{TREE}\n"),
        ("a.txt", TREE.replace(" )", ")")),
    ],
)
def test_trees_in_parentheses(read, name, content):
    assert rows_of(read(name, content)) == [
        ("two small teas", "ORDER", [("DRINK", 0, 14), ("NUMBER", 0, 3), ("SIZE", 4, 9)])
    ]


def test_the_services_log_is_unlabelled_with_the_doubtful_first(save, tmp_path):
    answers = [("sure", "[IN:a ]", 0.9, False), ("unsure", "[IN:a ]", 0.4, False), ("new", "[IN:b ]", 0.8, True)]
    lines = [
        json.dumps({"text": text, "served": {"scenario": scenario, "confidence": confidence, "is_new": is_new}})
        for text, scenario, confidence, is_new in [*answers, answers[0], ("declined", None, 0.0, False)]
    ]
    for name in ("traffic.jsonl", "traffic.jsonl.1", "traffic.log"):
        imported = read_paths([save({f"in {name}/{name}": "\n".join([*lines, '{"text": "to'])}).parent])
        assert rows_of(imported) == [(text, None, []) for text in ("declined", "new", "unsure", "sure")]
        assert (imported.notes, [it.line for it in imported.rejected]) == ([], [6])


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("labels_column.jsonl", ("rain in Oslo tonight", "UNKNOWN", [("city", 8, 12), ("time", 13, 20)])),
        ("spacy_pairs.json", ("rain in Oslo", "UNKNOWN", [("city", 8, 12)])),
        ("slots_without_intent.jsonl", ("rain in Oslo", "UNKNOWN", [("city", 8, 12)])),
        ("label_studio.json", ("rain in Oslo", "weather", [("city", 8, 12)])),
        ("words_and_tags.jsonl", (TEXT, "weather", CITY)),
        ("slurp_like.jsonl", ("wake me at six tomorrow", "alarm_set", [("time", 11, 14), ("date", 15, 23)])),
        ("parentheses.jsonl", ("two small teas", "ORDER", [("DRINK", 0, 14), ("NUMBER", 0, 3), ("SIZE", 4, 9)])),
        ("no_header.csv", ("is it raining", "weather", [])),
        ("escapes.yml", ("a café au lait 😀", "order", [("drink", 2, 14)])),
        ("quoted_label.yml", ("rain in Oslo", "weather", [("city", 8, 12)])),
        ("unknown_section.md", ("is it raining", "weather", [])),
    ],
)
def test_the_reference_files(shared_data, name, first):
    imported = read_paths([shared_data / "awkward" / name])
    assert (rows_of(imported)[0], imported.rejected) == (first, [])
