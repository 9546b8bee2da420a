from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raf_core.config import PapersConfig
from raf_core.data.notation import read_scenario
from raf_core.papers.retrieve_and_fill.pointing import SlotFiller, best_spans

CONFIG = PapersConfig(candidates=2)
WORDS = [(0, 4), (5, 7), (8, 12)]  # rain in Oslo
BARE, CITY, BOTH = "[IN:A ]", "[IN:A [SL:CITY ] ]", "[IN:A [SL:DAY ] [SL:CITY ] ]"


@given(st.integers(0, 3), st.integers(1, 4), st.integers(0, 1000))
def test_best_spans_are_the_best_of_all_placings(leaves, words, seed):
    random = np.random.default_rng(seed)
    starts, ends, empties = *random.normal(size=(2, leaves, words)), random.normal(size=leaves)

    def total(spans):
        return sum(starts[i, a] + ends[i, b - 1] if a < b else empties[i] for i, (a, b) in enumerate(spans))

    choices = [(a, b) for a in range(words + 1) for b in range(a, words + 1)]
    placings = [spans for spans in product(choices, repeat=leaves) if all(x[1] <= y[0] for x, y in pairwise(spans))]
    score, spans = best_spans(starts, ends, empties)
    assert tuple(spans) in placings
    assert score == pytest.approx(total(spans)) == pytest.approx(max(map(total, placings)))


def test_verification_prefers_the_scenario_that_the_tags_spell():
    tags = np.log(np.array([[0.96, 0.01, 0.01, 0.01, 0.01]] * 2 + [[0.01, 0.96, 0.01, 0.01, 0.01]]))
    slots, ranking = {"SL:CITY": 0, "SL:DAY": 1}, {BARE: -0.5, BOTH: -1.0, CITY: -2.0}
    verified = SlotFiller(WORDS, tags, slots, (), CONFIG).shortlist(ranking)
    assert list(verified) == [CITY, BARE]
    assert verified[CITY] == pytest.approx(-1 + 3 * np.log(0.96))
    assert SlotFiller(WORDS, None, slots, (), CONFIG).shortlist(ranking) == {BARE: -0.5, BOTH: -1.0}


def test_two_leaves_that_point_at_one_word_do_not_overlap():
    pointers = np.log([[[0.05, 0.3, 0.05, 0.6]] * 2, [[0.05, 0.025, 0.025, 0.9]] * 2])
    reading = SlotFiller(WORDS, None, {}, (), CONFIG).fill(read_scenario(BOTH), pointers)
    assert [(leaf.start, leaf.end) for leaf in reading.frame.leaves()] == [WORDS[0], WORDS[2]]
    assert reading.log_probability == pytest.approx(2 * np.log(0.3 * 0.9))
