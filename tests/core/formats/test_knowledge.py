"""Values, types, patterns, phrasings and off-topic intents, in and out."""

import json
from dataclasses import replace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from raf_core.data.examples import make_example
from raf_core.data.frames import Frame
from raf_core.data.slots import SlotSpec
from raf_core.errors import FormatError
from raf_core.formats.contents import ColumnsError, Contents, catalog_rows
from raf_core.formats.platforms.definitions import convert_extras
from raf_core.formats.reading import read_paths, read_values
from raf_core.formats.writing import write_path
from tests.core.formats.files import SAMPLES, notes_of, rows_of, workbook, zipped

CITIES = {"Oslo": "Oslo", "Christiania": "Oslo"}


def test_rasas_lookups_synonyms_and_regexes_go_to_their_slots_with_every_role():
    slots = read_paths([SAMPLES / "rasa_project"]).contents.slots
    cities = {"the big apple": "New York", "Oslo": "Oslo", "Å": "Å", "No": "No", "NYC": "New York"}
    assert slots == {
        "SL:city:from": SlotSpec(phrases=cities),
        "SL:city:to": SlotSpec(phrases=cities),
        "SL:time": SlotSpec(phrases={"half six": "06:30"}),
        "SL:booking_code": SlotSpec(pattern=r"(?:\b[A-Z]{2}(\d{4})\b)|(?:[0-9](a|b))"),
    }


def rasa(*items):
    return yaml.safe_dump({"nlu": [{kind: name, "examples": lines} for kind, name, *lines in items]}, sort_keys=False)


def test_what_no_slot_can_take_is_kept_for_export_and_named(read):
    items = [("synonym", "GB", "Britain"), ("regex", "go", "^go"), ("regex", "city", "(", "x+")]
    imported = read("a.yml", rasa(("intent", "go", "to [Oslo](city)"), *items))
    assert imported.contents.slots == {"SL:city": SlotSpec(pattern="x+")}
    assert [item["examples"] for *_, item in imported.contents.extras] == [["Britain"], ["^go"], ["("]]
    assert "kept for export: synonym 'GB', regex 'go', regex 'city'" in notes_of(imported)
    assert "not a usable regular expression" in notes_of(imported)


def test_a_lookup_under_another_name_finds_the_slot_whose_words_it_holds(read):
    content = rasa(
        ("intent", "go", "to [oslo](city)"), ("lookup", "towns", "Oslo", "NYC"), ("synonym", "New York", "nyc")
    )
    imported = read("a.yml", content)
    assert imported.contents.slots == {
        "SL:city": SlotSpec(phrases={"Oslo": "Oslo", "NYC": "New York", "nyc": "New York"})
    }
    assert (imported.contents.shared_phrases, imported.contents.extras) == ([], [])


def agent(**files):
    return zipped({name.replace("__", "/") + ".json": json.dumps(content) for name, content in files.items()})


def said(*chunks, **more):
    return {
        "data": [
            {"text": it} if isinstance(it, str) else dict(zip(("text", "alias", "meta"), it, strict=True))
            for it in chunks
        ],
        **more,
    }


def test_a_dialogflow_agent(read):
    archive = agent(
        agent={"language": "en", "supportedLanguages": ["de"]},
        entities__town={"name": "town", "isEnum": False, "automatedExpansion": False},
        entities__town_entries_en=[{"value": "Oslo", "synonyms": ["Oslo", "Christiania"]}],
        entities__code={"name": "code", "isEnum": False, "isRegexp": True},
        entities__code_entries_en=[{"value": "[A-Z]+7", "synonyms": ["[A-Z]+7"]}],
        intents__go_usersays_en=[
            said("to ", ("oslo", "to", "@town"), " ", ("today", "day", "@sys.date")),
            said("find @code:ticket (now)", isTemplate=True),
        ],
        intents__go_usersays_de=[said("los")],
        intents__old={"name": "old", "auto": True, "responses": [], "priority": -1},
        intents__old_usersays_en=[said("long ago")],
        intents__huh={"name": "huh", "auto": True, "responses": [], "fallbackIntent": True},
        intents__huh_usersays_en=[said("sing a song")],
    )
    imported = read("agent.zip", archive)
    contents = imported.contents
    assert contents.slots == {
        "SL:to": SlotSpec(closed=True, phrases=CITIES),
        "SL:day": SlotSpec("datetime"),
        "SL:ticket": SlotSpec(pattern="[A-Z]+7"),
    }
    assert (contents.phrasings, contents.off_topic) == ([("IN:go", r"find {ticket} \(now\)")], ["IN:huh"])
    assert {row.text: row.domain for row in contents.examples} == {
        "los": "de",
        "to oslo today": "default",
        "sing a song": "default",
    }
    assert "'old' is disabled" in notes_of(imported)


