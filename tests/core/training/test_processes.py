"""Several processes, checkpoints and running out of memory."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import torch
from safetensors.torch import load_file

from raf_core.analysis.scoring import score
from raf_core.errors import Cancelled, ModelError
from raf_core.papers.retrieve_and_fill.objective import RetrieveAndFillObjective
from raf_core.progress import ignore_progress
from raf_core.recipes import train
from raf_core.training.loop import Schedule, fit
from tests.core.papers.folders import open_scorer, predict
from tests.core.recipes.tuning_data import make_request
from tests.core.training.forked_runs import CASES, KILLED_AT, resumable


@pytest.fixture(scope="module")
def forked(rows, tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forked")
    (folder / "rows.json").write_text(
        json.dumps([[row.text, row.gold.to_dict(), row.split, row.domain] for row in rows])
    )
    done = subprocess.run(
        [sys.executable, "-m", "tests.core.training.forked_runs", folder, tiny_encoder],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"RAF_DEVICE": "cpu"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.stdout.strip() == json.dumps([0, 0, 0, -signal.SIGKILL]), done.stderr
    return folder


@pytest.fixture(scope="module")
def uninterrupted(rows, tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("uninterrupted")
    train(resumable(rows, tiny_encoder, None), folder)
    return load_file(folder / "weights.safetensors")


@pytest.fixture
def steps_taken(monkeypatch):
    steps, forward = [], RetrieveAndFillObjective.forward
    monkeypatch.setattr(
        RetrieveAndFillObjective, "forward", lambda self, batch: steps.append(batch) or forward(self, batch)
    )
    return steps


def workers():
    """The training processes, without torchrun's own."""
    children = [child for child in psutil.Process().children(recursive=True) if child.status() != psutil.STATUS_ZOMBIE]
    return [
        child
        for child in children
        if child.cmdline()[-4:-3] == ["raf_core.training.launch"] and "-u" in child.cmdline()
    ]


@pytest.mark.parametrize("case", CASES)
def test_two_processes_have_the_first_gradients_of_one(forked, case):
    alone = load_file(forked / f"{case}-0-of-1.safetensors")
    assert sum(gradient.abs().max() > 1e-3 for gradient in alone.values()) > 30
    for rank in (0, 1):
        torch.testing.assert_close(load_file(forked / f"{case}-{rank}-of-2.safetensors"), alone, atol=2e-5, rtol=1e-3)


def test_a_killed_run_resumes_and_ends_on_the_same_weights(forked, uninterrupted, rows, tiny_encoder, steps_taken):
    train(resumable(rows, tiny_encoder, forked / "checkpoints"), forked / "resumed")
    assert len(steps_taken) == 6 - KILLED_AT[1]
    torch.testing.assert_close(load_file(forked / "resumed" / "weights.safetensors"), uninterrupted)
    assert not any((forked / "checkpoints").iterdir())


def cancel_at_step_two(request, folder):
    def cancel(progress):
        if progress.done == 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        train(request, folder, cancel)


def test_a_cancelled_run_resumes_with_its_whole_curve(uninterrupted, rows, tiny_encoder, tmp_path, steps_taken):
    request = resumable(rows, tiny_encoder, tmp_path / "checkpoints")
    cancel_at_step_two(replace(request, settings={**request.settings, "checkpoint_seconds": 1000}), tmp_path)
    points = []
    train(request, tmp_path, lambda progress: points.append(progress.metrics))
    assert len(steps_taken) == 12
    assert [point["epoch"] for point in points if point] == pytest.approx([step / 3 for step in range(1, 13)])
    torch.testing.assert_close(load_file(tmp_path / "weights.safetensors"), uninterrupted)


