from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.data.locales import check_locale
from raf_core.data.slots import SlotSpec
from raf_core.errors import KnowledgeError
from raf_core.knowledge.fillers import fillers
from raf_core.knowledge.resolving import allows, read_now, resolve, resolve_frame

NOW = datetime(2026, 3, 4, 10)  # a Wednesday
VALUES = {
    "number": {
        "twenty two": 22,
        "for Two": 2,
        "a": 1,
        "a couple": 2,
        "zero": 0,
        "-3.5": -3.5,
        "1½": 1.5,
        "third": 3,
        "72 degrees": 72,
        "12345678901234567890": 12345678901234567890,
        "$2.5k": 2500,
        "4 grand": 4000,
        "six below zero": -6,
        "2 and a half": 2.5,
        "a million and a half": 1_500_000,
        "3 hundred and 21": 321,
        "19,5": 19.5,
        "1,500": 1500,
        "for 4 people": 4,
        "4 thousnd": None,
        "7 pm": None,
        "two three": None,
        "13 lakh": 1_300_000,
        "a few": None,
        "1/0": None,
        "9^999999999": None,
    },
    "duration": {
        "ninety minutes": 5400,
        "for an hour and a half": 5400,
        "for 5 more minutes": 300,
        "1h30m": 5400,
        "two minutes thirty seconds": 150,
        "a couple of hours": 7200,
        "a quarter of an hour": 900,
        "three quarters of an hour": 2700,
        "two hours and a quarter": 8100,
        "an hour and five": 3900,
        "2.5 hrs": 9000,
        "the third day": None,
        "a few minutes": None,
        "5 or 10 minutes": None,
        "more than an hour": None,
        "ninety": None,
    },
    "money": {"$1,250.50": 1250.5, "US$1.2 million": 1_200_000, "nine pounds fifty": 9.5, "80": 80, "2 kg": None},
    "boolean": {"Yes": True, "off": False, "no thanks": False, "true": True, "maybe": None, "not sure": None},
    "datetime": {
        "tomorrow": "2026-03-05",
        "on Monday": "2026-03-09",
        "wednesday": "2026-03-04",
        "six": "2026-03-04T18:00:00",
        "for 7 am": "2026-03-05T07:00:00",
        "friday at 8:30 pm": "2026-03-06T20:30:00",
        "yesterday": "2026-03-03",
        "in an hour and a half": "2026-03-04T11:30:00",
        "in about 3 days time": "2026-03-07",
        "in two months": "2026-05-04",
        "2 weeks before christmas": "2026-12-11",
        "2026-03-04T05:06": "2026-03-04T05:06:00",
        "next week": None,
        "every day at 7": None,
        "before 5 pm": None,
        "feb 30": None,
        "25:00": None,
        "tonight at 1am": "2026-03-05T01:00:00",
        "in 99999999 years": None,
    },
}


@pytest.mark.parametrize("slot_type", VALUES)
def test_a_typed_span_has_its_value_or_none(slot_type):
    assert {words: resolve(SlotSpec(slot_type), words, NOW) for words in VALUES[slot_type]} == VALUES[slot_type]


@settings(max_examples=40, deadline=None)
@given(
    st.sampled_from(list(VALUES)),
    st.lists(
        st.sampled_from(["in", "at", "0", "7", "99", "-", ":", "/", ".", "e", "^", "²", "٣", "may", "am", "h", "ago"]),
        max_size=5,
    ),
)
def test_odd_words_never_raise(slot_type, words):
    for text in (" ".join(words), "".join(words)):
        assert isinstance(resolve(SlotSpec(slot_type), text, NOW), str | int | float | None)


def test_a_list_gives_the_canonical_value_of_the_whole_span():
    spec = SlotSpec(phrases={"peppers": "PEP", "green peppers": "GRN", "Dr. Pepper Inc.": "DRP", "hot": ""})
    words = ["Peppers", "pepeprs", "dr pepper inc.", "red peppers", "hot", ""]
    assert [resolve(spec, text, NOW) for text in words] == ["PEP", "PEP", "DRP", None, None, None]


def test_a_typed_list_is_read_as_its_type_and_a_closed_one_takes_nothing_else():
    phrases = {"a baker's dozen": "13", "eighty": "80"}
    assert resolve(SlotSpec("number", phrases=phrases), "a bakers dozen", NOW) == 13
    assert resolve(SlotSpec("number", phrases=phrases), "eight", NOW) == 8
    assert resolve(SlotSpec("number", closed=True, phrases=phrases), "six", NOW) is None
    assert resolve(SlotSpec("datetime", phrases={"lunch": "12:30 pm"}), "lunch", NOW) == "2026-03-04T12:30:00"


