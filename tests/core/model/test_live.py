"""The live parser without a run, over a tiny random encoder."""

from dataclasses import replace

import numpy as np
import pytest

from raf_core import Parser, RafError
from raf_core.config import Config, RidgeConfig
from raf_core.data.bank import Bank, build_bank
from raf_core.model.ridge.views import sentence_point, word_points
from raf_core.training.choice import choose_recipe
from tests.core.parsers import annotated, as_bytes, exact_match, fit, said


@pytest.fixture(scope="module")
def parser(train_rows, tiny_encoder):
    return fit(train_rows, encoder=tiny_encoder)


def test_it_learns_flat_and_nested_frames(parser, eval_rows):
    assert exact_match(parser, eval_rows) > 0.85


def test_it_needs_no_examples_but_a_scenario(parser):
    described = Bank(("[IN:A ]", "[IN:B ]"), {"IN:A": "ring the doctor", "IN:B": "rain forecast"})
    assert said(parser.refit([], described), "rain forecast today") == "[IN:B ]"
    with pytest.raises(RafError, match="nothing to learn from"):
        parser.refit([], Bank(()))


def test_a_held_out_prediction_does_not_know_its_own_row(parser, train_rows):
    (wrong,) = annotated("[IN:CALL will it rain in Oslo today maybe ]")
    rows = [*train_rows, wrong, replace(wrong, text=wrong.text.upper())]
    taught = parser.refit(rows, bank := build_bank(rows))
    assert taught.parse(f"{wrong.text}?").frame.label == "IN:CALL"
    (held_out,) = taught.predict([wrong], held_out=True)
    assert (held_out.frame.label, held_out.source) == ("IN:GET_WEATHER", "model")
    (without,) = parser.refit(train_rows, bank).predict([wrong], held_out=True)
    np.testing.assert_allclose(held_out.evidence.intent_probabilities, without.evidence.intent_probabilities, atol=0.02)


def test_held_out_outputs_are_those_of_a_fit_without_the_row(train_rows, tiny_encoder, monkeypatch):
    # Balancing counts the rows, so without it nothing else moves with a row.
    config = replace(Config().fitted, intent_balance=0, slot_balance=0)
    monkeypatch.setattr("raf_core.live.Config", lambda: Config(config))
    bank = replace(build_bank(train_rows), values={})
    whole = (parser := fit(train_rows, bank, encoder=tiny_encoder))._live.untuned()
    for row in train_rows[::24]:
        without = parser.refit([other for other in train_rows if other is not row], bank)._live.untuned()
        (utterance,), group = whole.ridge.normaliser.read([row.text]), whole.group(row.text)
        for name, view in (("sentences", sentence_point), ("words", word_points)):
            points = [view(utterance, config)]
            system, other = getattr(whole, name), getattr(without, name).fitted
            alike, expected = system.fitted.similarities(points), other.similarities(points) @ other.weights
            np.testing.assert_allclose(system.without(alike, [group]), expected, atol=1e-3)
            assert np.abs(alike @ system.fitted.weights - expected).max() > 2e-3


@pytest.mark.parametrize("recipe", ["quick", "tuned"])
def test_held_out_predictions_owe_nothing_to_a_run_that_saw_the_rows(parser, train_rows, run_of, recipe):
    rows, beside = train_rows[::6], fit(train_rows, run=run_of(recipe))
    assert as_bytes(beside, rows, held_out=True) == as_bytes(parser, rows, held_out=True)


def test_the_strongest_reason_is_the_row_that_decides_the_parse(parser, train_rows):
    rows = [*train_rows, replace(*annotated("[IN:CALL is it cold in the rain ]"), id="odd")]
    explanation = parser.refit(rows, build_bank(rows)).explain("is it cold in the rain ?", limit=3)
    assert (explanation.prediction.frame.label, explanation.best[0].id) == ("IN:CALL", "odd")
    assert explanation.runner_up == explanation.prediction.candidates[1]
    assert parser.parse(explanation.prediction.text, abstain=False).frame.label != "IN:CALL"


def test_a_saved_model_says_what_needs_the_train_rows(run_of):
    with pytest.raises(RafError, match="does not keep its train rows"):
        Parser.load(run_of("live")).explain("ring mum")


def test_past_its_limits_the_ridge_keeps_every_label_and_every_example_still_parses(
    train_rows, tiny_encoder, monkeypatch
):
    monkeypatch.setattr("raf_core.live.Config", lambda: Config(ridge=RidgeConfig(max_rows=30, max_words=150)))
    rows = [*train_rows, *annotated("[IN:GET_WEATHER ring [SL:LOCATION mum ] now ]", "[IN:RARE hush ]")]
    held = (parser := fit(rows, encoder=tiny_encoder))._live.untuned()
    assert len(held.rows) == 30
    assert 140 < len(held.words.fitted.points) <= 150
    assert {node.label for row in held.rows for node in row.gold.walk()} == set(parser.bank.labels)
    assert exact_match(parser, rows) == 1


def test_the_choice_of_recipe_follows_the_data():
    sizes = [(0, True), (500, False), (500, True), (100_000, True)]
    assert [choose_recipe(rows, has_slots=slots).recipe for rows, slots in sizes] == ["live", "live", "blend", "quick"]
    on_gpu = [choose_recipe(rows, has_slots=slots, has_gpu=lambda: True).recipe for rows, slots in sizes]
    assert on_gpu == ["live", "live", "blend", "tuned"]
