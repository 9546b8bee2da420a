"""Training and parsing by the ``tuned`` recipe, over a tiny random encoder."""

import shutil

import pytest
from safetensors.numpy import load_file

from raf_core import Parser, RafError
from raf_core.errors import Cancelled
from raf_core.pipeline.model_folder import read_manifest
from raf_core.recipes import train
from tests.core.parsers import as_bytes, exact_match, fit

QUERY = "encoder.layer.0.attention.self.query.weight"
BRIEF = {"epochs": 0.1, "tuning_epochs": 0.1, "learning_rate": 1e-4, "encoder_learning_rate": 1e-5}


def is_changed(folder, encoder):
    before, after = load_file(encoder / "model.safetensors"), load_file(folder / "encoder.safetensors")
    return bool((before[QUERY] != after[f"model.{QUERY}"]).any())


def test_it_tunes_the_encoder_and_keeps_it(run_of, eval_rows, tiny_encoder):
    settings = read_manifest(run_of("tuned")).details["settings"]
    assert exact_match(Parser.load(run_of("tuned")), eval_rows) > 0.85
    assert settings["tuned_exact_match"] > settings["frozen_exact_match"]
    assert is_changed(run_of("tuned"), tiny_encoder)


def test_a_run_does_without_the_encoder_that_it_came_from(run_of, train_rows, tiny_encoder, tmp_path):
    manifest = shutil.copytree(run_of("tuned"), run := tmp_path / "run") / "parser.json"
    manifest.write_text(manifest.read_text().replace(str(tiny_encoder), str(tmp_path / "gone")))
    assert read_manifest(run).encoder.endswith("gone")
    texts = ["ring Oslo and mum", "drive to Lima now"]
    expected = as_bytes(Parser.load(run_of("tuned")), texts)
    assert as_bytes(Parser.load(run), texts) == as_bytes(fit(train_rows, run=run), texts) == expected


def test_tuning_that_harms_eval_rows_is_undone(request_of, eval_rows, tiny_encoder, tmp_path):
    harmful = {"epochs": 20, "learning_rate": 0.01, "tuning_epochs": 1, "encoder_learning_rate": 1}
    trained = train(request_of("tuned", settings=harmful), tmp_path)
    assert trained.settings["tuned_exact_match"] < trained.settings["frozen_exact_match"]
    assert not is_changed(tmp_path, tiny_encoder)
    assert exact_match(Parser.load(tmp_path), eval_rows) > 0.85


@pytest.mark.parametrize("parent", ["quick", "tuned"])
def test_it_starts_from_a_frozen_or_a_tuned_run(request_of, run_of, eval_rows, parent, tmp_path):
    train(request_of("tuned", settings=BRIEF, parent=run_of(parent), encoder=None), tmp_path)
    assert exact_match(Parser.load(tmp_path), eval_rows) > 0.85


def test_quick_does_not_start_from_a_tuned_run(request_of, run_of, tmp_path):
    with pytest.raises(RafError, match="cannot start from a tuned run"):
        train(request_of("quick", parent=run_of("tuned"), encoder=None), tmp_path)


def test_a_cancelled_run_resumes_to_the_same_weights(request_of, tmp_path):
    request, steps = request_of("tuned", settings={"tuning_epochs": 3}, checkpoints=tmp_path / "checkpoints"), []

    def cancel(progress):
        if progress.stage == "Training the encoder" and progress.done == 4:
            raise Cancelled

    with pytest.raises(Cancelled):
        train(request, tmp_path / "resumed", cancel)
    train(request, tmp_path / "resumed", lambda progress: progress.metrics or steps.append(progress))
    assert not any((tmp_path / "checkpoints").iterdir())
    assert all(each.done > 4 for each in steps if each.stage == "Training the encoder")
    train(request, tmp_path / "whole")
    for name in ("encoder.safetensors", "head.safetensors"):
        assert (tmp_path / "resumed" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_a_damaged_encoder_is_reported(run_of, tmp_path):
    (shutil.copytree(run_of("tuned"), tmp_path / "copy") / "encoder.safetensors").write_bytes(b"cut")
    with pytest.raises(RafError, match="damaged"):
        Parser.load(tmp_path / "copy")