@pytest.mark.parametrize(("span", "closed"), [("Oslo", True), ("Rome", False)])
def test_a_snips_list_is_closed_unless_its_own_examples_break_it(read, span, closed):
    chunks = [
        {"text": span, "entity": "city", "slot_name": "to"},
        {"text": "2", "entity": "snips/number", "slot_name": "n"},
    ]
    city = {"data": [{"value": "Oslo", "synonyms": ["Christiania"]}], "automatically_extensible": False}
    data = {"intents": {"fly": {"utterances": [{"data": chunks}]}}, "entities": {"city": city, "snips/number": {}}}
    contents = read("a.json", json.dumps(data)).contents
    assert contents.slots == {"SL:to": SlotSpec(closed=closed, phrases=CITIES), "SL:n": SlotSpec("number")}
    assert contents.extras == []


LUIS = {
    "intents": [{"name": "fly"}, {"name": "None"}],
    "composites": [{"name": "To", "children": ["Airport"]}],
    "closedLists": [{"name": "Airport", "subLists": [{"canonicalForm": "Oslo", "list": ["Christiania"]}]}],
    "regex_entities": [{"name": "code", "regexPattern": "SK\\d+"}],
    "prebuiltEntities": [{"name": "datetimeV2"}, {"name": "email"}],
    "patterns": [{"pattern": "fly [out] on {datetimeV2:leave}", "intent": "fly"}],
}
LUIS_ROWS = [
    {"text": "to oslo", "intent": "fly", "entities": [{"entity": "To", "startPos": 3, "endPos": 6}]},
    {"text": "winter is coming", "intent": "None", "entities": []},
]


def test_a_luis_app_reads_as_the_items_that_the_first_release_kept_of_it_convert(read):
    contents = read("a.json", json.dumps({"luis_schema_version": "3.2.0", **LUIS, "utterances": LUIS_ROWS})).contents
    assert contents.slots == {
        "SL:To": SlotSpec(closed=True, phrases=CITIES),
        "SL:code": SlotSpec(pattern="SK\\d+"),
        "SL:datetimeV2:leave": SlotSpec("datetime"),
    }
    assert (contents.phrasings, contents.off_topic) == ([("IN:fly", "fly [out] on {datetimeV2:leave}")], ["IN:None"])
    assert {"prebuiltEntities": [{"name": "email"}]} in [item for *_, item in contents.extras]
    kept = Contents(contents.examples, extras=[("default", "luis", {key: value}) for key, value in LUIS.items()])
    assert convert_extras(kept) == contents
    assert convert_extras(Contents(contents.examples, extras=contents.extras)).slots == {}


def test_a_clu_project(read):
    sublists = [{"listKey": "Oslo", "synonyms": [{"language": "en-us", "values": ["Oslo", "Christiania"]}]}]
    entities = [
        {"category": "city", "list": {"sublists": sublists}},
        {
            "category": "n",
            "prebuilts": [{"category": "Quantity.Number"}],
            "regex": {"expressions": [{"regexPattern": "x+"}]},
        },
    ]
    rows = [{"text": "hm", "intent": "None", "entities": []}]
    contents = read("a.json", json.dumps({"assets": {"entities": entities, "utterances": rows}})).contents
    assert contents.slots == {"SL:city": SlotSpec(phrases=CITIES), "SL:n": SlotSpec("number", pattern="x+")}
    assert contents.off_topic == ["IN:None"]


WRONG_SHAPES = st.recursive(
    st.none() | st.sampled_from(["city", "", "(", 7, True]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from([*LUIS, "lookup", "synonym", "examples", "file", "content", "name", "data", "entities"]),
            inner,
            max_size=3,
        )
    ),
    max_leaves=6,
)


@settings(max_examples=150)
@given(
    st.sampled_from(["rasa", "luis", "clu", "snips", "dialogflow"]),
    WRONG_SHAPES.filter(lambda it: isinstance(it, dict)),
)
def test_converting_never_raises(format, item):
    converted = convert_extras(
        Contents([make_example("to city", "[IN:go [SL:city city ] ]")], extras=[("d", format, item)])
    )
    assert len(converted.examples) == 1


def test_an_alexa_model(read):
    slots = [
        {"name": "to", "type": "Town"},
        {"name": "n", "type": "AMAZON.NUMBER"},
        {"name": "who", "type": "AMAZON.Person"},
    ]
    intents = [
        {"name": "AMAZON.StopIntent", "samples": []},
        {"name": "Go", "slots": slots, "samples": ["{n} to {to}", "go (now)", "{oops"]},
    ]
    types = [{"name": "Town", "values": [{"name": {"value": "Oslo", "synonyms": ["Christiania"]}}]}]
    imported = read("a.json", json.dumps({"interactionModel": {"languageModel": {"intents": intents, "types": types}}}))
    assert imported.contents.slots == {"SL:to": SlotSpec(phrases=CITIES), "SL:n": SlotSpec("number")}
    assert [template for _, template in imported.contents.phrasings] == ["{n} to {to}", r"go \(now\)", r"\{oops"]
    assert "List values for SL:who" in notes_of(imported)


