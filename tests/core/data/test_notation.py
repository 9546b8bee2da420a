import pytest
from hypothesis import given
from hypothesis import strategies as st

from raf_core.data.alignment import align
from raf_core.data.frames import fit_frame, same_frame, squeeze
from raf_core.data.notation import read_annotated, read_frame, read_scenario, write_frame
from raf_core.errors import FrameError, NotationError
from tests.core.strategies import framed, pieces


def spans(frame):
    return [(leaf.start, leaf.end) for leaf in frame.leaves()]


@pytest.mark.parametrize(
    "source",
    [
        "[IN:GET_WEATHER [SL:LOCATION Oslo ] ]",
        "[IN:GET_WEATHER rain in [SL:LOCATION Oslo ] ]",
        "[IN:GET_WEATHER[SL:LOCATION Oslo]]",
        "  [ IN:GET_WEATHER\n\t[ SL:LOCATION   Oslo ]]  ",
        "[IN:GET_WEATHER in [SL:LOCATION O s l o ] ]",
    ],
)
def test_every_spelling_gives_the_same_frame(source):
    frame = read_frame(source, "rain in Oslo")
    assert spans(frame) == [(8, 12)]
    assert write_frame(frame, "rain in Oslo") == "[IN:GET_WEATHER [SL:LOCATION Oslo ] ]"
    assert read_scenario(source).scenario == "[IN:GET_WEATHER [SL:LOCATION ] ]"


@pytest.mark.parametrize(
    ("text", "source", "expected"),
    [
        ("swap 5 for 5", "[IN:A [SL:OLD 5 ] [SL:NEW 5 ] ]", [(5, 6), (11, 12)]),
        ("ring her or rather her", "[IN:A ring her or rather [SL:WHO her ] ]", [(19, 22)]),
        ("ring her or rather her", "[IN:A rather [SL:WHO her ] ]", [(19, 22)]),
        ("rather ring her", "[IN:A [SL:WHO her ] ]", [(12, 15)]),
        ("her or her", "[IN:A [SL:WHO her ] ]", [(0, 3)]),
        ("wake me at 9:00am", "[IN:A [SL:TIME 9 : 00 am ] ]", [(11, 17)]),
        ("wake me at 7am", "[IN:A [SL:HOUR 7 ] ]", [(11, 12)]),
        ("明天大阪下雨吗", "[IN:A [SL:DATE 明天 ] [SL:CITY 大 阪 ] ]", [(0, 2), (2, 4)]),
        ("call mum", "[IN:A call [SL:HOW ] [SL:WHO mum ] ]", [(4, 4), (5, 8)]),
    ],
)
def test_leaves_align_in_order_then_on_word_boundaries_then_leftmost(text, source, expected):
    assert spans(read_frame(source, text)) == expected


def test_siblings_out_of_order_are_put_in_text_order():
    assert read_frame("[IN:A [SL:B two ] [SL:C one ] ]", "one two").scenario == "[IN:A [SL:C ] [SL:B ] ]"


def test_order_counts_for_more_than_word_boundaries():
    assert align("cart b a", ["a", "b"], in_order=True) == [(1, 2), (5, 6)]
    assert align("b a", ["a", "b"], in_order=True) is None
    assert align("b a", ["a", "b"], in_order=False) == [(2, 3), (0, 1)]


def test_inner_nodes_have_spans_only_where_the_source_gave_them():
    text, full = read_annotated("[IN:GO to [SL:TO [IN:HOME [SL:WHO my ] house ] ] ]")
    assert (text, full.children[0].start, full.children[0].end) == ("to my house", 3, 11)
    assert read_frame("[IN:GO [SL:TO [IN:HOME [SL:WHO my ] ] ] ]", text).children[0].start is None


def test_a_backslash_escapes_brackets_backslashes_and_spaces_in_labels():
    frame = read_frame(r"[IN:Make\ Appointment [SL:a\]b \[live\] \\ ] ]", "play [live] \\")
    assert (frame.label, frame.children[0].label, spans(frame)) == ("IN:Make Appointment", "SL:a]b", [(5, 13)])


@pytest.mark.parametrize(
    ("source", "position", "message"),
    [
        ("[IN:A [SL:B x ", 6, "SL:B is never closed"),
        ("[IN:A ] ]", 8, "closes nothing"),
        ("[IN:A ] x", 8, "Words follow"),
        ("x [IN:A ]", 0, "starts with"),
        ("[IN:A ] [IN:B ]", 8, "second frame"),
        ("[IN:A [B x ] ]", 6, "must start with IN:"),
        ("[SL:A x ]", 0, "starts with an intent"),
        ("[IN:A [IN:B ] ]", 6, "directly inside"),
    ],
)
def test_errors_point_at_the_place(source, position, message):
    with pytest.raises(NotationError, match=message) as caught:
        read_frame(source, "x")
    assert caught.value.position == position
    assert f"▶{source[position:]}" in str(caught.value)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "empty"),
        ("[IN:A [SL:B Rome ] ]", "does not contain 'Rome', the text of SL:B"),
        ("[IN:A [SL:B Oslo ] [SL:C Oslo ] ]", "without overlapping"),
        ("[IN:A " + "[SL:B " * 5000, "levels deep"),
        ("[IN:A " + "[SL:B i ] " * 5000 + "]", "more than 500"),
    ],
    ids=["empty", "absent words", "overlap", "deep", "wide"],
)
def test_frames_that_cannot_be_placed_say_why(source, message):
    with pytest.raises(FrameError, match=message):
        read_frame(source, "rain in Oslo")


@given(framed())
def test_written_frames_read_back(pair):
    text, frame = pair[0], fit_frame(*pair)
    assert read_scenario(frame.scenario).scenario == frame.scenario
    assert same_frame(text, read_frame(write_frame(frame, text), text), frame)
    full = read_frame(write_frame(frame, text, all_words=True), text)
    assert full.scenario == frame.scenario
    assert [it for it in spans(full) if it[0] < it[1]] == [it for it in spans(frame) if it[0] < it[1]]
    assert fit_frame(text, full) == full


@given(st.lists(st.sampled_from(["[IN:A ", "[SL:B ", "] ", "a ", "b"]) | pieces, max_size=9).map("".join))
def test_any_string_gives_a_canonical_frame_or_a_frame_error(source):
    try:
        frame = read_frame(f"[IN:A {source} ]", "a b a")
    except FrameError:
        return
    assert fit_frame("a b a", frame) == frame


@given(st.lists(pieces, max_size=7), st.booleans())
def test_alignment_finds_pieces_that_are_there(parts, in_order):
    text, wanted = "".join(parts), parts[::2]
    placed = align(text, wanted, in_order=in_order)
    assert [squeeze(text[start:end]) for start, end in placed] == [squeeze(piece) for piece in wanted]
    covered = [at for start, end in placed for at in range(start, end)]
    assert len(covered) == len(set(covered))
    assert not in_order or covered == sorted(covered)
