"""Slots' lists bind the model in every recipe."""

from dataclasses import replace

import pytest

from raf_core.data.bank import build_bank
from raf_core.data.slots import SlotSpec
from raf_core.recipes import RECIPES, train
from raf_core.training.request import TrainingRequest


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_list_moves_the_score_of_a_frame_that_uses_it(recipe, rows, tiny_encoder, fitted, tmp_path):
    if RECIPES[recipe].is_paper:
        engine = fitted(recipe)[1]
    else:
        settings = {"epochs": 30, "size": 48, "learning_rate": 0.01} if RECIPES[recipe].needs_rows else {}
        request = TrainingRequest(rows, (), build_bank(rows), recipe, encoder=str(tiny_encoder), settings=settings)
        engine = train(request, tmp_path).engine
    row = next(row for row in rows if row.gold.scenario == "[IN:GET_WEATHER [SL:LOCATION ] ]")

    def fit_with(phrase):
        slots = {"SL:LOCATION": SlotSpec(closed=True, phrases={phrase: phrase})}
        (prediction,) = engine.with_bank(replace(engine.bank, slots=slots)).predict([row.text])
        return next((each.score for each in prediction.candidates if each.frame.leaves() == row.gold.leaves()), -99)

    assert fit_with(row.gold.leaves()[0].text_in(row.text)) > fit_with("Atlantis") + 5