def test_a_value_from_another_tool_stays_where_nothing_resolves():
    frame = Frame("IN:A", (Frame("SL:n", (), 0, 3), Frame("SL:x", (), 4, 7, value={"code": 1})))
    resolved = resolve_frame(frame, "two big", Bank((), slots={"SL:n": SlotSpec("number")}), NOW)[0]
    assert [leaf.value for leaf in resolved.leaves()] == [2, {"code": 1}]


def test_a_leaf_that_stops_short_is_read_with_the_rest_unless_another_leaf_has_that():
    slots = {"SL:n": SlotSpec("number"), "SL:t": SlotSpec("datetime")}

    def values(text, *leaves):
        frame = Frame("IN:A", tuple(Frame(label, (), start, end) for label, start, end in leaves))
        return [leaf.value for leaf in resolve_frame(frame, text, Bank((), slots=slots), NOW)[0].leaves()]

    assert values("twenty two", ("SL:n", 0, 6)) == [22]
    assert values("every friday", ("SL:t", 6, 12)) == [None]
    assert values("friday at 8 pm", ("SL:t", 0, 6), ("SL:t", 10, 14)) == ["2026-03-06", "2026-03-06T20:00:00"]
    assert values("for 2 at 7 pm tomorrow", ("SL:n", 4, 5), ("SL:t", 9, 10)) == [2, "2026-03-05T19:00:00"]


def test_what_a_slot_allows():
    spec = SlotSpec("datetime", pattern=r"W\d\d", phrases={"asap": "now"})
    assert [allows(spec, words) for words in ("ASAP", "w12", "next week", "w12 or so")] == [True, True, True, False]


@pytest.mark.parametrize(
    ("slot_type", "allowed", "refused"),
    [
        (
            "datetime",
            ["7", "31", "the 23rd", "at 7 pm", "from 3 to 5pm", "every monday", "5pm IST", "feb 29", "wendesday"],
            ["7 pm please", "the kitchen", "tomorrow at", "2 at 7", "10 minutes", "every two", "45", "a", ", monday"],
        ),
        ("number", ["6°C", "900", "20 dollars 50", "twenty one"], ["to 30", "1 hour", "2 people", "5 p", "5 or 6"]),
        ("duration", ["an hour and ten", "for 5 mins"], ["5 minutes please", "an hour ago", "4:45", "ten"]),
        ("money", ["£40", "40"], ["40 kg", "£40 each"]),
    ],
)
def test_a_type_allows_its_own_words_and_nothing_more(slot_type, allowed, refused):
    assert [words for words in [*allowed, *refused] if allows(SlotSpec(slot_type, max=100), words)] == allowed


@pytest.mark.parametrize(
    ("locale", "slot_type", "values"),
    [
        ("de-DE", "number", {"1.500": 1500, "1,500": 1.5, "2.350,75": 2350.75, "1.5": 1.5, "2,5 Millionen": 2_500_000}),
        ("de-DE", "number", {"einundzwanzig": 21, "zweitausendeins": 2001, "minus zwei Komma fünf": -2.5, "six": None}),
        ("de-DE", "money", {"zwölf Euro fünfzig": 12.5}),
        ("de-DE", "duration", {"eine halbe Stunde": 1800, "zweieinhalb Minuten": 150}),
        ("de-DE", "boolean", {"ja": True, "aus": False, "yes": None}),
        ("de-DE", "datetime", {"morgen um halb drei": "2026-03-05T14:30:00", "3/4": "2026-04-03", "Küche": None}),
        ("de-DE", "datetime", {"12.05.": "2026-05-12", "um 12.05": "2026-03-04T12:05:00", "vor 3 Tagen": "2026-03-01"}),
        ("en-GB", "datetime", {"04/05/2026": "2026-05-04", "04.05.2026": "2026-05-04", "on 12.05": "2026-05-12"}),
        ("en-US", "datetime", {"04/05/2026": "2026-04-05", "04.05.2026": "2026-04-05", "22/04": "2026-04-22"}),
        ("nl", "number", {"tweeëntwintig": 22, "vijftienhonderd": 1500}),
        ("fr-FR", "number", {"quatre-vingt-dix-sept": 97, "deux cent": 200, "1 500": 1500}),
        ("fr-FR", "duration", {"une heure et demie": 5400}),
        ("fr-FR", "datetime", {"vendredi à 15h30": "2026-03-06T15:30:00", "dans deux heures": "2026-03-04T12:00:00"}),
        ("zh-CN", "datetime", {"明天下午三点": "2026-03-05T15:00:00"}),
        ("gu", "number", {"૨૫": 25, "abc": None}),
    ],
)
def test_the_locale_gives_the_language_and_its_conventions(locale, slot_type, values):
    assert {words: resolve(SlotSpec(slot_type), words, NOW, locale) for words in values} == values


