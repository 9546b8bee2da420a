"""Exports of Amazon Lex V2, Dialogflow CX, Watson Assistant and Wit.ai, and files in no known format."""

import json

import pytest

from raf_core.data.slots import SlotSpec
from raf_core.errors import FormatError
from raf_core.formats.contents import catalog_rows
from raf_core.formats.reading import read_paths
from raf_core.formats.writing import write_path
from tests.core.formats.files import notes_of, rows_of, zipped

CITIES = {"Oslo": "Oslo", "Christiania": "Oslo"}


@pytest.fixture(params=["folder", "zip"])
def export(request, save, tmp_path):
    """Read JSON files by name, as a folder of indented ones or as a zip of compact ones."""

    def read(files):
        if request.param == "zip":
            return read_paths([save({"bot-dev.zip": zipped({name: json.dumps(it) for name, it in files.items()})})])
        save({f"bot/{name}": json.dumps(content, indent=2) for name, content in files.items()})
        return read_paths([tmp_path / "bot"])

    return read


def lex_intent(name, *samples, **more):
    return {"name": name, "sampleUtterances": [{"utterance": it} for it in samples] or None, **more}


def test_a_lex_bot(export):
    english, town = "Trips/BotLocales/en_GB", {"sampleValue": {"value": "Oslo"}, "synonyms": [{"value": "Christiania"}]}
    parts = {"town": {"slotTypeId": "T0WN"}, "day": {"slotTypeId": "AMAZON.Date"}}
    imported = export(
        {
            "Manifest.json": {"metaData": {"fileFormat": "LexJson"}},
            "Trips/Bot.json": {"name": "Trips", "dataPrivacy": {}, "idleSessionTTLInSeconds": 300},
            f"{english}/BotLocale.json": {"name": "English (GB)", "identifier": "en_GB"},
            f"{english}/CustomVocabulary/CustomVocabulary.json": {"customVocabularyItems": [{"phrase": "the fjord"}]},
            f"{english}/Intents/Fallback/Intent.json": lex_intent(
                "Fallback", parentIntentSignature="AMAZON.FallbackIntent"
            ),
            f"{english}/Intents/Go/Intent.json": lex_intent(
                "Go", "go (now)", "to {To} (soon)", "via {Stop.town}", description="Travel"
            ),
            f"{english}/Intents/Go/ConversationFlow.json": {"blocks": [{"text": "a block"}]},
            f"{english}/Intents/Go/Slots/To/Slot.json": {"name": "To", "slotTypeName": "Town"},
            f"{english}/Intents/Go/Slots/Who/Slot.json": {"name": "Who", "slotTypeName": "AMAZON.FirstName"},
            f"{english}/Intents/Go/Slots/Stop/Slot.json": {
                "name": "Stop",
                "slotTypeName": "Leg",
                "subSlotSetting": {"slotSpecifications": parts},
            },
            f"{english}/SlotTypes/Town/SlotType.json": {
                "name": "Town",
                "identifier": "T0WN",
                "slotTypeValues": [town],
                "valueSelectionSetting": {"resolutionStrategy": "TOP_RESOLUTION"},
            },
            f"{english}/SlotTypes/Code/SlotType.json": {
                "name": "Code",
                "slotTypeValues": None,
                "valueSelectionSetting": {"regexFilter": {"pattern": "[A-Z]{2}[0-9]"}},
            },
            "Trips/BotLocales/de_DE/Intents/Go/Intent.json": lex_intent("Go", "los"),
        }
    )
    contents = imported.contents
    assert [(it.text, it.gold.label, it.domain, it.split) for it in contents.examples] == [
        ("los", "IN:Go", "de_DE", "train"),
        ("go (now)", "IN:Go", "en_GB", "train"),
    ]
    assert contents.phrasings == [("IN:Go", r"to {To} \(soon\)"), ("IN:Go", "via {Stop.town}")]
    assert contents.slots == {
        "SL:To": SlotSpec(closed=True, phrases=CITIES),
        "SL:Stop.town": SlotSpec(phrases=CITIES),
        "SL:Stop.day": SlotSpec("datetime"),
        "SL:Code": SlotSpec(pattern="[A-Z]{2}[0-9]"),
    }
    assert (contents.descriptions, contents.off_topic, imported.rejected) == ({"IN:Go": "Travel"}, [], [])
    assert "List values for SL:Who" in notes_of(imported)
    assert set(imported.formats.values()) == {"lex"}


