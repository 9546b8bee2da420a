"""Kinds of input that have broken other tools, in every format where each can occur."""

import json

import pytest
import yaml

from raf_core.data.slots import SlotSpec
from raf_core.errors import FormatError
from raf_core.formats.reading import read_paths
from raf_core.formats.writing import WRITE_FORMATS, WRITE_SUFFIXES, write_path
from tests.core.formats.files import SPELLINGS, WITH_OFFSETS, notes_of, rows_of, zipped

SPANS = {
    "an emoji before the span": ("🌧 rain in Oslo", "weather", [("city", 10, 14)]),
    "a span at the end": ("rain in Oslo", "weather", [("city", 8, 12)]),
    "equal values": ("swap 5 for 5", "swap", [("old", 5, 6), ("new", 11, 12)]),
    "the later of equal words": ("ring her or rather her", "ring", [("who", 19, 22)]),
    "touching punctuation": ("Oslo's forecast", "weather", [("city", 0, 4)]),
    "inside a word": ("wake me at 7am", "alarm", [("hour", 11, 12)]),
    "no spaces": ("明天大阪下雨吗", "weather", [("date", 0, 2), ("city", 2, 4)]),
    "combining marks": ("दिल्ली में बारिश", "weather", [("city", 0, 6)]),
    "a symbol": ("set 4 + 9", "sum", [("op", 6, 7)]),
    "literal brackets": ("play [live] jazz", "play", [("genre", 12, 16)]),
    "retyped off": ("off", "no", []),
    "retyped 007": ("007", "no", []),
    "retyped 1.10": ("1.10", "no", []),
    "slashes": ("my card is gone", "help/card/lost", []),
    "a leading digit": ("help at night", "24h_help", []),
    "a space in a name": ("book me in", "Make Appointment", []),
}
# Three files of BIO hold only tokens, so a slot cannot touch its neighbour there.
NEED_THE_TEXT = ("touching punctuation", "inside a word")
EXAMPLE_WRITERS = [name for name in WRITE_FORMATS if name not in ("descriptions", "tools")]


@pytest.fixture
def spelled(save, tmp_path):
    def spell(spelling, rows, encode=lambda content: content):
        save({f"in/{name}": encode(content) for name, content in SPELLINGS[spelling](rows).items()})
        return read_paths([tmp_path / "in"])

    return spell


@pytest.fixture
def exported(tmp_path):
    def export(reading, format):
        path = tmp_path / f"out{WRITE_SUFFIXES[format]}"
        return write_path(path, reading.contents, format=format), read_paths([path]), path

    return export


def rows_for(format):
    return [row for kind, row in SPANS.items() if format != "bio" or kind not in NEED_THE_TEXT]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spans_texts_and_names_are_read_exactly(spelled, spelling):
    reading = spelled(spelling, rows_for(spelling))
    assert reading.rejected == []
    assert sorted(rows_of(reading)) == sorted(rows_for(spelling))


@pytest.mark.parametrize("format", EXAMPLE_WRITERS)
def test_spans_texts_and_names_survive_every_export(spelled, exported, format):
    written, again, _ = exported(spelled("native", rows_for(format)), format)
    assert [loss for loss in written.losses if "more than one /" not in loss] == []
    assert sorted(rows_of(again)) == sorted(rows_for(format))


def test_three_files_of_bio_keep_a_span_inside_a_word_and_list_the_added_space(spelled, exported):
    written, again, _ = exported(spelled("native", [SPANS["inside a word"]]), "bio")
    assert rows_of(again) == [("wake me at 7 am", "alarm", [("hour", 11, 12)])]
    assert "spacing" in written.losses[0]


@pytest.mark.parametrize("spelling", ["json", "rasa json", "csv of spans"])
def test_offsets_that_a_browser_counted_are_converted(spelled, spelling):
    reading = spelled(spelling, [("🌧 rain in Oslo", "weather", [("city", 11, 15)])])
    assert rows_of(reading) == [SPANS["an emoji before the span"]]
    assert "UTF-16" in notes_of(reading)


def test_a_value_shows_that_offsets_count_utf16_even_where_they_would_fit(read):
    entity = {"start": 3, "end": 7, "value": "Oslo", "entity": "city"}
    reading = read("a.json", json.dumps([{"text": "🌧 Oslo's rain", "intent": "weather", "entities": [entity]}]))
    assert rows_of(reading)[0][2] == [("city", 2, 6)]


