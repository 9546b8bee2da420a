import datetime
import json

import pytest

from raf_core.errors import FormatError
from raf_core.formats.contents import ColumnsError
from raf_core.formats.reading import read_paths
from tests.core.formats.files import SAMPLES, notes_of, rows_of, workbook, zipped

TWO = [("hi, you", "greet", []), ("stop it", "cancel", [])]
OSLO = [("rain in Oslo", "weather", [("city", 8, 12)])]


@pytest.mark.parametrize(
    "content",
    [
        'text,intent\n"hi, you",greet\nstop it,cancel\n',
        "text;intent\nhi, you;greet\nstop it;cancel\n",
        "text\tintent\nhi, you\tgreet\nstop it\tcancel\n",
        '"text"\t"intent"\n"hi, you"\t"greet"\n"stop it"\t"cancel"\n',
        "text|intent\nhi, you|greet\nstop it|cancel\n",
        "sep=;\ntext;intent\nhi, you;greet\nstop it;cancel\n",
        ' Intent Name , UTTERANCE \n greet , "hi, you"\n cancel , stop it \n',
        'Our utterances,\nExported:,May\n,\ntext,intent\n"hi, you",greet\n,\n\nstop it,cancel\nTotal,\n',
        ',text,intent,\n0,"hi, you",greet,\n1,stop it,cancel,\n',
        'text,intent\n"hi, you",greet\n# the second export\ntext,intent\nstop it,cancel\n',
    ],
)
def test_messy_tables_give_the_clean_result(read, content):
    reading = read("a.csv", content)
    assert (rows_of(reading), reading.rejected) == (TWO, [])


@pytest.mark.parametrize(
    "data",
    [
        [{"text": "hi, you", "intent": "greet"}, {"text": "stop it", "intent": "cancel"}],
        {
            "version": 2,
            "data": [{"Utterance": "hi, you", "label": "greet"}, {"Utterance": "stop it", "label": "cancel"}],
        },
        {"text": ["hi, you", "stop it"], "intent": ["greet", "cancel"]},
        {"text": {"0": "hi, you", "1": "stop it"}, "intent": {"0": "greet", "1": "cancel"}},
        {"columns": ["text", "intent"], "index": [0, 1], "data": [["hi, you", "greet"], ["stop it", "cancel"]]},
        [["text", "intent"], ["hi, you", "greet"], ["stop it", "cancel"]],
        {"greet": ["hi, you"], "cancel": ["stop it"]},
        {"intents": [{"tag": "greet", "patterns": ["hi, you"]}, {"tag": "cancel", "patterns": ["stop it"]}]},
        {"train": [{"text": "hi, you", "intent": "greet"}], "test": [{"text": "stop it", "intent": "cancel"}]},
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_the_usual_shapes_of_json(read, data, indent):
    assert rows_of(read("a.json", json.dumps(data, indent=indent))) == TWO


@pytest.mark.parametrize(
    "slots",
    [
        "O O B-city",
        "rain in [Oslo](city)",
        "rain in [city : Oslo]",
        '[[8, 12, "city"]]',
        '[{"start": 8, "end": 12, "text": "Oslo", "labels": ["city"]}]',
        "[{'start': 8, 'end': 12, 'label': 'city'}]",
        '{"city": "Oslo"}',
    ],
)
def test_the_usual_spellings_of_a_column_of_slots(read, slots):
    assert rows_of(read("a.tsv", f"text\tintent\tslots\nrain in Oslo\tweather\t{slots}\n")) == OSLO


def test_quotes_in_a_tab_separated_file_are_text(read):
    texts = ['"Hello" she said', '"Help"', '"unclosed', 'it is 5"']
    reading = read("a.tsv", "utterance\tsemantic_parse\n" + "".join(f"{text}\t[IN:say {text} ]\n" for text in texts))
    assert [text for text, *_ in rows_of(reading)] == texts


def test_bad_rows_of_csv_are_refused_with_their_lines(read):
    content = 'text,intent\n"two\nlines",a\nyes, please,c\n"Hi" he said,d\nlonely\nfine,e\n"open,b\n"shut",f\n'
    reading = read("a.csv", content)
    assert rows_of(reading) == [("two\nlines", "a", []), ("fine", "e", [])]
    assert [(it.line, it.reason[:19]) for it in reading.rejected] == [
        (4, "The row has 3 cells"),
        (5, "A quote opens a cel"),
        (6, "The row has 1 cell,"),
        (8, "A quote opens a cel"),
    ]
    assert "takes in the lines up to 9" in reading.rejected[-1].reason


def test_the_empty_cells_of_pandas_are_empty(read):
    content = '{"text": ["hi", "ho"], "intent": ["greet", NaN]}'
    assert rows_of(read("a.json", content)) == [("hi", "greet", []), ("ho", None, [])]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "hi, you\nstop it\n"),
        ("a.csv", '"hi, you"\nstop it\n'),
        ("a.csv", "Utterance\nhi, you\nstop it\n"),
        ("a.csv", 'id,text,timestamp\n1,"hi, you",2024-05-01\n2,stop it,2024-05-02\n'),
        ("a.json", '["hi, you", "stop it"]'),
        ("a.jsonl", '{"text": "hi, you"}\n{"text": "stop it", "frame": null}\n'),
        ("a.xlsx", workbook({"Sheet": [["hi, you"], ["stop it"]]})),
    ],
    ids=range(7),
)
def test_lists_of_utterances_are_unlabelled(read, name, content):
    assert rows_of(read(name, content)) == [(text, None, []) for text, *_ in TWO]


