"""Home Assistant's repository, and custom sentences. The files here are model-written."""

import shutil

import pytest

from raf_core.data.bank import Bank
from raf_core.data.slots import SlotSpec
from raf_core.errors import FormatError
from raf_core.formats.reading import read_paths, read_values
from raf_core.pipeline.grammar import Grammar
from tests.core.formats.files import notes_of

REPOSITORY = {
    "repo/intents.yaml": """
Open:
  description: Opens a thing
  slots: {name: {description: What to open}, unused: {description: Nothing}}
  slot_combinations:
    by_name: {name_domain_groups: {default: [cover, valve]}}
""",
    "repo/lists/numbers.yaml": """
lists:
  minutes: {range: {from: 1, to: 60}}
  less: {range: {from: 0, to: 30, fractions: halves, multiplier: -1}}
  note: {wildcard: true}
""",
    "repo/lists/de/words.yaml": """
language: de
lists:
  half: {values: [{in: "[eine] halbe Stunde", out: 30}]}
  colour: {values: [rot, {in: "wei(ß|ss)", out: white}, {in: rot, out: crimson}]}
""",
    "repo/lists/fr/words.yaml": "language: fr\nlists:\n  colour: {values: [rouge]}\n",
    "repo/rules/de/common.yaml": 'language: de\nexpansion_rules:\n  the: (der|die|das)\n  thing: "[<the>] {name}"\n',
    "repo/sentences/de/_common.yaml": "language: de\nskip_words: [bitte, '(kannst|könntest) du']\nresponses: {}\n",
    "repo/sentences/de/Open/by_name.yaml": """
language: de
data:
  - {sentences: ["öffne <thing>"], name_domains: default}
""",
    "repo/sentences/de/Unlock/by_name.yaml": """
language: de
data:
  - {sentences: ["öffne <thing>"], name_domains: [lock], response: done}
""",
    "repo/sentences/de/Set/all.yaml": """
language: de
data:
  - sentences:
      - "Licht in {area} {colour}|{colour}es Licht"
    inferred_domain: light
  - sentences:
      - "Timer ({minutes} Minuten|{half:minutes}) [für {note:reason}]"
      - "{less:change} Grad kälter"
""",
    "repo/tests/de/_fixtures.yaml": "language: de\nareas: [{name: Keller}]\n",
    "repo/tests/de/Unlock/by_name.yaml": """
language: de
entities: [{name: Haustür, domain: lock}, {name: Rollo, domain: cover}]
tests:
  - sentences: [bitte öffne die Haustür, schließe die Haustür]
    slots: {name: Haustür}
""",
    "repo/tests/de/Set/all.yaml": """
language: de
areas: [{name: Küche}]
tests:
  - {sentences: [Licht in küche weiß], slots: {area: Küche, colour: white}}
  - {sentences: [Timer eine halbe Stunde für den Tee], slots: {minutes: 30, reason: den Tee}}
  - {sentences: [2 Grad kälter], slots: {change: -2}}
  - {sentences: [3 Grad kälter], slots: {change: 3}}
""",
}


@pytest.fixture
def repository(save):
    return save(REPOSITORY).parent


def grammar_of(contents):
    return Grammar(Bank((), slots=contents.slots, phrasings=tuple(contents.phrasings), rules=contents.rules))


def test_lists_become_ranges_wildcards_and_phrases_by_what_else_fills_their_slots(repository):
    imported = read_paths([repository])
    contents = imported.contents
    assert [template for intent, template in contents.phrasings if intent == "IN:Set"] == [
        "(Licht in {area} {colour}|{colour}es Licht) <domain=light>",
        "Timer ({1..60:minutes} Minuten|{@half:minutes}) [für {*:reason}]",
        "{0..30,0.5*-1:change} Grad kälter",
    ]
    assert {label: spec for label, spec in contents.slots.items() if "entities" not in label} == {
        "SL:name": SlotSpec(phrases={"Haustür": "Haustür", "Rollo": "Rollo"}),
        "SL:area": SlotSpec(phrases={"Küche": "Küche"}),
        "SL:colour": SlotSpec(closed=True, phrases={"rot": "rot", "weiß": "white"}),
        "SL:minutes": SlotSpec("number"),
        "SL:half": SlotSpec("number", closed=True, phrases={"eine halbe Stunde": "30", "halbe Stunde": "30"}),
        "SL:reason": SlotSpec("free-text"),
        "SL:change": SlotSpec("number"),
    }
    assert (contents.rules["the"], contents.rules["skip_words"]) == ("(der|die|das)", "(bitte|(kannst|könntest) du)")
    assert contents.descriptions == {"IN:Open": "Opens a thing", "SL:name": "What to open"}
    assert (contents.locale, imported.rejected) == ("de", [])
    for note in ("left out: response and responses.", "and not fr", "'rot' is listed as rot and as crimson"):
        assert notes_of(imported).count(note) == 1


def test_a_test_gets_its_whole_frame_or_is_reported_and_unlabelled(repository):
    imported = read_paths([repository])
    rows = {
        row.text: row.frame and [(leaf.label[3:], leaf.text_in(row.text), leaf.value) for leaf in row.frame.leaves()]
        for row in imported.contents.examples
        if row.split == "test"
    }
    assert rows == {
        "Licht in küche weiß": [("area", "küche", None), ("colour", "weiß", "white"), ("domain", "", "light")],
        "Timer eine halbe Stunde für den Tee": [("minutes", "eine halbe Stunde", 30), ("reason", "den Tee", None)],
        "2 Grad kälter": [("change", "2", -2)],
        "3 Grad kälter": None,
        "bitte öffne die Haustür": [("name", "Haustür", None)],
        "schließe die Haustür": None,
    }
    unread = [(note.file, note.line) for note in imported.notes if "unlabelled" in note.reason]
    assert unread == [("repo/tests/de/Set/all.yaml", 8), ("repo/tests/de/Unlock/by_name.yaml", 5)]


