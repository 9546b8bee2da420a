from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raf_core.audit.differences import apply_differences, compare_frames
from raf_core.audit.findings import Edit, Fix
from raf_core.audit.fixes import plan_fix
from raf_core.data.frames import Frame, same_frame
from raf_core.data.notation import read_frame, write_frame

TEXT = "rain in New York today"
GIVEN = read_frame("[IN:WEATHER [SL:CITY New York ] ]", TEXT)


@pytest.mark.parametrize(
    ("suggested", "kind", "description"),
    [
        ("[IN:SUNSET [SL:CITY New York ] ]", "intent", "the intent looks like IN:SUNSET, not IN:WEATHER"),
        (
            "[IN:WEATHER [SL:CITY New York ] [SL:DAY today ] ]",
            "missing_slot",
            "“today” is unmarked but looks like SL:DAY",
        ),
        ("[IN:WEATHER ]", "extra_slot", "“New York” is marked as SL:CITY but looks like no slot"),
        ("[IN:WEATHER [SL:DAY New York ] ]", "wrong_slot", "“New York” is marked as SL:CITY but looks like SL:DAY"),
        ("[IN:WEATHER [SL:CITY York ] ]", "boundary", "SL:CITY covers “New York” but should probably cover “York”"),
    ],
)
def test_each_kind_of_difference_is_named_and_can_be_applied(suggested, kind, description):
    frame = read_frame(suggested, TEXT)
    (difference,) = compare_frames(TEXT, GIVEN, frame)
    assert (difference.kind, difference.description) == (kind, description)
    assert apply_differences(TEXT, GIVEN, [difference]) == frame


def test_other_nesting_is_a_difference_of_structure():
    nested = read_frame("[IN:WEATHER [SL:PLACE [IN:FIND [SL:CITY New York ] ] ] ]", TEXT)
    assert [difference.kind for difference in compare_frames(TEXT, GIVEN, nested)] == ["structure"]


@st.composite
def flat_frames(draw):
    ends = sorted(draw(st.sets(st.integers(0, 8))))
    spans = [span for span in pairwise(ends) if draw(st.booleans())]
    leaves = tuple(Frame(draw(st.sampled_from(["SL:A", "SL:B"])), (), *span) for span in spans)
    return Frame(draw(st.sampled_from(["IN:X", "IN:Y"])), leaves)


@given(flat_frames(), flat_frames())
def test_applying_all_differences_gives_the_other_frame(first, second):
    differences = compare_frames("abcdefgh", first, second)
    assert bool(differences) != same_frame("abcdefgh", first, second)
    assert apply_differences("abcdefgh", first, differences) == second


def test_a_missing_slot_goes_into_the_intent_around_it_and_a_wider_one_stretches_it(row):
    example = row("[IN:GO drive to [SL:TO [IN:HOME the old house of [SL:WHO mum ] ] ] now ]")
    wanted = "[IN:GO drive to [SL:TO [IN:HOME the [SL:AGE old ] house of [SL:WHO mum now ] ] ] ]"
    differences = compare_frames(example.text, example.gold, read_frame(wanted, example.text))
    frame = apply_differences(example.text, example.gold, differences)
    assert write_frame(frame, example.text, all_words=True) == wanted


def test_a_plan_keeps_later_edits_and_leaves_clashing_rows_alone(row):
    rows = [row("[IN:WEATHER rain in Oslo today ]", split="test" if n == 0 else "train") for n in range(6)]
    text = rows[0].text
    fix = Fix("Mark", tuple(Edit(one, read_frame("[IN:WEATHER [SL:CITY Oslo ] ]", text)) for one in rows))
    untouched, other_edit, clash, done, reworded, gone = rows
    today = [
        untouched,
        replace(other_edit, frame=read_frame("[IN:RAIN [SL:DAY today ] ]", text)),
        replace(clash, frame=read_frame("[IN:WEATHER [SL:DAY Oslo today ] ]", text)),
        replace(done, frame=fix.edits[0].frame),
        replace(reworded, text="snow in Rome today"),
    ]
    plan = plan_fix(fix, {one.id: one for one in today})
    assert [(one.id, write_frame(one.gold, text)) for one in plan.changed] == [
        (untouched.id, "[IN:WEATHER [SL:CITY Oslo ] ]"),
        (other_edit.id, "[IN:RAIN [SL:CITY Oslo ] [SL:DAY today ] ]"),
    ]
    assert [one.id for one in plan.stale] == [clash.id, reworded.id, gone.id]
    assert plan.test_rows == 1


def test_a_row_that_moved_to_another_split_is_not_deleted(row):
    stays, moved, gone = (row("[IN:STOP stop ]", split="test") for _ in range(3))
    fix = Fix("Delete", tuple(Edit(one, None) for one in (stays, moved, gone)))
    plan = plan_fix(fix, {stays.id: stays, moved.id: replace(moved, split="train")})
    assert ([one.id for one in plan.deleted], [one.id for one in plan.stale]) == ([stays.id], [moved.id])
