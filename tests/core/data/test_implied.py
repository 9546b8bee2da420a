"""Implied values: their bracket form, and what edits, comparisons, scores and exports make of them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from raf_core.analysis.scoring import EvaluationContext, score
from raf_core.analysis.stress import run_stress
from raf_core.audit.checks import conflicting_frames
from raf_core.audit.differences import apply_differences, compare_frames
from raf_core.data.bank import Bank
from raf_core.data.editing import as_annotation, carry_over, drop_stale_values, transfer_frame
from raf_core.data.examples import make_example
from raf_core.data.frames import Frame, fit_frame, same_frame, worded
from raf_core.data.notation import read_annotated, read_frame, read_scenario, write_frame
from raf_core.data.slots import SlotSpec
from raf_core.errors import FrameError, NotationError
from raf_core.formats.contents import Contents
from raf_core.formats.reading import read_paths
from raf_core.formats.writing import WRITE_SUFFIXES, write_path
from raf_core.pipeline.predictions import Candidate, Parse, Prediction
from tests.core.strategies import json_data

TEXT = "turn off the hall fan?"
FAN = "[IN:OFF [SL:area hall ] [SL:domain [=fan] ] ]"
LIGHT, BARE = FAN.replace("=fan", "=light"), "[IN:OFF [SL:area hall ] ]"


def implied(frame):
    return [(leaf.label, leaf.value) for leaf in frame.leaves() if leaf.is_implied]


def test_a_value_may_be_written_anywhere_and_comes_last():
    frame = make_example(TEXT, {"label": "IN:OFF", "children": [{"label": "SL:domain", "value": "fan"}]}).gold
    assert frame.children == (Frame("SL:domain", (), 22, 22, "fan"),)
    for source in (FAN, "[IN:OFF[SL:domain[ = fan ]] turn off the [SL:area hall] fan?]"):
        assert write_frame(read_frame(source, TEXT), TEXT) == FAN
    spelled = "[IN:OFF turn off the [SL:area hall ] fan? [SL:domain [=fan] ] ]"
    assert write_frame(read_frame(FAN, TEXT), TEXT, all_words=True) == spelled
    assert read_scenario(FAN) == Frame("IN:OFF", (Frame("SL:area"), Frame("SL:domain")))


def test_a_nested_intent_with_only_a_value_keeps_its_place():
    source = "[IN:A [SL:x b ] [SL:y [IN:B [SL:on [=true] ] ] ] [SL:z c ] ]"
    assert write_frame(make_example("a b c", read_frame(source, "a b c")).gold, "a b c") == source


@pytest.mark.parametrize("source", ["[IN:A [SL:op = 5 ] ]", "[IN:A [SL:op=5 ] ]", r"[IN:A [SL:op \[=5\] ] ]"])
def test_words_and_labels_with_an_equals_sign_imply_nothing(source):
    text, frame = read_annotated(source.replace("[IN:A", "[IN:A go"))
    assert (implied(frame), write_frame(frame, text)) == ([], source)


@settings(max_examples=150)
@given(json_data.filter(lambda value: value is not None))
def test_any_value_reads_back_with_its_type_from_one_line(value):
    source = write_frame(fit_frame("go", Frame("IN:A", (Frame("SL:x", value=value),))), "go")
    (leaf,) = read_frame(source, "go").leaves()
    assert (leaf.value, type(leaf.value)) == (value, type(value))
    assert not {"\t", "\n", "\r"} & set(source)


@pytest.mark.parametrize(
    ("source", "problem", "position"),
    [
        ("[IN:A [=fan] ]", "belongs in a slot", 6),
        ("[IN:A [SL:x go [=fan] ] ]", "holds words", 15),
        ("[IN:A [SL:x [=fan] go ] ]", "holds nothing else", 19),
        ("[IN:A [SL:x [=a] [=b] ] ]", "holds nothing else", 17),
        ("[IN:A [SL:x [= ] ] ]", "is empty", 12),
        ("[IN:A [SL:x [=a[b] ] ]", "never closed", 12),
        ("[IN:A [SL:x [=a\\]", "never closed", 12),
    ],
)
def test_a_misplaced_value_is_pointed_at(source, problem, position):
    with pytest.raises(NotationError, match=problem) as refusal:
        read_frame(source, "go")
    assert refusal.value.position == position


def test_a_value_that_cannot_be_stored_is_refused():
    with pytest.raises(FrameError, match="cannot be stored"):
        make_example("go", r'[IN:A [SL:x [="\\ud800"] ] ]')


def test_edits_keep_what_they_state_and_nothing_that_was_resolved():
    fan, light = make_example(TEXT, FAN), make_example(TEXT, LIGHT)
    assert carry_over(fan.gold, light.gold) == light.gold
    for unvalued in ("[IN:OFF [SL:domain fan ] ]", "[IN:OFF [SL:domain ] ]"):
        assert carry_over(fan.gold, read_frame(unvalued, TEXT)).children[0].value is None
    area = replace(fan.gold.children[0], value="HALL", period=("a", "b"), unit="kg", alternatives=(1,))
    parsed = replace(fan.gold, children=(area, fan.gold.children[1]))
    assert carry_over(parsed, read_frame("[IN:OFF [SL:area ] ]", TEXT)).children[0].value is None
    assert as_annotation(parsed) == fan.gold
    renamed = make_example("hall fan off", FAN.replace("domain", "kind"))
    assert implied(drop_stale_values(fan, renamed).gold) == [("SL:kind", "fan")]
    assert same_frame(TEXT + " ", transfer_frame(fan, TEXT + " "), fan.gold)


@pytest.mark.parametrize(
    ("old", "new", "kind", "description"),
    [
        (FAN, LIGHT, "wrong_value", "the words seem to imply SL:domain = light, not fan"),
        (FAN, BARE, "extra_slot", "the words do not seem to imply SL:domain = fan"),
        (BARE, FAN, "missing_slot", "the words seem to imply SL:domain = fan"),
        ("[IN:A [SL:b [IN:C fan ] ] ]", "[IN:A [SL:b [IN:C fan [SL:d [=1] ] ] ] ]", "missing_slot", None),
    ],
)
def test_a_difference_in_a_value_is_named_and_can_be_carried_over(old, new, kind, description):
    before, after = read_frame(old, TEXT), read_frame(new, TEXT)
    (difference,) = compare_frames(TEXT, before, after)
    assert difference.kind == kind
    assert description in (None, difference.description)
    assert same_frame(TEXT, apply_differences(TEXT, before, [difference]), after)


def test_examples_that_differ_only_in_a_value_conflict():
    (finding,) = conflicting_frames.find(
        [make_example(TEXT, FAN), make_example(TEXT.upper(), LIGHT.replace("hall", "HALL"))]
    )
    assert [implied(fix.edits[0].frame) for fix in finding.fixes] == [[("SL:domain", "fan")], [("SL:domain", "light")]]


@pytest.mark.parametrize(("predicted", "precision", "recall"), [(FAN, 1, 1), (LIGHT, 0.5, 0.5), (BARE, 1, 0.5)])
def test_a_value_counts_only_if_it_is_right(predicted, precision, recall):
    example, frame = make_example(TEXT, FAN), read_frame(predicted, TEXT)
    prediction = Prediction(TEXT, (Candidate(frame, 0, 1),), 1, np.zeros(1), (worded(frame).scenario,), frame)
    bank = Bank((), slots={"SL:area": SlotSpec(phrases={"hall": "HALL"})})
    scores = score([example], [prediction], by=EvaluationContext(bank)).to_dict()
    assert (scores["slot_precision"], scores["slot_recall"], scores["recall_at"]["1"]) == (precision, recall, 1)
    measures = [name for name in scores if "exact_match" in name or name == "oracle_retrieval"]
    assert {scores[name] for name in measures} == {predicted == FAN}


def test_stress_tests_expect_the_values_and_swap_no_words_that_imply_others():
    sources = ["[SL:name fan ] ! [SL:kind [=air] ]", "[SL:name heater ] ! [SL:kind [=air] ]"]
    rows = [
        make_example(*read_annotated(f"[IN:OFF stop {it} ]"))
        for it in [*sources, "[SL:name lamp ] [SL:kind [=light] ]"]
    ]
    known = {row.text: row.frame for row in rows}
    rows = [replace(row, id=str(at)) for at, row in enumerate(rows)]
    results = run_stress(rows, Bank(()), lambda _, texts: [Parse(text, known.get(text), 1.0) for text in texts])
    failures = [failure for result in results for failure in result.failures]
    assert {result.test: result.n for result in results}["swapped_values"] == 2
    assert len(failures) == 9
    for failure in failures:
        assert implied(failure.changed.gold) == implied(failure.original_frame)
    source = rows[int(failure.changed.id)]
    corrected = make_example(source.text, write_frame(source.gold, source.text).replace("[=", "[=other "))
    assert implied(failure.following(corrected).gold) == implied(corrected.gold)


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx", "domain", "rasa", "topv2", "bio", "conll"])
def test_an_export_keeps_the_values_or_says_that_it_does_not(tmp_path, format):
    example, path = make_example(TEXT, FAN), tmp_path / f"rows{WRITE_SUFFIXES[format]}"
    losses = write_path(path, Contents([example]), format=format).losses
    (again,) = read_paths([path]).contents.examples
    if format in ("jsonl", "csv", "xlsx", "domain"):
        assert (again, losses) == (example, [])
    else:
        assert write_frame(again.gold, again.text) == BARE
        assert [loss.startswith("Implied values were left out") for loss in losses] == [True]
