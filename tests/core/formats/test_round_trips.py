"""Writing and then reading gives back all that a format can hold, and lists the rest."""

import csv
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raf_core.data.examples import DEFAULT_DOMAIN, identity, make_example
from raf_core.data.frames import Frame, squeeze
from raf_core.data.notation import read_annotated
from raf_core.errors import FormatError
from raf_core.formats.contents import Contents
from raf_core.formats.reading import read_paths
from raf_core.formats.writing import WRITE_FORMATS, WRITE_SUFFIXES, write_path
from tests.core.strategies import examples, framed, json_data, metadata, names, pieces, words


def _stripped(pair):
    """The pair without the spaces at the utterance's ends."""
    text, frame = pair
    slots = tuple(replace(slot, start=slot.start - 1, end=slot.end - 1) for slot in frame.children)
    return text.strip(), replace(frame, children=slots)


NO_META, ONE_DOMAIN = st.none(), st.just(DEFAULT_DOMAIN)
one_line = pieces.map(lambda text: text.translate({9: 32, 10: 32, 13: 32}))
tokens = words.map(squeeze)
ANYTHING = examples(framed(data=True) | st.tuples(words, st.none()))
HELD = {
    "jsonl": ANYTHING,
    "csv": ANYTHING,
    "xlsx": ANYTHING,
    "domain": ANYTHING,
    "rasa": examples(framed(nested=False, data=True), splits=["train"], domains=ONE_DOMAIN, meta=metadata),
    "topv2": examples(
        framed(gaps=one_line, words=one_line.map(lambda text: text.strip() or "w")),
        splits=["train"],
        domains=names.map(lambda name: name.replace('"', "q")),
        meta=NO_META,
    ),
    "conll": examples(framed(nested=False), meta=NO_META),
    "bio": examples(
        framed(nested=False, names=names.map(squeeze), gaps=st.just(" x "), words=tokens).map(_stripped),
        domains=ONE_DOMAIN,
        meta=NO_META,
    ),
}


def some(strategy):
    return st.lists(strategy, min_size=1, max_size=3, unique_by=identity)


@pytest.fixture(scope="module")
def there_and_back(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trips")

    def travel(contents, format):
        path = folder / f"{format}{WRITE_SUFFIXES[format]}"
        written = write_path(path, contents, format=format)
        reading = read_paths([path])
        assert reading.rejected == []
        return written, reading.contents

    return travel


def comparable(rows, format):
    def details(frame):
        # In these two, inner nodes come back with spans, which are no part of an example's identity.
        return [(node.value, node.meta) for node in frame.walk()] if format in ("topv2", "rasa") else frame

    return {identity(row): (row.count, row.meta, details(row.frame)) for row in rows}


@pytest.mark.parametrize("format", HELD)
@settings(max_examples=25)
@given(data=st.data())
def test_write_then_read_is_the_identity(there_and_back, format, data):
    rows = data.draw(some(HELD[format]))
    written, again = there_and_back(Contents(rows), format)
    assert comparable(again.examples, format) == comparable(rows, format)
    assert written.written == len(rows)


@pytest.mark.parametrize("format", ["rasa", "topv2", "bio", "conll"])
@settings(max_examples=15)
@given(row=examples(framed(data=True), splits=["train"], domains=ONE_DOMAIN, meta=NO_META))
def test_whatever_changes_is_listed(there_and_back, format, row):
    written, again = there_and_back(Contents([row]), format)
    assert comparable(again.examples, format) == comparable([row], format) or written.losses


labels = names.map("SL:{}".format)
descriptions = st.dictionaries(labels, words, min_size=1, max_size=3)
values = st.dictionaries(labels, st.lists(words, min_size=1, max_size=3, unique=True).map(tuple), max_size=2)


@settings(max_examples=25)
@given(descriptions, values)
def test_descriptions_and_values_survive_csv(there_and_back, descriptions, values):
    contents = Contents(descriptions=descriptions, values=values)
    assert there_and_back(contents, "descriptions")[1] == contents


@settings(max_examples=15)
@given(framed(), names, descriptions, values, st.dictionaries(pieces, json_data, max_size=2))
def test_a_whole_domain_comes_back(there_and_back, pair, domain, descriptions, values, item):
    contents = Contents([], [(pair[1].scenario, domain)], descriptions, values, [(domain, "other", item)])
    assert there_and_back(contents, "domain")[1] == contents


@settings(max_examples=15)
@given(names, st.lists(words, max_size=3), json_data)
def test_rasas_synonyms_come_back_though_no_slot_takes_them(there_and_back, name, entries, metadata):
    extras = [(DEFAULT_DOMAIN, "rasa", {"synonym": name, "metadata": metadata, "examples": entries})]
    assert there_and_back(Contents([make_example("hi", "[IN:hi ]")], extras=extras), "rasa")[1].extras == extras


def test_a_domain_exports_sorted_so_that_one_edit_changes_one_line(small_examples, tmp_path):
    def export(rows):
        write_path(tmp_path / "domain", Contents(rows, descriptions={"SL:B": "b", "SL:A": "a"}))
        return {path.name: path.read_text().splitlines() for path in (tmp_path / "domain").iterdir()}

    before = export(small_examples)
    assert export(small_examples[::-1]) == before
    after = export([replace(small_examples[0], split="test"), *small_examples[1:]])
    assert sum(a != b for name in before for a, b in zip(before[name], after[name], strict=True)) == 1
    assert before["descriptions.csv"] == ["label,description,values", "SL:A,a,", "SL:B,b,"]


FORMULAS = ["=1+1", "+4 degrees", "-5 is cold", "@home", "'=already quoted", "#N/A"]


def test_formulas_stay_text_in_spreadsheets(tmp_path):
    contents = Contents([make_example(text, "[IN:say ]") for text in FORMULAS])
    for name in ("a.csv", "a.xlsx"):
        write_path(tmp_path / name, contents)
        assert read_paths([tmp_path / name]).contents == contents
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in FORMULAS]
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)