def test_a_names_domain_settles_a_tie_and_a_name_without_one_still_matches(repository):
    contents = read_paths([repository]).contents
    contents.slots["SL:name"] = SlotSpec(phrases={name: name for name in ("Haustür", "Rollo", "Tor")})
    for name, intents in {"Haustür": ["IN:Unlock"], "Rollo": ["IN:Open"], "Tor": ["IN:Open", "IN:Unlock"]}.items():
        matches = grammar_of(contents).matches(f"öffne das {name}")
        assert sorted(it.frame.label for it in matches if it.is_exact and it.rank == matches[0].rank) == intents


def test_a_zip_and_folders_named_together_give_the_same(repository, tmp_path):
    whole = read_paths([repository]).contents
    assert read_paths([shutil.make_archive(tmp_path / "intents", "zip", repository)]).contents == whole
    assert read_paths([repository / name for name in ("sentences", "rules", "lists", "tests")]).contents == whole
    one = read_paths([repository / "sentences/de/Set/all.yaml"]).contents
    assert (one.phrasings, one.slots["SL:half"]) == (whole.phrasings[1:4], whole.slots["SL:half"])
    assert read_values(repository / "lists/fr/words.yaml", "colour").contents.slots["SL:colour"].phrases.keys() == {
        "rouge"
    }
    with pytest.raises(FormatError, match="Import both folders together"):
        read_paths([repository / "tests"])


def test_languages_are_never_mixed(repository, save):
    save({"repo/sentences/fr/Set/all.yaml": "language: fr\ndata:\n  - sentences: ['lumière {colour}']\n"})
    with pytest.raises(FormatError, match=r"in de and fr. Choose one language \(--language\)"):
        read_paths([repository])
    with pytest.raises(FormatError, match="Choose from de and fr"):
        read_paths([repository], language="sv")
    french = read_paths([repository], language="fr-CA").contents
    assert (french.phrasings, french.examples, french.locale) == ([("IN:Set", "lumière {colour}")], [], "fr")
    assert french.slots["SL:colour"].phrases == {"rouge": "rouge"}


def test_custom_sentences_use_their_siblings_and_their_blocks_definitions(save):
    sentences = """language: en
intents:
  SetLight:
    data:
      - sentences:
          - "<turn> <it> {0..100,5:level}"
          - "<missing> it"
          - "<loop> it"
        slots: {on: true, kind: [lamp, bulb], level: 1}
      - sentences: ["<turn> <it>"]
        expansion_rules: {turn: paint}
        lists: {color: {values: [{in: soft, out: 2700}]}}
"""
    sibling = """language: en
expansion_rules: {turn: "turn|make", it: "it {color:@shade}", loop: "a <loop>"}
lists: {color: {values: [red, no]}, unused: {values: [x]}}
"""
    path = save({"en/light.yaml": sentences, "en/mine.yml": sibling})
    for imported in (read_paths([path]), read_paths([path.parent])):
        assert [template for _, template in imported.contents.phrasings] == [
            "<turn> <it> {0..100,5:level} <kind=lamp> <on=true> <kind=bulb>",
            "(paint) (it {@color_2:shade})",
        ]
        assert imported.contents.rules == {"turn": "turn|make", "it": "it {@color:shade}"}
        assert imported.contents.slots == {
            "SL:level": SlotSpec("number"),
            "SL:color": SlotSpec(closed=True, phrases={"red": "red", "no": "no"}),
            "SL:color_2": SlotSpec("number", closed=True, phrases={"soft": "2700"}),
        }
        assert [(it.line, it.reason[:18]) for it in imported.rejected] == [
            (7, "The rule <missing>"),
            (8, "The rule <loop> en"),
        ]


def test_tests_in_the_older_layout_use_the_fixtures(save):
    files = {
        "old/sentences/en/a.yaml": "language: en\nintents:\n  On:\n    data:\n      - sentences: ['{name} on']\n",
        "old/tests/en/_fixtures.yaml": "language: en\nentities: [{name: Lamp, id: light.lamp}]\n",
        "old/tests/en/a.yaml": """language: en
tests:
  - sentences: [lamp on]
    intent: {name: On, context: {area: Hall}, slots: {name: Lamp, area: Hall}}
""",
    }
    (row,) = read_paths([save(files).parents[2]]).contents.examples
    assert (row.split, row.gold.scenario, row.gold.children[0].text_in(row.text)) == (
        "test",
        "[IN:On [SL:name ] ]",
        "lamp",
    )


@pytest.mark.parametrize(
    ("definition", "reason"),
    [
        (f"{{values: ['say ({';'.join('abcdefghijklmno')})']}}", "more than 5,000 wordings"),
        ("{values: ['<gone> it']}", "uses a rule that is missing"),
        ("{values: [{in: a, out: {b: c}}]}", "must be text, a number"),
        ("{range: {from: 9, to: 1}}", "goes upwards"),
        ("{range: {from: one, to: 9}}", "must be a number"),
        ("red", "Expected an object"),
    ],
)
def test_a_faulty_list_is_refused_with_its_line(read, definition, reason):
    (remark,) = read("a.yaml", f"language: en\nlists:\n  x: {definition}\n").rejected
    assert (remark.line, reason in remark.reason) == (3, True)


def test_the_english_repository_imports_whole(shared_data):
    imported = read_paths([shared_data / "formats/home_assistant_en.zip"])
    assert (len(imported.contents.phrasings), imported.rows, imported.rejected) == (900, 1110, [])
    assert all(row.frame and row.split == "test" for row in imported.contents.examples)