def cx_phrase(*parts, **more):
    return {
        "parts": [{"text": it} if isinstance(it, str) else {"text": it[0], "parameterId": it[1]} for it in parts],
        **more,
    }


def cx_entity(name, kind, *values, **more):
    return {
        f"entityTypes/{name}/{name}.json": {"displayName": name, "kind": kind, **more},
        f"entityTypes/{name}/entities/en.json": {"entities": [{"value": it[0], "synonyms": it} for it in values]},
    }


CX_INTENT = {
    "displayName": "go/far",
    "priority": 500000,
    "parameters": [{"id": "to", "entityType": "@place"}, {"id": "day", "entityType": "@sys.date"}],
}
CX_PHRASES = {"trainingPhrases": [cx_phrase("🌧 to ", ("Oslo", "to"), " ", ("today", "day"), repeatCount=3)]}
CX_ROW = ("🌧 to Oslo today", "go/far", [("to", 5, 9), ("day", 10, 15)])


def test_a_dialogflow_cx_agent(export, tmp_path):
    imported = export(
        {
            "agent.json": {"displayName": "trips", "defaultLanguageCode": "en", "startFlow": "Start"},
            "flows/Start/pages/Ask.json": {"displayName": "Ask", "messages": [{"text": "where to"}]},
            "generators/g/phrases/en.json": {"text": "Sum it up"},
            "intents/go%2Ffar/go%2Ffar.json": CX_INTENT,
            "intents/go%2Ffar/trainingPhrases/de.json": {"trainingPhrases": [cx_phrase("los", languageCode="de")]},
            "intents/go%2Ffar/trainingPhrases/en.json": CX_PHRASES,
            "intents/idle/idle.json": {"displayName": "idle", "priority": 500000},
            "intents/no/no.json": {"displayName": "no", "priority": 500000, "isFallback": True},
            "intents/no/trainingPhrases/en.json": {"trainingPhrases": [cx_phrase("sing")]},
            **cx_entity("place", "KIND_LIST", ["@town"]),
            **cx_entity("town", "KIND_MAP", ["Oslo", "Christiania"]),
            **cx_entity("code", "KIND_REGEXP", ["[A-Z]+7"], ["("]),
            **cx_entity("leg", "KIND_LIST", ["@town:from to @town:to"]),
        }
    )
    contents = imported.contents
    assert rows_of(imported) == [("los", "go/far", []), CX_ROW, ("sing", "no", [])]
    assert [(it.domain, it.count) for it in contents.examples] == [("de", 1), ("default", 3), ("default", 1)]
    assert contents.slots == {
        "SL:to": SlotSpec(phrases=CITIES),
        "SL:day": SlotSpec("datetime"),
        "SL:code": SlotSpec(pattern="[A-Z]+7"),
    }
    assert (contents.off_topic, imported.rejected) == (["IN:no"], [])
    assert "kept for export: entity 'code', composite 'leg'" in notes_of(imported)
    assert "'idle' has no phrases" in notes_of(imported)
    write_path(tmp_path / "domain", contents)
    assert read_paths([tmp_path / "domain"]).contents.extras == contents.extras[::-1]


def test_dialogflow_cx_intents_need_their_names(read):
    assert rows_of(read("a.json", json.dumps({"intents": [CX_INTENT | CX_PHRASES]}))) == [CX_ROW]
    with pytest.raises(FormatError, match="whole folder or zip"):
        read("en.json", json.dumps(CX_PHRASES))


