"""Training and parsing by the ``tuned`` recipe, over a tiny random encoder."""

import shutil
from dataclasses import replace

import pytest
from safetensors.numpy import load_file

from raf_core import Parser, RafError
from raf_core.analysis.scoring import score
from raf_core.data.bank import Bank, build_bank
from raf_core.errors import Cancelled
from raf_core.pipeline.scorer import predict
from raf_core.recipes.packaging import write_package
from raf_core.recipes import load_engine, train
from raf_core.training.request import TrainingRequest

# The head alone is left half trained, so that only tuning can reach a high score.
FAST = {"epochs": 1, "size": 48, "learning_rate": 0.03, "tuning_epochs": 20, "encoder_learning_rate": 0.003}
QUERY = "encoder.layer.0.attention.self.query.weight"


@pytest.fixture(scope="module")
def request_of(tiny_encoder, small_examples):
    def make(settings=None, **changes):
        rows, held = ([row for row in small_examples if row.split == split] for split in ("train", "eval"))
        settings = FAST | (settings or {})
        request = TrainingRequest(rows, held, build_bank(rows), "tuned", encoder=str(tiny_encoder), settings=settings)
        return replace(request, **changes)

    return make


@pytest.fixture(scope="module")
def model(request_of, tiny_encoder, tmp_path_factory):
    """A run whose encoder is gone since."""
    folder = tmp_path_factory.mktemp("tuned")
    encoder = shutil.copytree(tiny_encoder, folder / "encoder")
    trained = train(request_of(encoder=str(encoder)), folder / "model")
    shutil.rmtree(encoder)
    return folder / "model", trained


def is_changed(folder, encoder):
    before, after = load_file(encoder / "model.safetensors"), load_file(folder / "encoder.safetensors")
    return bool((before[QUERY] != after[f"model.{QUERY}"]).any())


def test_it_tunes_the_encoder_and_keeps_it(model, small_examples, tiny_encoder):
    folder, trained = model
    loaded = predict(load_engine(folder), small_examples)
    assert score(small_examples, loaded).exact_match > 0.9
    assert trained.settings["tuned_exact_match"] > trained.settings["frozen_exact_match"]
    assert is_changed(folder, tiny_encoder)
    assert [each.frame for each in loaded] == [each.frame for each in predict(trained.engine, small_examples)]


def test_tuning_that_harms_eval_rows_is_undone(request_of, small_examples, tiny_encoder, tmp_path):
    harmful = {"epochs": 20, "learning_rate": 0.01, "tuning_epochs": 1, "encoder_learning_rate": 1}
    trained = train(request_of(harmful), tmp_path)
    assert trained.settings["tuned_exact_match"] < trained.settings["frozen_exact_match"]
    assert not is_changed(tmp_path, tiny_encoder)
    assert score(small_examples, predict(load_engine(tmp_path), small_examples)).exact_match > 0.95


def test_its_package_parses_alike_and_takes_a_new_label(model, small_examples, tmp_path):
    folder, trained = model
    bank = Bank((*trained.engine.bank.scenarios, "[IN:X ]"), {"IN:X": "buy kiwis"})
    write_package(folder, engine := trained.engine.with_bank(bank), tmp_path)
    texts = [*(row.text for row in small_examples[:30]), "buy kiwis", "ring mum and dad " * 100]
    run, package = (each.parse_many(texts, abstain=False) for each in (Parser(engine), Parser.load(tmp_path)))
    assert [each.frame for each in package] == [each.frame for each in run]
    assert package[-2].scenario == "[IN:X ]"


def test_it_starts_from_a_frozen_or_a_tuned_run_but_quick_does_not(request_of, model, small_examples, tmp_path):
    frozen = replace(request_of(), recipe="quick", settings={"epochs": 20, "size": 48, "learning_rate": 0.01})
    train(frozen, tmp_path / "frozen")
    brief = {"epochs": 0.1, "tuning_epochs": 0.1, "learning_rate": 1e-4, "encoder_learning_rate": 1e-5}
    for parent in (tmp_path / "frozen", model[0]):
        engine = train(request_of(brief, parent=parent, encoder=None), tmp_path / f"from {parent.name}").engine
        assert score(small_examples, predict(engine, small_examples)).exact_match > 0.9
    with pytest.raises(RafError, match="cannot start from a tuned run"):
        train(replace(frozen, parent=model[0], encoder=None), tmp_path / "refused")


def test_a_cancelled_run_resumes_to_the_same_weights(request_of, tmp_path):
    request, steps = request_of({"tuning_epochs": 3}, checkpoints=tmp_path / "checkpoints"), []

    def cancel(progress):
        if progress.stage == "Training the encoder" and progress.done == 4:
            raise Cancelled

    with pytest.raises(Cancelled):
        train(request, tmp_path / "resumed", cancel)
    train(request, tmp_path / "resumed", lambda progress: progress.metrics or steps.append(progress))
    assert not any((tmp_path / "checkpoints").iterdir())
    assert all(each.done > 4 for each in steps if each.stage == "Training the encoder")
    train(request, tmp_path / "whole")
    for name in ("encoder.safetensors", "weights.safetensors"):
        assert (tmp_path / "resumed" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_a_damaged_encoder_is_reported(model, tmp_path):
    (shutil.copytree(model[0], tmp_path / "copy") / "encoder.safetensors").write_bytes(b"cut")
    with pytest.raises(RafError, match="damaged"):
        Parser.load(tmp_path / "copy")
