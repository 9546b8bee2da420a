from concurrent.futures import ThreadPoolExecutor

import pytest
from cachetools import LRUCache

from raf_core.data.slots import SlotSpec
from raf_core.data.words import WordCutter
from raf_core.knowledge import catalog
from raf_core.knowledge.catalog import MISTYPED, RESPACED, catalog_of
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


def matched(text, **slots):
    words = WordCutter()(text)
    matches = Matcher(slots).matches(text, words)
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
    ],
)
def test_typed_spans(slot_type, text, spans):
    assert [span for span, _, _ in matched(text, x=SlotSpec(slot_type))] == spans


def test_the_preposition_before_a_time_is_left_open():
    text = "today or at 7 pm"
    matches = Matcher({"t": SlotSpec("datetime")}).matches(text, WordCutter()(text))
    assert [(match.first, match.preposition) for match in matches] == [(0, False), (3, True)]


def test_a_number_inside_a_time_is_a_weak_one():
    strengths = {span: s for span, s, _ in matched("4 people, 7 pm", n=SlotSpec("number"), t=SlotSpec("datetime"))}
    assert strengths["4"] == strengths["7 pm"] == 1 > strengths["7"]