@pytest.mark.parametrize("is_actions", [False, True])
def test_a_watson_skill(read, is_actions):
    examples = [
        {"text": "🌧 to Oslo", "mentions": [{"entity": "town", "location": [6, 10]}]},
        {"text": "go (on) @sys-date to @town"},
        {"text": "tell me@town.no or @nobody"},
    ]
    skill = {
        "intents": [{"intent": "go", "examples": examples, "description": None if is_actions else "Travel"}],
        "entities": [
            {"entity": "town", "values": [{"type": "synonyms", "value": "Oslo", "synonyms": ["Christiania"]}]},
            {"entity": "size", "values": [{"value": "big"}]},
            {"entity": "code", "values": [{"type": "patterns", "value": "code", "patterns": ["a+", "b+"]}]},
            {"entity": "sys-number", "values": []},
        ],
        "counterexamples": [{"text": "sing"}],
    }
    actions = [{"title": "Travel", "condition": {"intent": "go"}}, {"title": "Hello", "condition": None}]
    imported = read("skill-test.json", json.dumps({"workspace": skill | {"actions": actions}} if is_actions else skill))
    contents = imported.contents
    assert rows_of(imported) == [
        ("🌧 to Oslo", "go", [("town", 5, 9)]),
        ("tell me@town.no or @nobody", "go", []),
        ("sing", "Irrelevant", []),
    ]
    assert contents.slots == {
        "SL:town": SlotSpec(phrases=CITIES),
        "SL:size": SlotSpec(closed=True, phrases={"big": "big"}),
        "SL:code": SlotSpec(pattern="(?:a+)|(?:b+)"),
        "SL:date": SlotSpec("datetime"),
    }
    assert contents.phrasings == [("IN:go", r"go \(on\) {date} to {town}")]
    assert (contents.off_topic, contents.descriptions) == (["IN:Irrelevant"], {"IN:go": "Travel"})
    assert {example.split for example in contents.examples} == {"train"}


def wit_span(entity, start, body, *children):
    return {"entity": entity, "start": start, "end": start + len(body), "body": body, "entities": list(children)}


@pytest.mark.parametrize("parent_start", [0, 3])
def test_a_wit_app(export, parent_start):
    children = wit_span("wit$number:number", parent_start, "2"), wit_span("town:to", parent_start + 5, "Oslo")
    utterances = [
        {
            "text": "go 2 to Oslo",
            "intent": "go",
            "entities": [wit_span("leg:leg", 3, "2 to Oslo", *children)],
            "traits": [],
        },
        {"text": "ta", "entities": [], "traits": [{"trait": "wit$thanks", "value": "true"}]},
        {"text": "Oslo", "entities": [wit_span("town:town", 0, "Oslo")], "traits": []},
    ]
    imported = export(
        {
            "app.json": {"version": 20200513, "name": "trips", "lang": "en"},
            "entities/town.json": {
                "name": "town",
                "lookups": ["keywords"],
                "keywords": [{"keyword": "Oslo", "synonyms": ["Christiania"]}],
            },
            "entities/wit$number.json": {"name": "wit$number", "roles": ["number"]},
            "intents/go.json": {"name": "go", "entities": [{"name": "town:to"}]},
            "traits/wit$thanks.json": {"name": "wit$thanks", "values": ["true"]},
            "utterances/utterances-1.json": {"utterances": utterances},
        }
    )
    assert rows_of(imported) == [
        ("go 2 to Oslo", "go", [("leg", 3, 12), ("number", 3, 4), ("town:to", 8, 12)]),
        ("ta", None, []),
        ("Oslo", "UNKNOWN", [("town", 0, 4)]),
    ]
    towns = SlotSpec(closed=True, phrases=CITIES)
    assert imported.contents.slots == {"SL:number": SlotSpec("number"), "SL:town:to": towns, "SL:town": towns}
    assert imported.contents.examples[1].meta == {"traits": {"wit$thanks": "true"}}
    assert "Passed over" not in notes_of(imported)


