"""Slots' lists bind the model in every recipe."""

import pytest

from raf_core.data.bank import build_bank
from raf_core.data.slots import SlotSpec
from raf_core.recipes import RECIPES
from tests.core.parsers import fit


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_list_moves_the_score_of_a_frame_that_uses_it(recipe, rows, fitted, run_of):
    run = fitted(recipe)[0] if RECIPES[recipe].is_paper else run_of(recipe)
    row = next(row for row in rows if row.gold.scenario == "[IN:GET_WEATHER [SL:LOCATION ] ]")
    others = [other for other in rows if other is not row]

    def score_with(phrase):
        slots = {"SL:LOCATION": SlotSpec(closed=True, phrases={phrase: phrase})}
        (prediction,) = fit(others, build_bank(rows, slots=slots), run=run).predict([row.text])
        return next((each.score for each in prediction.candidates if each.frame.leaves() == row.gold.leaves()), -99)

    assert score_with(row.gold.leaves()[0].text_in(row.text)) > score_with("Atlantis") + 3
