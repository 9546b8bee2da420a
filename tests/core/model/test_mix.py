"""The correction for a train split whose mix of intents is not the eval split's."""

import math

import pytest

from raf_core import Parser
from raf_core.data.examples import make_example
from raf_core.model.training.mix import intent_shifts
from raf_core.recipes import train


def rows(split="train", **counts):
    return [make_example("hi", f"[IN:{name} ]", split=split) for name, count in counts.items() for _ in range(count)]


def test_an_intent_that_is_rarer_in_eval_rows_is_shifted_down():
    shifts = intent_shifts(rows(A=5000, B=5000), rows(A=9000, B=1000))
    assert shifts == pytest.approx({"IN:A": math.log(1.8), "IN:B": math.log(0.2)}, abs=0.1)


@pytest.mark.parametrize(
    "held_out",
    [{}, {"A": 9, "B": 3, "C": 5}, {"A": 300, "B": 300}, {"A": 300, "B": 300, "C": 300, "D": 900}],
    ids=["no eval rows", "chance", "an intent without eval rows", "an intent without train rows"],
)
def test_nothing_is_shifted_without_evidence(held_out):
    assert intent_shifts(rows(A=300, B=300, C=300), rows(**held_out)) == {}


def test_a_saved_model_settles_a_toss_up_by_the_eval_rows(request_of, tmp_path):
    for common, rare in ("AB", "BA"):
        held_out = rows("eval", **{common: 200, rare: 10})
        train(request_of("quick", rows(A=40, B=40) + held_out), tmp_path / common)
        best = Parser.load(tmp_path / common).parse("hi").candidates[0]
        assert best.frame.label == f"IN:{common}"
        assert best.probability > 0.8