KNOWN = Contents(
    [make_example("to Oslo", "[IN:go [SL:city Oslo ] ]")],
    slots={
        "SL:city": SlotSpec(closed=True, phrases={'=big, "apple"': "NY", "Oslo": "Oslo", "no": "007"}),
        "SL:n": SlotSpec("number", pattern=r"(?: a|b;c)|(?:\d+)"),
    },
    shared_phrases=[("SL:city", "no", "Norway")],
    phrasings=[("IN:go", "(go|run) [to {city}], (a;b)")],
    off_topic=["IN:chat"],
)


def test_a_whole_domain_holds_all_of_it(tmp_path):
    assert write_path(tmp_path / "domain", KNOWN).losses == []
    assert read_paths([tmp_path / "domain"]).contents == KNOWN


def test_only_a_domain_of_the_first_release_takes_values_from_its_examples(tmp_path):
    row = make_example("Rome", Frame("IN:go", (Frame("SL:city", (), 0, 4, "ROM"),)))
    write_path(tmp_path, Contents([row]), format="domain")
    assert read_paths([tmp_path]).contents.slots == {}
    (tmp_path / "values.csv").unlink()
    assert read_paths([tmp_path]).contents.slots == {"SL:city": SlotSpec(phrases={"Rome": "ROM"})}


def test_rasa_holds_values_and_patterns_and_lists_the_rest(tmp_path):
    losses = " ".join(write_path(tmp_path / "a.yml", replace(KNOWN, shared_phrases=[])).losses)
    assert read_paths([tmp_path / "a.yml"]).contents.slots == {
        slot: replace(spec, type="text", closed=False) for slot, spec in KNOWN.slots.items()
    }
    assert "1 slot type; 1 list being closed; 1 phrasing; 1 intent being off-topic" in losses
    assert "several are listed for 'no'" in " ".join(write_path(tmp_path / "a.yml", KNOWN).losses)
    assert "4 listed phrases; 1 pattern" in write_path(tmp_path / "a.csv", KNOWN).losses[0]


PAIRS = [("Oslo", "OSL"), ("New York, NY", "NYC"), ("Rome", "Rome")]


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("a.txt", "Oslo\tOSL\r\n\r\n New  York, NY \tNYC\r\nRome\r\n".encode("utf-16"), {}),
        ("a.tsv", "# Exported in May\nphrase\tvalue\nOslo\tOSL\nNew York, NY\tNYC\nRome\n", {}),
        ("a.csv", 'Oslo,OSL\n"New York, NY",NYC\nRome,\n', {}),
        ("a.csv", "Our cities\nCode;City;People\nOSL;Oslo;7\nNYC;New York, NY;8\n;Rome;3\n", {}),
        ("a.csv", "Ort;Kürzel;Land\nOslo;OSL;NO\nNew York, NY;NYC;US\nRome;;IT\n", {"phrase": "Ort", "value": "2"}),
        ("a.csv", "slot;phrase;value\nn;two;2\ncity;Oslo;OSL\ncity;New York, NY;NYC\nSL:city;Rome;\n", {}),
        ("a.xlsx", workbook({"Sheet": [["Name", "SKU"], *PAIRS]}), {}),
        ("a.json", json.dumps(dict(PAIRS)), {}),
        ("a.jsonl", "".join(json.dumps({"name": phrase, "id": value}) + "\n" for phrase, value in PAIRS), {}),
    ],
    ids=range(9),
)
def test_a_slots_values_as_people_keep_them(save, name, content, columns):
    imported = read_values(save({name: content}), "city", columns=columns)
    assert (list(catalog_rows(imported.contents)), imported.rejected) == ([("SL:city", *it) for it in PAIRS], [])


def test_lists_of_values_at_their_edges(save):
    def phrases(name, content):
        return [row[1:] for row in catalog_rows(read_values(save({name: content}), "SL:song").contents)]

    assert phrases("a.txt", 'Name\n"Heroes"\n1, 2, 3\n') == [(it, it) for it in ("Name", '"Heroes"', "1, 2, 3")]
    assert phrases("a.csv", "value,synonyms\nbig,large|XL\n") == [("big", "big"), ("large", "big"), ("XL", "big")]
    assert phrases("a.txt", "one\ta\none\tb\none\ta\n") == [("one", "a"), ("one", "b")]
    assert [it.line for it in read_values(save({"a.txt": f"a\n{'b' * 400}\nc\td\te\n\tf\n"}), "song").rejected] == [
        2,
        3,
        4,
    ]
    with pytest.raises(ColumnsError, match="--column phrase=NAME"):
        phrases("a.csv", "a,b,c\nd,e,f\n")
    with pytest.raises(FormatError, match="No phrases for SL:song"):
        phrases("a.txt", "\n")


def test_naming_a_projects_domain_file_is_no_refusal(save, tmp_path):
    save({"nlu.yml": rasa(("intent", "hi", "hello")), "domain.yml": "intents:\n- hi\nintents: []\n"})
    for format in (None, "rasa"):
        imported = read_paths([tmp_path / "domain.yml", tmp_path / "nlu.yml"], format=format)
        assert (rows_of(imported), imported.rejected) == ([("hello", "hi", [])], [])
        assert "domain.yml: Passed over" in notes_of(imported)