def test_azures_offsets_as_they_stand_in_its_files(read):
    clu = [{"text": "🌧 rain in Oslo", "intent": "w", "entities": [{"category": "city", "offset": 11, "length": 4}]}]
    luis = [{"text": "rain in Oslo", "intent": "w", "entities": [{"entity": "city", "startPos": 8, "endPos": 11}]}]
    assert rows_of(read("clu.json", json.dumps(clu)))[0][2] == [("city", 10, 14)]
    assert rows_of(read("luis.json", json.dumps(luis)))[0][2] == [("city", 8, 12)]


def test_an_export_keeps_retyped_words_as_text_for_any_yaml_reader(spelled, exported):
    *_, path = exported(spelled("rasa", [(text, "no", []) for text in ("off", "007", "1.10")]), "rasa")
    assert yaml.safe_load(path.read_text())["nlu"] == [{"intent": "no", "examples": "- off\n- 007\n- 1.10\n"}]


def test_retyped_words_stay_text_in_a_yaml_list(read):
    reading = read("a.yml", "nlu:\n- intent: no\n  examples:\n  - text: off\n  - text: 007\n  - 1.10\n")
    assert rows_of(reading) == [("off", "no", []), ("007", "no", []), ("1.10", "no", [])]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("spelling", [name for name in SPELLINGS if name != "xlsx"])
def test_other_encodings_are_read_right(spelled, spelling, encoding):
    rows = [("a café in Oslo", "find", [("place", 2, 6)]), ("stop it", "cancel", [])]
    assert sorted(rows_of(spelled(spelling, rows, lambda content: content.encode(encoding)))) == rows


ROLES = 'fly [Oslo]{"entity":"city","role":"from"} to [Rome]{"entity":"city","role":"to"}'
ROLE_FILES = {
    "a.yml": f"nlu:\n- intent: fly\n  examples: |\n    - {ROLES}\n",
    "a.md": f"## intent:fly\n- {ROLES}\n",
    "a.tsv": f"text\tintent\n{ROLES}\tfly\n",
    "rasa.json": '{"rasa_nlu_data": {"common_examples": [{"text": "fly Oslo to Rome", "intent": "fly", "entities": ['
    '{"entity":"city","role":"from","start":4,"end":8}, {"entity":"city","role":"to","start":12,"end":16}]}]}}',
    "luis.json": '[{"text": "fly Oslo to Rome", "intent": "fly", "entities": ['
    '{"entity":"city","role":"from","startPos":4,"endPos":7},{"entity":"city","role":"to","startPos":12,"endPos":15}]}]',
}


@pytest.mark.parametrize("name", ROLE_FILES)
def test_roles_are_different_slots_and_come_back(read, exported, name):
    reading = read(name, ROLE_FILES[name])
    assert rows_of(reading) == [("fly Oslo to Rome", "fly", [("city:from", 4, 8), ("city:to", 12, 16)])]
    assert ROLES.replace(" ", "") in exported(reading, "rasa")[2].read_text().replace(" ", "")


SYNONYM_FILES = {
    "a.yml": "nlu:\n- intent: wake\n  examples: |\n    - wake me at [half six](time:06:30)\n",
    "a.md": "## intent:wake\n- wake me at [half six](time:06:30)\n",
    "a.json": '{"rasa_nlu_data": {"common_examples": [{"text": "wake me at half six", "intent": "wake", '
    '"entities": [{"entity": "time", "value": "06:30", "start": 11, "end": 19}]}]}}',
}


@pytest.mark.parametrize("name", SYNONYM_FILES)
def test_a_synonym_is_a_value_and_not_the_span(read, name):
    (slot,) = read(name, SYNONYM_FILES[name]).contents.examples[0].frame.children
    assert (slot.label, slot.start, slot.end, slot.value) == ("SL:time", 11, 19, "06:30")


@pytest.mark.parametrize("format", EXAMPLE_WRITERS)
def test_a_value_is_exported_or_listed(read, exported, format):
    written, again, _ = exported(read("a.yml", SYNONYM_FILES["a.yml"]), format)
    kept = again.contents.examples[0].frame.children[0].value == "06:30"
    assert kept == (format not in ("topv2", "bio", "conll"))
    assert kept != any("Slot values" in loss for loss in written.losses)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_repeats_become_a_count_and_a_conflict_stays_two_examples(spelled, spelling):
    reading = spelled(spelling, [("stop it", "pause", []), ("stop it", "pause", []), ("stop it", "cancel", [])])
    assert reading.rows == 3
    assert {(it.frame.label, it.count) for it in reading.contents.examples} == {("IN:pause", 2), ("IN:cancel", 1)}