def test_a_list_of_full_bracket_strings_is_labelled(read):
    assert rows_of(read("a.txt", "[IN:weather rain in [SL:city Oslo ] ]\n")) == OSLO


def test_a_key_that_first_appears_far_down_is_read(read):
    reading = read("a.jsonl", '{"text": "hi"}\n' * 300 + '{"text": "ho", "frame": "[IN:a ]", "mood": "good"}\n')
    assert rows_of(reading) == [("hi", None, []), ("ho", "a", [])]
    assert "left out: 'mood'" in notes_of(reading)


UNUSUAL = "Satz;Absicht;Notiz\nhi, you;greet;nice\nstop it;cancel;\n"


def test_unusual_columns_are_offered_for_mapping(read):
    with pytest.raises(ColumnsError, match=r"a\.csv: .*'Satz', 'Absicht', 'Notiz'.*--column text=NAME") as caught:
        read("a.csv", UNUSUAL)
    assert caught.value.table.columns == ("Satz", "Absicht", "Notiz")
    assert caught.value.table.sample[0] == {"Satz": "hi, you", "Absicht": "greet", "Notiz": "nice"}


@pytest.mark.parametrize("columns", [{"text": "Satz", "intent": "absicht"}, {"text": "1", "intent": "2", "frame": ""}])
def test_columns_are_mapped_by_name_or_number(read, columns):
    reading = read("a.csv", UNUSUAL, columns=columns)
    assert rows_of(reading) == TWO
    assert reading.tables[0].mapping == {"text": "Satz", "intent": "Absicht"}
    assert "left out: 'Notiz'" in notes_of(reading)


def test_labels_under_an_unusual_name_are_not_dropped_silently(read):
    content = "text,Absicht\nhi,greet\n"
    with pytest.raises(ColumnsError, match="'Absicht' might be one"):
        read("a.csv", content)
    assert rows_of(read("a.csv", content, columns={"text": "text"})) == [("hi", None, [])]


def test_a_table_without_a_header_keeps_its_first_row(read):
    reading = read("a.txt", "hi,greet\nhello,greet\nstop it,cancel\n", columns={"text": "1", "intent": "2"})
    assert [text for text, *_ in rows_of(reading)] == ["hi", "hello", "stop it"]


def test_dotted_paths_reach_into_json(read):
    frames = {"en": "[IN:weather [SL:city Oslo ] ]", "de": "[IN:weather ]"}
    content = json.dumps([{"says": {"en": "rain in Oslo", "de": "Regen"}, "means": frames}])
    with pytest.raises(ColumnsError, match=r"'says\.en', 'says\.de', 'means\.en', 'means\.de'"):
        read("a.json", content)
    assert rows_of(read("a.json", content, columns={"text": "says.en", "frame": "means.en"})) == OSLO


