from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.data.slots import SlotSpec
from raf_core.errors import KnowledgeError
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
        "two three": None,
        "13 lakh": None,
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
        "a few minutes": None,
        "5 or 10 minutes": None,
        "more than an hour": None,
        "ninety": None,
    },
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
        "5 pm EST": None,
        "feb 30": None,
        "25:00": None,
        "tonight at 1am": None,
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
    assert values("friday at 8 pm", ("SL:t", 0, 6), ("SL:t", 10, 14)) == ["2026-03-06", "2026-03-04T20:00:00"]


def test_what_a_slot_allows():
    spec = SlotSpec("datetime", pattern=r"W\d\d", phrases={"asap": "now"})
    assert [allows(spec, words) for words in ("ASAP", "w12", "next week", "w12 or so")] == [True, True, True, False]


def test_now_keeps_its_zone_and_a_bad_one_is_refused():
    assert resolve(SlotSpec("datetime"), "6 pm", read_now("2026-03-04T10:00+01:00")) == "2026-03-04T18:00:00+01:00"
    assert resolve(SlotSpec("datetime"), "6 pm", read_now("2026-03-04T09:00Z")) == "2026-03-04T18:00:00+00:00"
    with pytest.raises(KnowledgeError, match="ISO 8601"):
        read_now("soon")
