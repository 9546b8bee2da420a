import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from cachetools import LRUCache

from raf_core.data.slots import SlotSpec
from raf_core.data.words import WordCutter
from raf_core.knowledge import catalog
from raf_core.knowledge.catalog import INCIDENTAL, MISTYPED, RESPACED, REWORDED, catalog_of
from raf_core.knowledge.matching import Matcher

PHRASES = {
    "Tromsø": "TOS",
    "São Paulo": "GRU",
    "New York": "NYC",
    "York": "YRK",
    "Zambia": "ZM",
    "Iran": "IR",
    "wi-fi": "WIFI",
    "pepperoni": "PEP",
    "1.5 litres": "BIG",
    "C++": "CPP",
    "pêche": "PEACH",
    "péché": "SIN",
    "大阪": "OSA",
}


def matched(text, locale="en-US", **slots):
    words = WordCutter()(text)
    matches = Matcher(slots, locale).matches(text, words)
    return [(text[words[m.first][0] : words[m.last - 1][1]], m.strength, m.value) for m in matches]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rain in TROMSO?", [("TROMSO", 1, "TOS")]),
        ("to sa\u0303o  paulo", [("sa\u0303o  paulo", 1, "GRU")]),
        ("new york's mayor", [("new york", 1, "NYC"), ("york", 1, "YRK")]),
        ("new yrok", [("new yrok", MISTYPED, "NYC")]),
        ("peperoni or epperoni", [("peperoni", MISTYPED, "PEP"), ("epperoni", MISTYPED, "PEP")]),
        ("wifi or wi fi", [("wifi", RESPACED, "WIFI"), ("wi fi", 1, "WIFI")]),
        ("Gambia, Iraq, 15 litres, C#", []),
        ("c++", [("c++", 1, "CPP")]),
        ("Péché, peche", [("Péché", 1, "SIN"), ("peche", 1, None)]),
        ("明天大阪下雨吗", [("大阪", 1, "OSA")]),
    ],
)
def test_a_phrase_survives_case_accents_spacing_and_a_typo(text, expected):
    assert matched(text, x=SlotSpec(phrases=PHRASES)) == expected


def found(listed, said, locale="en-US"):
    return catalog_of(SlotSpec(phrases={phrase: phrase for phrase in listed})).find(said, locale)


@pytest.mark.parametrize(
    ("listed", "said"),
    [
        ("berry", "berries"),
        ("bread knife", "bread knives"),
        ("olives", "olive"),
        ("Pizza", "pizzas"),
        ("child", "children"),
        ("gate 21", "gate twenty one"),
        ("room 101", "room one oh one"),
        ("Channel Four", "channel 4"),
        ("3rd floor", "third floor"),
        ("second floor", "2nd floor"),
        ("1.5 litres", "one point five litres"),
    ],
)
def test_a_plural_or_a_spoken_number_finds_its_phrase(listed, said):
    assert found([listed, "15 litres", "gate 20", "gate 201"], said) == (REWORDED, listed)


@pytest.mark.parametrize(
    ("listed", "other", "typo"),
    [
        ("Slovakia", "Slovenia", "Slovakai"),
        ("Boston", "Bolton", "Bostn"),
        ("Kristen", "Kristin", "Kristne"),
        ("Michael", "Michaela", "Micheal"),
        ("dessert", "desert", "desserrt"),
        ("Andrea", "Andreas", "Anrdea"),
        ("new release", "news release", "new relaese"),
        ("flight plan", "flight planes", "fligth plan"),
    ],
)
def test_a_real_word_or_name_is_no_typo(listed, other, typo):
    assert (found([listed], other), found([listed], typo)) == (None, (MISTYPED, listed))


def test_forms_numbers_and_real_words_are_those_of_the_locale():
    listed = ["Lampe", "Zimmer 2", "Irland"]
    said = ["Lampen", "Zimmer zwei", "Island", "Irlnd"]
    expected = [(REWORDED, "Lampe"), (REWORDED, "Zimmer 2"), None, (MISTYPED, "Irland")]
    assert [found(listed, words, "de-DE") for words in said] == expected


def test_a_code_that_is_an_everyday_word_needs_its_capitals():
    states = SlotSpec(phrases={code: code for code in ("OR", "ME", "TX", "WA")})
    assert matched("was it OR or tx", x=states) == [("OR", 1, "OR"), ("or", INCIDENTAL, "OR"), ("tx", 1, "TX")]