def test_frames_and_their_utterances_are_known_by_their_contents(read):
    reading = read("a.csv", "who,said,meant\nAda,rain in Oslo,[IN:weather [SL:city Oslo ] ]\n")
    assert rows_of(reading) == OSLO
    assert "'said' is the text and 'meant' is the frame" in notes_of(reading)


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("text,intent\nhi,greet\n", {"text": "Satz"}, "does not have 'Satz'"),
        ("text,intent\nhi,greet\n", {"words": "text"}, "cannot be read as 'words'"),
        ("text,intent,Intent\nhi,greet,wave\n", {}, "More than one column is called"),
    ],
)
def test_a_wrong_or_ambiguous_mapping_names_the_cause(read, content, columns, message):
    with pytest.raises(FormatError, match=message):
        read("a.csv", content, columns=columns)


def test_a_mapping_leaves_tables_with_the_usual_names_alone(read):
    archive = zipped({"a.csv": UNUSUAL, "b.csv": "text,intent\nbye,leave\n"})
    unmapped = read("a.zip", archive)
    assert [(it.file, it.line) for it in unmapped.rejected] == [("a.zip/a.csv", None)]
    assert unmapped.tables[0].columns == ("Satz", "Absicht", "Notiz")
    assert rows_of(read("a.zip", archive, columns={"text": "Satz", "intent": "Absicht"})) == [
        *TWO,
        ("bye", "leave", []),
    ]


def test_labels_that_look_alike_are_pointed_out(read):
    assert "line 3: 'IN:Greet' and 'IN:greet' look alike" in notes_of(
        read("a.csv", "text,intent\nhi,greet\nho,Greet\n")
    )


def test_a_workbook_with_several_sheets(read):
    sheets = {
        "Notes": [["Written in May"], ["Ask before changing"]],
        "Train": [["Our utterances"], [], ["Text", "Intent"], ["hi, you", "greet"], [None, "greet"]],
        "Test": [["Text", "Intent"], ["stop it", "cancel"]],
    }
    reading = read("a.xlsx", workbook(sheets))
    assert rows_of(reading) == TWO
    assert [example.split for example in reading.contents.examples] == ["train", "test"]
    assert str(reading.rejected[0]).startswith("a.xlsx, line 5: In the sheet 'Train': The utterance is empty")
    assert "The sheet 'Notes' was passed over" in notes_of(reading)


def test_each_sheet_can_be_mapped_by_itself(read):
    first, second = [["Satz", "Absicht"], ["hi, you", "greet"]], [["But", "Phrase dite"], ["cancel", "stop it"]]
    content, one = workbook({"One": first, "Two": second}), {"text": "Satz", "intent": "Absicht"}
    with pytest.raises(ColumnsError) as caught:
        read("a.xlsx", content)
    assert [table.name for table in caught.value.tables] == ["a.xlsx, sheet One", "a.xlsx, sheet Two"]
    assert [table.was_read for table in read("a.xlsx", content, columns=one).tables] == [True, False]
    mappings = {"a.xlsx, sheet One": one, "a.xlsx, sheet Two": {"text": "2", "intent": "But"}}
    assert rows_of(read("a.xlsx", content, table_columns=mappings)) == TWO


def test_cells_that_a_spreadsheet_retyped_or_merged(read):
    cells = [7, 1.5, True, "=1+1", datetime.time(6, 30)]
    rows = [["text", "intent"], *([cell, "say"] for cell in cells)]
    reading = read("a.xlsx", workbook({"Sheet": rows}, merge="B2:B6"))
    assert rows_of(reading) == [(text, "say", []) for text in ("7", "1.5", "TRUE", "=1+1", "06:30")]
    assert "line 6: The spreadsheet holds '06:30' as a date or time" in notes_of(reading)


def test_descriptions_and_values(read):
    contents = read_paths([SAMPLES / "descriptions.csv"]).contents
    assert contents.descriptions["IN:get_weather"] == "ask about rain, sun or snow"
    assert contents.values == {"SL:city": ("Oslo", "Malmö"), "SL:song": ("Blue Café",)}
    assert read("a.json", '{"SL:city": "a town"}').contents.descriptions == {"SL:city": "a town"}
    reading = read("a.csv", "Label;Description\nSL:city;a town\ncity;a town\nSL:city;a village\nSL:unused;\n")
    assert reading.contents.descriptions == {"SL:city": "a town", "SL:unused": ""}
    assert [it.line for it in reading.rejected] == [3, 4]
