"""The live learner, over a tiny random encoder."""

from dataclasses import replace

import numpy as np
import pytest

from raf_core import Parser, RafError
from raf_core.analysis.scoring import score
from raf_core.data.bank import build_bank
from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated
from raf_core.pipeline.scorer import predict
from raf_core.encoder.graphs import onnx_encoder
from raf_core.training.choice import choose_recipe
from raf_core.recipes.live import budget, learner
from raf_core.model.scorer import learn
from raf_core.recipes.packaging import write_package
from raf_core.recipes import load_engine, train
from raf_core.training.request import TrainingRequest
from raf_workspace.storage.rows import StoredExample


@pytest.fixture(scope="module")
def encoder(tiny_encoder):
    return onnx_encoder(str(tiny_encoder))


@pytest.fixture(scope="module")
def splits(small_examples):
    rows = [replace(row, id=str(number)) for number, row in enumerate(small_examples)]
    return [[row for row in rows if row.split == split] for split in ("train", "eval")]


@pytest.fixture(scope="module")
def engine(splits, encoder):
    return learn(splits[0], build_bank(splits[0]), encoder)


def test_it_learns_flat_and_nested_frames(engine, splits):
    assert score(splits[1], predict(engine, splits[1])).exact_match > 0.85


def test_a_held_out_prediction_does_not_know_its_own_row(splits, encoder):
    wrong = make_example(*read_annotated("[IN:CALL will it rain in Oslo today maybe ]"))
    rows = [*splits[0], wrong, replace(wrong, text=wrong.text.upper())]
    engine = learn(rows, build_bank(rows), encoder)
    assert engine.predict([wrong.text])[0].frame.label == "IN:CALL"
    (held_out,) = engine.held_out([wrong])
    assert held_out.frame.label == "IN:GET_WEATHER"
    without = learn(splits[0], engine.bank, encoder).predict([wrong.text], evidence=True)[0]
    np.testing.assert_allclose(held_out.evidence.intent_probabilities, without.evidence.intent_probabilities, atol=0.02)


def test_the_strongest_reason_is_the_row_that_decides_the_parse(engine, splits, encoder):
    odd = replace(make_example(*read_annotated("[IN:CALL is it cold in the rain ]")), id="odd")
    with_it = learn([*splits[0], odd], build_bank([*splits[0], odd]), encoder, engine)
    explanation = with_it.explain("is it cold in the rain ?", limit=3)
    assert (explanation.prediction.frame.label, explanation.best[0].id) == ("IN:CALL", "odd")
    assert explanation.runner_up == explanation.prediction.candidates[1]
    assert engine.predict([explanation.prediction.text])[0].frame.label != "IN:CALL"


def test_past_the_budget_it_keeps_every_label_and_the_latest_edit(splits, encoder, monkeypatch):
    monkeypatch.setattr(budget, "MAX_ROWS", 30)
    monkeypatch.setattr(learner, "MAX_WORDS", 150)
    edit = StoredExample(*read_annotated("[IN:GET_WEATHER ring [SL:LOCATION mum ] now ]"), version=9)
    rows = [*splits[0], edit]
    engine = learn(rows, build_bank(rows), encoder)
    assert len(engine.fit.rows) == 30
    assert len(engine.model.words.points) <= 150
    assert {node.label for row in engine.fit.rows for node in row.gold.walk()} == set(engine.bank.labels)
    assert score([edit], predict(engine, [edit])).exact_match == 1


@pytest.mark.parametrize("recipe", ["live", "blend"])
def test_a_run_and_its_package_parse_as_the_model_did(recipe, splits, tiny_encoder, tmp_path):
    settings = {"epochs": 10, "size": 32} if recipe == "blend" else {}
    request = TrainingRequest(*splits, build_bank(splits[0]), recipe, encoder=str(tiny_encoder), settings=settings)
    trained, texts = train(request, tmp_path / "run").engine, [row.text for row in splits[1]]
    write_package(tmp_path / "run", load_engine(tmp_path / "run"), tmp_path / "package")
    expected = predict(trained, texts)
    for name in ("run", "package"):
        parses = Parser.load(tmp_path / name).parse_many(texts, abstain=False)
        assert [parse.frame for parse in parses] == [each.frame for each in expected]
        assert [parse.confidence for parse in parses] == pytest.approx([each.confidence for each in expected], abs=0.01)
    assert not any(splits[0][0].text.encode() in path.read_bytes() for path in (tmp_path / "package").iterdir())

    grown = build_bank(splits[0], ["[IN:HALT ]"], {"IN:HALT": "doctor forecast house"})
    assert load_engine(tmp_path / "run").with_bank(grown).predict(["doctor forecast house"])[0].frame.label == "IN:HALT"
    (tmp_path / "run" / "live.safetensors").write_bytes(b"cut short")
    with pytest.raises(RafError, match="damaged"):
        Parser.load(tmp_path / "run")


def test_the_choice_of_recipe_follows_the_data():
    sizes = [(0, True), (500, False), (500, True), (100_000, True)]
    assert [choose_recipe(rows, has_slots=slots).recipe for rows, slots in sizes] == ["live", "live", "blend", "quick"]
    on_gpu = [choose_recipe(rows, has_slots=slots, has_gpu=lambda: True).recipe for rows, slots in sizes]
    assert on_gpu == ["live", "live", "blend", "tuned"]