@pytest.mark.parametrize("spelling", WITH_OFFSETS)
def test_a_span_within_another_nests_and_crossing_spans_are_refused(spelled, spelling):
    text = "route to my office"
    within, crossing = [("to", 9, 18), ("place", 12, 18)], [("way", 6, 11), ("to", 9, 18)]
    reading = spelled(spelling, [(text, "go", within), (text, "go", crossing), ("stop it", "cancel", [])])
    assert "SL:way (6–11) overlaps SL:to (9–18" in reading.rejected[-1].reason
    if spelling == "native":  # Its frames are trees already, so siblings are not regrouped.
        assert "nest one inside the other" in reading.rejected[0].reason
    else:
        assert len(reading.rejected) == 1
        assert reading.contents.examples[0].frame.scenario == "[IN:go [SL:to [SL:place ] ] ]"


@pytest.mark.parametrize("spelling", [*WITH_OFFSETS, "snips", "dialogflow", "rasa", "rasa markdown"])
def test_a_padded_span_is_trimmed_with_a_note(spelled, spelling):
    reading = spelled(spelling, [("rain in Oslo today", "weather", [("city", 8, 13)])])
    assert rows_of(reading)[0][2] == [("city", 8, 12)]
    assert "trimmed to 8–12" in notes_of(reading)


@pytest.mark.parametrize("spelling", WITH_OFFSETS)
def test_an_impossible_span_refuses_its_row_only(spelled, spelling):
    reading = spelled(spelling, [("stop it", "cancel", []), ("rain in Oslo today", "weather", [("city", 40, 44)])])
    assert rows_of(reading) == [("stop it", "cancel", [])]
    (refusal,) = reading.rejected
    assert "40–44" in refusal.reason
    assert refusal.line > 1


def test_dialogflows_ignored_words_are_no_slot(read):
    chunks = [{"text": "please", "meta": "@sys.ignore"}, {"text": " at "}, {"text": "9", "meta": "@sys.time"}]
    reading = read("wake_usersays_en.json", json.dumps([{"data": chunks}]))
    assert rows_of(reading) == [("please at 9", "wake", [("time", 10, 11)])]


def test_a_dialogflow_agent_in_another_language_is_imported(read):
    agent = {
        "agent.json": '{"language": "de"}',
        "intents/hello_usersays_de.json": '[{"data": [{"text": "Grüß dich"}]}]',
    }
    assert rows_of(read("agent.zip", zipped(agent))) == [("Grüß dich", "hello", [])]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_zero_rows_is_never_a_success(spelled, save, spelling):
    save({"in/agent.json": '{"language": "de"}'})
    with pytest.raises(FormatError):
        spelled(spelling, [])


UNMODELLED = {
    "a.yml": "nlu:\n- intent: hi\n  examples: |\n    - hello\n- synonym: NY\n  examples: |\n    - NYC\n"
    "- regex: zip\n  examples: |\n    - \\d{5}\n- lookup: city\n  examples: |\n    - Oslo\n",
    "a.md": "## intent:hi\n- hello\n## synonym:NY\n- NYC\n## regex:zip\n- \\d{5}\n## lookup:city\n- Oslo\n",
    "a.json": '{"rasa_nlu_data": {"common_examples": [{"text": "hello", "intent": "hi"}], '
    '"entity_synonyms": [{"value": "NY", "synonyms": ["NYC"]}], "regex_features": [{"name": "zip", "pattern": '
    '"\\\\d{5}"}], "lookup_tables": [{"name": "city", "elements": ["Oslo"]}]}}',
}


@pytest.mark.parametrize("format", EXAMPLE_WRITERS)
@pytest.mark.parametrize("name", UNMODELLED)
def test_what_is_not_modelled_is_exported_or_listed(read, exported, name, format):
    contents = read(name, UNMODELLED[name]).contents
    assert contents.slots == {"SL:zip": SlotSpec(pattern="\\d{5}"), "SL:city": SlotSpec(phrases={"Oslo": "Oslo"})}
    assert contents.extras == [("default", "rasa", {"synonym": "NY", "examples": ["NYC"]})]
    written, again, _ = exported(read(name, UNMODELLED[name]), format)
    if format in ("rasa", "domain"):
        assert again.contents == contents
    else:
        assert "1 item kept from rasa files, such as responses; 1 listed phrase; 1 pattern" in written.losses[0]