def settled(spec, text, start, end, value=None):
    frame = Frame("IN:A", (Frame("SL:x", (), start, end, value),))
    resolved, problems = resolve_frame(frame, text, Bank((), slots={"SL:x": spec}), NOW)
    [leaf] = resolved.leaves()
    assert (leaf.start, leaf.end) == (start, end)
    return leaf.value, leaf.unit, [problem.kind for problem in problems]


@pytest.mark.parametrize(
    ("text", "end", "value", "unit"),
    [
        ("20 euros", 8, 20, "EUR"),
        ("2 kg of flour", 1, 2, "kilogram"),
        ("6°C", 1, 6, "celsius"),
        ("75 cents", 2, 0.75, "USD"),
        ("20 dollars 50 to Ann", 2, 20.5, "USD"),
        ("20 dollars 2 times", 2, 20, "USD"),
        ("5 p.m. trains", 1, 5, None),
        ("2 in the hall", 1, 2, None),
    ],
)
def test_a_number_has_the_unit_in_its_span_or_beside_it(text, end, value, unit):
    assert settled(SlotSpec("number"), text, 0, end) == (value, unit, [])


def test_words_that_give_no_value_are_a_problem():
    rooms, level = {"hall": "hall", "den": ""}, SlotSpec("number", min=0, max=100)
    assert settled(SlotSpec(closed=True, phrases=rooms), "attic", 0, 5) == (None, None, ["unlisted"])
    assert settled(SlotSpec(closed=True, phrases=rooms, pattern=r"B\d"), "B2", 0, 2) == (None, None, [])
    assert settled(SlotSpec(phrases=rooms), "attic", 0, 5) == (None, None, [])
    assert settled(SlotSpec(phrases=rooms), "den", 0, 3) == (None, None, ["ambiguous"])
    assert settled(level, "lots", 0, 4) == (None, None, ["unresolved"])
    assert settled(level, "101%", 0, 4) == (None, "percent", ["out_of_range"])
    assert settled(level, "100", 0, 3) == (100, None, [])


def test_a_stated_value_is_kept_if_it_is_in_range():
    level = SlotSpec("number", max=100)
    assert settled(level, "max", 0, 3, 100) == (100, None, [])
    assert settled(level, "5 degrees", 0, 1, 5) == (5, "degree", [])
    assert settled(level, "500", 0, 3, 500) == (None, None, ["out_of_range"])
    assert settled(SlotSpec("boolean"), "off", 3, 3, False) == (False, None, [])


@pytest.mark.parametrize("locale", ["en-US", "de-DE"])
@pytest.mark.parametrize("slot_type", VALUES)
def test_the_samples_of_a_type_are_of_that_type(slot_type, locale):
    spec = SlotSpec(slot_type)
    samples = fillers(Bank((), slots={"SL:x": spec}, locale=locale), "SL:x")
    assert len(samples) > 5
    assert [words for words in samples if not allows(spec, words, locale)] == []


def test_free_text_has_sample_sentences_until_it_has_its_own():
    slots = {"SL:x": SlotSpec("free-text")}
    assert max(len(words.split()) for words in fillers(Bank((), slots=slots), "SL:x")) > 8
    assert fillers(Bank((), values={"SL:x": ("hello",)}, slots=slots), "SL:x") == ("hello",)


def test_a_locale_has_one_spelling_and_an_unknown_one_is_refused():
    assert [check_locale(name) for name in (" de_de ", "FR", "zh-hant-tw")] == ["de-DE", "fr", "zh-Hant-TW"]
    for name in ("german", "en-QQ", "../en", ""):
        with pytest.raises(KnowledgeError, match="such as en-GB"):
            check_locale(name)


def test_now_keeps_its_zone_and_a_bad_one_is_refused():
    assert resolve(SlotSpec("datetime"), "6 pm", read_now("2026-03-04T10:00+01:00")) == "2026-03-04T18:00:00+01:00"
    assert resolve(SlotSpec("datetime"), "6 pm", read_now("2026-03-04T09:00Z")) == "2026-03-04T18:00:00+00:00"
    for now in ("soon", "2026-03-04T10:00[Europe/Atlantis]"):
        with pytest.raises(KnowledgeError, match="ISO 8601"):
            read_now(now)
