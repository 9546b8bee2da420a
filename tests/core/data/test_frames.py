import json

import pytest
from hypothesis import given

from raf_core.data.frames import Frame, extent, fit_frame, relabel, same_frame
from raf_core.data.limits import MAX_FRAME_DEPTH, MAX_FRAME_NODES
from raf_core.errors import FrameError
from tests.core.strategies import framed

TEXT = "rain in Oslo today"


def intent(*children):
    return Frame("IN:GET_WEATHER", children)


def slot(name, start=None, end=None, *children):
    return Frame(f"SL:{name}", children, start, end)


def test_the_json_form_is_the_documented_one():
    assert intent(slot("LOCATION", 8, 12)).to_dict() == {
        "label": "IN:GET_WEATHER",
        "children": [{"label": "SL:LOCATION", "start": 8, "end": 12, "children": []}],
    }


@given(framed(data=True))
def test_a_frame_survives_json_and_fitting_twice(pair):
    text, frame = pair
    fitted = fit_frame(text, frame)
    assert Frame.from_dict(json.loads(json.dumps(fitted.to_dict()))) == fitted
    assert fit_frame(text, fitted) == fitted


def test_a_scenario_has_no_spans_and_keeps_order_and_nesting():
    assert intent(slot("A", 0, 4), slot("B", 8, 12)).scenario == "[IN:GET_WEATHER [SL:A ] [SL:B ] ]"
    assert intent(slot("B", 0, 4), slot("A", 8, 12)).scenario == "[IN:GET_WEATHER [SL:B ] [SL:A ] ]"
    assert intent(slot("A", None, None, slot("B", 8, 12))).scenario == "[IN:GET_WEATHER [SL:A [SL:B ] ] ]"
    assert Frame("IN:Make [an] Appointment").scenario == r"[IN:Make\ \[an\]\ Appointment ]"


def test_walking_goes_parents_first_in_text_order():
    frame = intent(slot("A", None, None, slot("B", 0, 4), slot("C", 5, 7)), slot("D", 8, 12))
    assert [node.label[3:] for node in frame.walk()] == ["GET_WEATHER", "A", "B", "C", "D"]
    assert [leaf.text_in(TEXT) for leaf in frame.leaves()] == ["rain", "in", "Oslo"]
    assert extent(frame.children[0]) == (0, 7)


def test_fitting_trims_spans_and_sorts_children():
    assert fit_frame(TEXT, intent(slot("B", 12, 18), slot("A", 7, 13))) == intent(slot("A", 8, 12), slot("B", 13, 18))


def test_empty_repeated_and_mid_word_slots_fit():
    frame = intent(slot("A", 0, 2), slot("A", 2, 4), slot("B", 7, 7))
    assert fit_frame(TEXT, frame) == frame


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (intent(slot("A", 40, 44)), "40–44 of SL:A does not fit"),
        (intent(slot("A", -1, 4)), "does not fit"),
        (intent(slot("A", 5, 4)), "does not fit"),
        (intent(slot("A")), "SL:A has no span"),
        (intent(slot("A", 0, 7), slot("B", 5, 12)), "SL:A .* overlaps SL:B"),
        (intent(slot("A", 0, 7, slot("B", 5, 12))), "reaches outside its parent"),
        (slot("A", 0, 4), "starts with an intent"),
        (intent(intent()), "directly inside"),
        (Frame("GET_WEATHER"), "must start with IN:"),
        (Frame("IN: "), "has no name"),
        (Frame("IN:a\nb"), "control character"),
        (intent(*[slot("A", 0, 0)] * MAX_FRAME_NODES), "more than 500"),
    ],
)
def test_a_frame_that_does_not_fit_says_why(frame, message):
    with pytest.raises(FrameError, match=message):
        fit_frame(TEXT, frame)


@pytest.mark.parametrize(
    "data",
    [
        [],
        {"children": []},
        {"label": "IN:A", "children": "x"},
        {"label": "IN:A", "start": 1},
        {"label": "IN:A", "start": 0.5, "end": 2},
        {"label": "IN:A", "start": True, "end": 2},
        {"label": "IN:A", "meta": 3},
    ],
)
def test_malformed_json_is_refused(data):
    with pytest.raises(FrameError):
        Frame.from_dict(data)


def test_nesting_is_allowed_up_to_the_limit():
    def chain(depth):
        node = {"label": "SL:A", "start": 0, "end": 4}
        for _ in range(depth - 2):
            node = {"label": "SL:A", "children": [node]}
        return {"label": "IN:A", "children": [node]}

    assert len(list(fit_frame(TEXT, Frame.from_dict(chain(MAX_FRAME_DEPTH))).walk())) == MAX_FRAME_DEPTH
    for depth in (MAX_FRAME_DEPTH + 1, 5000):
        with pytest.raises(FrameError, match="levels deep"):
            Frame.from_dict(chain(depth))


def test_exact_match_compares_leaves_text_not_their_place_or_spacing():
    text = "9am or 9 am or 8am"
    first, second, third = (intent(slot("TIME", *span)) for span in ((0, 3), (7, 11), (15, 18)))
    assert same_frame(text, first, second)
    assert not same_frame(text, first, third)
    assert not same_frame(text, first, intent(slot("DATE", 0, 3)))
    assert not same_frame(text, None, None)


def test_relabelling_reaches_every_level():
    frame = intent(slot("A", None, None, slot("A", 0, 4)))
    assert relabel(frame, {"SL:A": "SL:B"}) == intent(slot("B", None, None, slot("B", 0, 4)))