def test_types_are_found_in_the_language_of_the_locale():
    text = "weck mich morgen um halb acht für zwanzig Minuten"
    assert [span for span, _, _ in matched(text, "de-DE", x=SlotSpec("datetime"))] == ["morgen um halb acht"]
    assert [span for span, _, _ in matched(text, "de-DE", x=SlotSpec("duration"))] == ["zwanzig Minuten"]


def test_an_unchanged_slot_is_not_indexed_again():
    assert catalog_of(SlotSpec(phrases=dict(PHRASES))) is catalog_of(SlotSpec(phrases=dict(PHRASES)))


def test_a_catalog_larger_than_the_cache_is_kept_alone(monkeypatch):
    monkeypatch.setattr(catalog, "_CACHED_PHRASES", 600)
    monkeypatch.setattr(catalog, "_CATALOGS", LRUCache(600, getsizeof=catalog._CATALOGS.getsizeof))
    small, large = SlotSpec(phrases=PHRASES), SlotSpec(phrases={f"room {number}": "room" for number in range(700)})
    first = catalog_of(small)
    assert catalog_of(large) is catalog_of(large)
    assert catalog_of(small) is not first


def test_threads_share_one_index():
    spec = SlotSpec(phrases={f"gate {number}": "gate" for number in range(20_000)})
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(catalog_of, [spec] * 40))) == 1


def test_a_pattern_matches_whole_words_anywhere():
    assert matched("ab-123 or ab-1234, cab-123", x=SlotSpec(pattern=r"^[A-Z]{2}-\d{3}$")) == [("ab-123", 1, None)]


def test_a_pattern_that_backtracks_for_ever_is_cut_short():
    assert matched("b " + "a" * 200 + "!", x=SlotSpec(pattern=r"b|(a|aa)+\1\d")) == [("b", 1, None)]


@pytest.mark.parametrize(
    ("slot_type", "text", "spans"),
    [
        ("number", "twenty two, someone's 3.5 and two three", ["twenty two", "3.5", "two", "three"]),
        ("number", "a hundred and five or -4", ["a hundred and five", "-4"]),
        ("duration", "wait for an hour and a half", ["an hour and a half"]),
        ("duration", "1h30m then ninety minutes, I am sure", ["1h30m", "ninety minutes"]),
        ("datetime", "wake me next friday at 7:30pm please", ["next friday at 7:30pm"]),
        ("datetime", "may I come on May 3rd", ["May 3rd"]),
        ("datetime", "call in 5 minutes", ["in 5 minutes"]),
        ("datetime", "up at six thirty", ["six thirty"]),
        ("datetime", "a table for 2 at 7", ["7"]),
        ("datetime", "run every monday and friday at 615 pm", ["every monday and friday at 615 pm"]),
        ("datetime", "busy from 3 to 5pm", ["from 3 to 5pm", "3", "5pm"]),
        ("money", "$2.5k, or ten dollars and five cents", ["$2.5k", "ten dollars and five cents"]),
        ("boolean", "no onions, yes to notes", ["no", "yes"]),
    ],
)
def test_typed_spans(slot_type, text, spans):
    assert [span for span, _, _ in matched(text, x=SlotSpec(slot_type))] == spans


def test_the_preposition_before_a_time_is_left_open():
    text = "today or at 7 pm"
    matches = Matcher({"t": SlotSpec("datetime")}).matches(text, WordCutter()(text))
    assert [(match.first, match.optional) for match in matches] == [(0, 0), (3, 1)]


def test_a_number_inside_a_time_is_a_weak_one():
    strengths = {span: s for span, s, _ in matched("4 people, 7 pm", n=SlotSpec("number"), t=SlotSpec("datetime"))}
    assert strengths["4"] == strengths["7 pm"] == 1 > strengths["7"]


def test_looking_beyond_some_words_agrees_with_a_scan_of_every_slot():
    slots = {f"SL:{at}": SlotSpec(phrases={phrase: phrase}) for at, phrase in enumerate(PHRASES)}
    matcher = Matcher(slots | {"SL:a": SlotSpec(type="number"), "SL:b": SlotSpec(type="number")})
    chance, answers = random.Random(0), set()
    for _ in range(300):
        text = " ".join(chance.choices([*PHRASES, "7", "wifi", "peperoni", *["to", "thanks", ","] * 8], k=4))
        words = WordCutter()(text)
        inner = range(*sorted(chance.sample(range(len(words) + 1), 2)))
        exact = (match for match in matcher.matches(text, words) if match.strength == 1)
        expected = any(match.first < inner.start or match.last > inner.stop for match in exact)
        assert matcher.reaches_beyond(text, words, inner) == expected, text
        answers.add(expected)
    assert answers == {True, False}
