"""An utterance has one parse, to the last digit: whatever its batch, the rows' order, past edits, or the folder."""

import random
import shutil
from dataclasses import replace

import pytest

from raf_core import Parser
from raf_core.config import Config, FamiliarityConfig, HeadConfig, RidgeConfig
from raf_core.data.bank import build_bank
from raf_core.data.frames import Frame
from raf_core.data.slots import SlotSpec
from raf_core.pipeline.predictions import Prediction
from tests.core.parsers import SETTINGS, annotated, as_bytes, assert_one_parse, exact_match, fit

TEXTS = [
    "book a taxi to Rome",
    "hey will it rian in Oslo, thanks",
    "ring mum and dad and then drive to Lima",
    "DRIVE TO THE HOUSE OF MY BOSS",
    "is it not cold",
    "Perth",
    "zzz 明天 🌧",
    "ring mum and dad " * 40,
]
SMALL = Config(
    ridge=RidgeConfig(
        max_rows=40,
        max_sentences=35,
        max_words=200,
        values_per_slot=2,
        sketches_per_slot=1,
        few_rows=2,
        enough_rows=12,
        calibration_rows=10,
    ),
    head=HeadConfig(unseen_rows=4, corrections=2),
    familiarity=FamiliarityConfig(references=20),
)
"""Limits that ``small_examples`` is past."""


def bank_of(rows):
    """With a scenario that has no examples, a phrasing and a list."""
    return build_bank(
        rows,
        ["[IN:BOOK_TAXI [SL:DESTINATION ] ]"],
        {"IN:BOOK_TAXI": "book a taxi"},
        slots={"SL:LOCATION": SlotSpec(phrases={city: city for city in ("Bonn", "Graz", "Oslo", "Bern")})},
        phrasings=[("IN:GET_WEATHER", "(snow|hail) in {LOCATION}")],
    )


def relabelled(rows, count, seed):
    """The rows with that many given another of their intents, and no slots."""
    chance, labels = random.Random(seed), sorted({row.gold.label for row in rows})
    chosen = chance.sample(range(len(rows)), count)
    return [
        replace(row, frame=Frame(labels[labels.index(row.gold.label) - 1])) if at in chosen else row
        for at, row in enumerate(rows)
    ]


@pytest.mark.parametrize("is_past_limits", [False, True], ids=["within the limits", "past the limits"])
@pytest.mark.parametrize("recipe", SETTINGS)
def test_each_preset(recipe, is_past_limits, run_of, train_rows, eval_rows, tiny_encoder, tmp_path, monkeypatch):
    run = None if recipe == "live" else shutil.copytree(run_of(recipe), tmp_path / "run")
    if is_past_limits and run:
        SMALL.write(run)
    elif is_past_limits:
        monkeypatch.setattr("raf_core.live.Config", lambda: SMALL)
    # Some rows are new to the run, and two have the same text.
    rows = [*relabelled(train_rows, 6, seed=0), *annotated("[IN:CALL ring back ]", "[IN:GET_WEATHER ring back ]")]
    parser = fit(rows, bank_of(rows), encoder=tiny_encoder, run=run)
    assert parser.recipe == recipe
    assert parser.parse(TEXTS[0], abstain=False).frame.label == "IN:BOOK_TAXI"

    texts = [*TEXTS, *(row.text for row in eval_rows), *(f"{row.text}?" for row in rows[::4]), rows[0].text]
    assert_one_parse(parser, relabelled(rows, 10, seed=1)[3:], texts, tmp_path, run=run)


@pytest.mark.parametrize("recipe", SETTINGS)
def test_a_run_its_package_and_the_live_parser_of_its_rows_agree(recipe, run_of, train_rows, eval_rows, tmp_path):
    texts, run = [*TEXTS, *(row.text for row in eval_rows), train_rows[0].text], Parser.load(run_of(recipe))
    run.package(tmp_path)
    expected = as_bytes(run, texts)
    assert as_bytes(Parser.load(tmp_path), texts) == expected
    assert as_bytes(fit(train_rows, run=run_of(recipe)), texts) == expected


@pytest.mark.parametrize("recipe", ["blend", "tuned"])
def test_an_int8_package_is_as_accurate_and_does_not_depend_on_the_batch(recipe, run_of, eval_rows, tmp_path):
    (run := Parser.load(run_of(recipe))).package(tmp_path, int8=True)
    package, texts = Parser.load(tmp_path), [row.text for row in eval_rows]
    assert exact_match(package, eval_rows) >= exact_match(run, eval_rows) - 0.06
    assert as_bytes(package, texts) == [as_bytes(package, [text])[0] for text in texts] != as_bytes(run, texts)


def test_a_stored_prediction_gives_the_same_parse(train_rows, tiny_encoder):
    parser = fit(train_rows, bank_of(train_rows), encoder=tiny_encoder)
    stored = [Prediction.from_bytes(each) for each in as_bytes(parser, TEXTS)]
    assert any(each.requests for each in stored)
    assert [parser.answer(each) for each in stored] == parser.parse_many(TEXTS)
    held_out = as_bytes(parser, train_rows[:5], held_out=True)
    assert [Prediction.from_bytes(each).to_bytes() for each in held_out] == held_out