def test_a_wit_app_from_before_2020(export):
    entities = [
        {"entity": "intent", "value": '"go"'},
        {"entity": "town", "role": "to", "value": '"Oslo"', "start": 3, "end": 14},
    ]
    town = {
        "name": "town",
        "lookups": ["free-text", "keywords"],
        "values": [{"value": "Oslo", "expressions": ["Christiania"]}],
    }
    imported = export(
        {
            "app.json": {"version": 20160513, "zip-command": "zip", "data": {"name": "trips", "lang": "en"}},
            "entities/intent.json": {"data": {"name": "intent", "lookups": ["trait"], "values": [{"value": "go"}]}},
            "entities/town.json": {"data": town},
            "expressions.json": {"data": [{"text": "to Christiania", "entities": entities}]},
        }
    )
    assert rows_of(imported) == [("to Christiania", "go", [("town:to", 3, 14)])]
    assert imported.contents.examples[0].gold.children[0].value == "Oslo"
    assert imported.contents.slots == {"SL:town:to": SlotSpec(phrases=CITIES)}


@pytest.mark.parametrize("name", ["watson_skill.json", "dialogflow_cx", "lex_v2", "wit"])
def test_the_shared_samples_give_their_counts(shared_data, name):
    expected = json.loads((shared_data / "platforms/expected.json").read_text())[name]
    contents = read_paths([shared_data / "platforms" / name]).contents
    rows = [row for row in contents.examples if not row.frame or row.frame.label not in contents.off_topic]
    counts = {
        "intents": len({row.frame.label for row in rows if row.frame}),
        "examples": len(rows),
        "samples": len(rows) + len(contents.phrasings),
        "samples_with_slots": len(contents.phrasings),
        "spans": sum(len(row.frame.leaves()) for row in rows if row.frame),
        "off_topic": len(contents.examples) - len(rows),
        "without_intent": sum(not row.frame for row in rows),
        "phrases": len(list(catalog_rows(contents))),
        "patterns": sum(bool(spec.pattern) for spec in contents.slots.values()),
    }
    assert {key: counts[key] for key in expected} == expected


def test_luis_anchors_are_not_words(read):
    patterns = [{"pattern": it, "intent": "go"} for it in ("^go to {town}^", "(^hey|hi) [there]", r"2\^3")]
    phrasings = read("a.json", json.dumps({"luis_schema_version": "7.0.0", "patterns": patterns})).contents.phrasings
    assert [template for _, template in phrasings] == ["go to {town}", "(hey|hi) [there]", r"2\^3"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"name": "Greet", "utterances": ["hi there", "hello"]}'),
        ("a.json", '{"topic": "greet", "samples": [{"utterance": "hi there"}]}'),
        ("a.json", '{"name": "my-package", "keywords": ["chat", "bot"]}'),
        ("a.json", '[{"text": "hi there", "nlu": [{"is": "greet"}]}]'),
        ("a.txt", "<aiml>\n<pattern>HI</pattern>\n<template>Hello</template>\n</aiml>\n"),
        ("a.txt", "intents:\n  - name: greet\n    says:\n      - hi there\n"),
        ("a.rive", "+ hello bot\n- Hello, human!\n"),
        ("a.blob", "\n\x12trips"),
    ],
    ids=range(8),
)
def test_a_file_that_is_not_understood_is_refused(read, name, content):
    with pytest.raises(FormatError, match=f"^{name}: "):
        read(name, content)


def test_plain_lists_are_still_read(read):
    assert rows_of(read("a.json", '{"version": 2, "utterances": ["hi there"]}')) == [("hi there", None, [])]
    assert len(rows_of(read("calls.2026-03", 'note: buy milk\n{"a": 1}\nhi there\nstop\nis 2 < 3\n'))) == 5
    assert len(rows_of(read("a.rive", "+ hello bot\n", format="text"))) == 1
