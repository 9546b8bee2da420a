"""A slot's phrases with their synonyms, in tables with and without headers and in the platforms' files."""

import json

import pytest

from raf_core.errors import FormatError
from raf_core.formats.contents import ColumnsError, catalog_rows
from raf_core.formats.reading import read_values
from tests.core.formats.files import notes_of, workbook

SIZES = {("big", "big"), ("large", "big"), ("XL", "big"), ("small", "small"), ("wee", "small")}
SYNONYMS = "- synonym: big\n  examples: |\n    - large\n    - XL\n"


@pytest.fixture
def values(save):
    def read(name, content, **columns):
        imported = read_values(save({name: content}), "size", columns=columns)
        assert (imported.rejected, imported.contents.examples, list(imported.contents.slots)) == ([], [], ["SL:size"])
        return {row[1:] for row in catalog_rows(imported.contents)}

    return read


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("a.csv", "value,synonym 1,synonym 2\nbig,large,XL\nsmall,wee,\n", {}),
        ("a.txt", "Value;Synonym;Synonym\nbig;large;XL\nsmall;wee\n", {}),
        ("a.csv", "value,synonyms\nbig,large,XL\nsmall,wee\n", {}),
        ("a.csv", "Size,Alias_1,Alias_2\nbig,large,XL\nsmall,,wee\n", {}),
        ("a.csv", '"big","big","large","XL"\n"small","small","wee"\n', {}),
        ("a.csv", "big,large,XL\nsmall,wee\n", {"value": "1", "synonyms": "2"}),
        ("a.csv", "big,large\nbig,XL\nsmall,wee\n", {"synonyms": "2"}),
        ("a.xlsx", workbook({"S": [["value", "synonyms"], ["big", "large", "XL"], ["small", "wee"]]}), {}),
        ("a.yml", "big:\n- large\n- XL\nsmall: [wee]\n", {}),
        ("a.txt", '{"sizes": {"big": ["large", "XL"], "small": ["wee"]}}', {}),
        (
            "a.json",
            json.dumps(
                {
                    "entities": [
                        {
                            "entity": "sizes",
                            "values": [
                                {"value": "big", "synonyms": ["large", "XL"]},
                                {"value": "small", "synonyms": ["wee"]},
                            ],
                        }
                    ]
                }
            ),
            {},
        ),
    ],
    ids=range(11),
)
def test_every_synonym_is_read(values, name, content, columns):
    assert values(name, content, **columns) == SIZES


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yml", f'version: "3.1"\nnlu:\n{SYNONYMS}'),
        ("a.yml", SYNONYMS),
        ("a.txt", SYNONYMS),
        ("a.md", "## synonym:big\n- large\n- XL\n"),
        ("a.json", '{"rasa_nlu_data": {"entity_synonyms": [{"value": "big", "synonyms": ["large", "XL"]}]}}'),
        (
            "a.yml",
            f"nlu:\n- intent: go\n  examples: |\n    - [large](size) to [NYC](city)\n{SYNONYMS}"
            "- synonym: New York\n  examples: |\n    - NYC\n",
        ),
        ("a.csv", "Word,Means\nlarge,big\nXL,big\n"),
        ("a.txt", "large;big\nXL;big\nXL;big\n"),
        ("a.txt", '"large"\t"big"\n"XL"\t"big"\n'),
        ("a.txt", "Word\tMeans\nlarge\tbig\nXL\tbig\n"),
    ],
    ids=range(10),
)
def test_rasas_keys_and_a_tables_headings_are_no_phrases(values, name, content):
    assert values(name, content) == {("large", "big"), ("XL", "big")}


def test_a_first_row_that_may_be_a_header_is_asked_about(values, save):
    content = "Wort,Bedeutung\nlarge,big\nXL,big\n"
    with pytest.raises(ColumnsError, match="--header or --no-header"):
        values("a.csv", content)
    assert values("a.csv", content, header="yes") == {("large", "big"), ("XL", "big")}
    assert ("Wort", "Bedeutung") in values("a.csv", content, header="no")
    assert "No header was found" in notes_of(read_values(save({"a.csv": "large,big\nwee,small\n"}), "size"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "big,large,XL\nsmall,wee\n", "--column synonyms=NAME"),
        ("a.txt", "<sizes>\n<size>big</size>\n</sizes>\n", "not a list of phrases"),
        ("a.xls", "big", r"Save it as \.xlsx"),
        ("a.yml", "- lookup: a\n  examples: [x]\n- lookup: b\n  examples: [y]\n", "SL:a and SL:b, but not SL:size"),
    ],
    ids=range(4),
)
def test_what_is_unclear_is_refused(values, name, content, message):
    with pytest.raises(FormatError, match=message):
        values(name, content)
