import pytest
from hypothesis import given
from hypothesis import strategies as st

from raf_core.data.examples import make_example
from raf_core.data.frames import fit_frame, same_frame
from raf_core.data.words import WordCutter
from raf_core.errors import FrameError
from raf_core.papers.span_pointer.forms import from_form, to_form

cut = WordCutter()


@pytest.mark.parametrize(("form", "inside"), [("index", [1, 2, 3]), ("span", [1, 3])])
def test_the_two_forms(form, inside):
    text = "message I am late"
    frame = make_example(text, "[IN:SEND [SL:CONTENT I am late ] ]").gold
    assert to_form(frame, cut(text), form) == ["[IN:SEND", "[SL:CONTENT", *inside, "]", "]"]


@pytest.mark.parametrize("form", ["index", "span"])
@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("drive to mum's at 7am", "[IN:GO [SL:TO [IN:HOME [SL:WHO mum ] ] ] [SL:HOUR 7 ] ]"),
        ("play [live] jazz", r"[IN:Play\ it [SL:TITLE \[live\] ] [SL:EMPTY ] [SL:GENRE jazz ] ]"),
        ("明天大阪下雨吗", "[IN:WEATHER [SL:DATE 明天 ] [SL:CITY 大阪 ] ]"),
        ("stop", "[IN:STOP ]"),
    ],
)
def test_forms_convert_both_ways(form, text, source):
    frame, words = make_example(text, source).gold, cut(text)
    assert same_frame(text, frame, from_form(to_form(frame, words, form), text, words, form))


@pytest.mark.parametrize(
    "tokens",
    ["", "]", "[IN:A", "[IN:A ] ]", "[SL:X 0 0 ]", "[IN:A 0 0 ]", "[IN:A [IN:B ] ]", "[IN:A [SL:X word ] ]"]
    + [f"[IN:A [SL:X {inside} ] ]" for inside in ("0", "1 0", "0 9", "0 1 2", "0 1 ] [SL:Y 1 2", "0 0 [IN:B ]")],
)
def test_malformed_span_forms_are_refused(tokens):
    with pytest.raises(FrameError):
        from_form([int(token) if token.isdigit() else token for token in tokens.split()], "a b c", cut("a b c"))


PIECES = [["[IN:B"], ["[SL:X"], ["]"], [1], *(["[SL:Y", a, b, "]"] for a in range(3) for b in range(a, 4))]


@given(st.lists(st.sampled_from(PIECES), max_size=4), st.sampled_from(["span", "index"]))
def test_any_output_is_a_valid_frame_or_refused(pieces, form):
    text, tokens = "a b c", ["[IN:A", *(token for piece in pieces for token in piece), "]"]
    try:
        frame = from_form(tokens, text, cut(text), form)
    except FrameError:
        return
    assert fit_frame(text, frame) == frame
    assert to_form(frame, cut(text), form) == tokens