@pytest.mark.parametrize("change", ["a row", "a damaged file"])
def test_a_checkpoint_that_does_not_fit_is_not_used(rows, tiny_encoder, tmp_path, steps_taken, change):
    request = resumable(rows, tiny_encoder, tmp_path / "checkpoints")
    cancel_at_step_two(request, tmp_path)
    if change == "a row":
        request = replace(request, train=rows[1:])
    else:
        (path,) = tmp_path.glob("checkpoints/*/*.safetensors")
        path.write_bytes(path.read_bytes()[:1000])
    train(request, tmp_path)
    assert len(steps_taken) == 2 + 12


def test_processes_train_one_model(rows, tiny_encoder, tmp_path):
    points = []
    request = make_request(rows, tiny_encoder, held_out=rows, options={"processes": 2}, epochs=10)
    trained = train(request, tmp_path, lambda progress: points.append(progress.metrics))
    exact = score(rows, predict(open_scorer(tmp_path), rows)).exact_match
    assert exact > 0.8
    assert [point for point in points if point][-1]["eval_exact_match"] == pytest.approx(exact)
    assert trained.device.endswith("× 2")
    assert not workers()


def test_cancelling_or_losing_a_process_ends_them_all(rows, tiny_encoder, tmp_path):
    def cancel(progress):
        if workers():
            raise Cancelled

    def kill_one(progress):
        if len(running := workers()) == 2:
            running[1].kill()

    request = make_request(rows, tiny_encoder, options={"processes": 2})
    for interfere, error, message in ((cancel, Cancelled, "Cancelled"), (kill_one, ModelError, "killed by signal 9")):
        with pytest.raises(error, match=message):
            train(request, tmp_path, interfere)
        assert not workers()


def test_impossible_launches_are_refused(rows, tiny_encoder, tmp_path, monkeypatch):
    for count in (0, 10_000):
        with pytest.raises(ModelError, match="Choose from 1 to"):
            train(make_request(rows, tiny_encoder, options={"processes": count}), tmp_path)
    monkeypatch.setenv("NNODES", "2")
    monkeypatch.delenv("NODE_RANK", raising=False)
    with pytest.raises(ModelError, match="set NODE_RANK"):
        train(make_request(rows, tiny_encoder), tmp_path)


def test_running_out_of_memory_shrinks_the_batch_and_goes_on(rows, tiny_encoder, tmp_path, monkeypatch):
    forward, sizes, stages = RetrieveAndFillObjective.forward, [], set()

    def cramped(self, batch):
        if len(batch) > room:
            torch.empty(2**60, dtype=torch.uint8)
        sizes.append(len(batch))
        return forward(self, batch)

    monkeypatch.setattr(RetrieveAndFillObjective, "forward", cramped)
    request, room = make_request(rows, tiny_encoder, epochs=1), 3
    train(request, tmp_path, lambda progress: stages.add(progress.stage))
    assert (max(sizes), sum(sizes)) == (3, 2 * len(rows))
    assert "Training, round 1 of 2, in smaller batches to fit the memory" in stages
    room = 0
    with pytest.raises(ModelError, match=r"out of memory.*smaller encoder"):
        train(request, tmp_path)


def test_a_batch_in_pieces_has_the_gradients_of_the_whole():
    class Mean(torch.nn.Linear):
        def forward(self, batch):
            loss = super().forward(torch.tensor(batch)[:, None]).square().mean()
            if len(batch) > room and 3.0 in batch:  # Half-way through the step, with gradients already found.
                raise torch.OutOfMemoryError
            return loss

    gradients = []
    for room in (5, 2):  # noqa: B007
        torch.manual_seed(0)
        model = Mean(1, 1)
        model.weight.register_post_accumulate_grad_hook(lambda weight: gradients.append(weight.grad.item()))
        schedule = Schedule(1, 1, 0.1, accumulation=2, bf16=False)
        fit(model, lambda epoch: [[7.0, 9.0], [1.0, 2.0, 3.0, 4.0, 5.0]], None, schedule, ignore_progress)
    assert len(gradients) > 4
    assert gradients[-1] == pytest.approx(gradients[1])
