"""A run's time, measured on a few of its own steps."""

from __future__ import annotations

import time
from dataclasses import replace
from random import Random

from raf_core.errors import ModelError
from raf_core.papers.training import Paper, batches, check, initial_model, make_plan
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.training.devices import best_device, device_name
from raf_core.training.hardware import release_memory
from raf_core.training.loop import explain_memory, fit
from raf_core.training.request import Estimate, TrainingRequest

_UNTIMED_STEPS, _TIMED_STEPS, _TIMED_ROWS = 3, 5, 64
_STAGE = "Timing a few steps"


def estimate_paper(paper: Paper, request: TrainingRequest, on_progress: OnProgress) -> Estimate:
    """Steps, parsing and indexing are timed on a sample, in one process; several GPUs are taken to share evenly."""
    try:
        return _estimate(paper, request, on_progress)
    finally:
        release_memory()


def _estimate(paper: Paper, request: TrainingRequest, on_progress: OnProgress) -> Estimate:
    if not request.train:
        raise ModelError("There are no annotated train examples to time. Import or add some.")
    on_progress(Progress("Loading the encoder"))
    began, plan, device = time.perf_counter(), make_plan(paper.recipe, request), best_device()
    settings, schedule, train = plan.settings, plan.schedule, plan.request.train
    sharing = max(request.processes, 1) if device.type == "cuda" else 1
    size, steps = -(-settings.batch_size // sharing), _UNTIMED_STEPS + _TIMED_STEPS
    rows = Random(0).sample(train, min(len(train), size * steps))
    bank = replace(request.bank, scenarios=tuple(sorted({example.gold.scenario for example in rows})))
    sample = replace(plan, request=replace(request, train=rows, bank=bank), settings=replace(settings, batch_size=size))
    stamps: list[float] = []

    def stamp(progress: Progress) -> None:
        stamps.append(time.perf_counter())
        on_progress(Progress(_STAGE, progress.done, progress.total))

    with explain_memory():
        model = initial_model(paper, plan)
        seconds, rounds = time.perf_counter() - began, 0
        for _, objective in paper.rounds(model, rows, bank, ignore_progress):
            fit(objective, batches(sample, rounds), None, replace(schedule, steps=steps, accumulation=1), stamp)
            each = (stamps[-1] - stamps[-1 - _TIMED_STEPS]) / _TIMED_STEPS
            seconds, rounds = seconds + each * settings.accumulation * schedule.steps, rounds + 1
        began = time.perf_counter()
        check(paper, model, bank, rows[:1])
        indexing = time.perf_counter() - began
        check(paper, model, bank, rows[:_TIMED_ROWS])
        per_row = max(time.perf_counter() - began - 2 * indexing, 0) / len(rows[:_TIMED_ROWS])
    checks, checked = rounds * settings.checks * bool(request.eval), len(plan.check_rows)
    shared = checks * checked + (rounds - 1) * len(train)
    limits = model.config.papers
    calibrating = min(checked, limits.calibration_rows) + min(len(train), limits.familiarity_rows)
    seconds += per_row * (shared / sharing + calibrating)
    seconds += indexing * len(request.bank.scenarios) / len(bank.scenarios) * (checks + rounds + 1)
    return Estimate(device_name(device), seconds, rounds * schedule.steps, plan.preset, plan.encoder)