@pytest.mark.parametrize("format", ["rasa", "bio", "conll"])
def test_nesting_is_flattened_and_listed(there_and_back, format):
    row = make_example(*read_annotated("[IN:GO drive to [SL:TO [IN:HOME [SL:WHO my ] house ] ] ]"))
    written, again = there_and_back(Contents([row, make_example("no frame yet")]), format)
    assert [example.frame for example in again.examples] == [Frame("IN:GO", (Frame("SL:TO", (), 9, 17),))]
    assert written.written == 1
    assert set(written.losses) == {
        "Nested frames were flattened to their outer slots (1 example: 'drive to my house').",
        "Unlabelled utterances were left out (1 example: 'no frame yet').",
    }


@pytest.mark.parametrize("format", [name for name in WRITE_FORMATS if name not in ("domain", "descriptions", "tools")])
def test_what_a_file_of_examples_cannot_hold_is_listed(there_and_back, format):
    rows = [make_example("hi", "[IN:hi ]", split=split, domain="chat") for split in ("train", "test")]
    written, again = there_and_back(Contents(rows, [("[IN:bye ]", "chat")], {"IN:hi": "a greeting"}), format)
    listed = " ".join(written.losses)
    assert "1 scenario with no example; 1 description" in listed
    assert ("Splits are not kept" in listed) == ({row.split for row in again.examples} == {"train"})
    assert ("Domains are not kept" in listed) == (again.examples[0].domain != "chat")


def test_a_failed_export_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text("old")
    with pytest.raises(TypeError):
        write_path(path, Contents([make_example("hi"), replace(make_example("ho"), meta={"a": object()})]))
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.jsonl", "old")]


@pytest.mark.parametrize(
    ("name", "format", "message"),
    [
        ("a.doc", None, "does not tell the format"),
        ("a.json", "luis", "cannot be written"),
        ("folder", "csv", "is a folder"),
        ("file", "domain", "needs a folder"),
        ("file/a.csv", None, "cannot be written"),
    ],
)
def test_a_bad_target_is_explained(tmp_path, name, format, message):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(FormatError, match=message):
        write_path(tmp_path / name, Contents(), format=format)


@pytest.mark.parametrize("format", ["topv2", "conll"])
def test_a_spreadsheet_runs_no_cell_of_a_tsv(tmp_path, format):
    texts = ["=1+1", "@SUM(A1)", "-5 degrees", "'=quoted", '"=1+1" said "he"', "'tis + so"]
    rows = [make_example(text, "[IN:say ]", domain="=cmd") for text in texts]
    write_path(tmp_path / "a.tsv", Contents(rows), format=format)
    cells = [cell for line in (tmp_path / "a.tsv").read_text().splitlines() for cell in line.split("\t")]
    assert not [cell for cell in cells if cell.lstrip('"').startswith(tuple("=+-@"))]
    assert read_paths([tmp_path / "a.tsv"]).contents.examples == rows
