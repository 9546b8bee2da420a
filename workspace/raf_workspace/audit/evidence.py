"""A prediction for every example, each from a model that was not trained on it.

The costly ones are kept, under a digest of everything that decides them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from raf_core.analysis.scoring import text_key
from raf_core.data.examples import Example, identity
from raf_core.data.frames import Frame
from raf_core.inference.engine import predict
from raf_core.inference.predictions import Prediction
from raf_core.progress import OnProgress, Progress
from raf_core.training.request import TrainingRequest
from raf_workspace.audit.kept import read_predictions, write_predictions
from raf_workspace.runs.parsing import run_engine
from raf_workspace.runs.records import Run
from raf_workspace.runs.scratch_models import request_digest, train_and_predict, within
from raf_workspace.runs.training import training_request
from raf_workspace.storage.derived import digest, read_derived, write_derived
from raf_workspace.storage.store import Store

FOLDS = 3


def out_of_fold(store: Store, request: TrainingRequest, on_progress: OnProgress) -> dict[str | None, Prediction]:
    """Predictions for the request's train rows, by id."""
    from raf_core.recipes.quick.folds import cross_validate  # It imports torch, which pages do without.

    content = digest(request_digest(replace(request, eval=())), FOLDS)  # The folds never read eval rows.
    predictions = _kept(_folder(store) / "folds.npz", content, lambda: cross_validate(request, FOLDS, on_progress))
    frames = {each.text: [each.frame and each.frame.to_dict(), float(each.confidence)] for each in predictions}
    write_derived(_frames_path(store), frames)
    return {row.id: prediction for row, prediction in zip(request.train, predictions, strict=True)}


def out_of_fold_frames(store: Store) -> dict[str, tuple[Frame | None, float]]:
    """The last audit's frame and confidence for each train text; empty before the first."""
    frames, _ = read_derived(_frames_path(store)) or ({}, {})
    return {text: (frame and Frame.from_dict(frame), confidence) for text, (frame, confidence) in frames.items()}


def out_of_fold_stamp(store: Store) -> int:
    """Changes whenever ``out_of_fold_frames`` may have; 0 before the first audit."""
    return _frames_path(store).stat().st_mtime_ns if _frames_path(store).exists() else 0


def by_run(
    store: Store, run: Run, request: TrainingRequest, rows: Sequence[Example], on_progress: OnProgress
) -> dict[str | None, Prediction]:
    """The run's predictions, by id, for those of these eval and test rows that it is a fair judge of.

    It is not one for a domain that it never saw, nor for a row that was held out only after it was trained.
    """
    seen = training_request(store, run.options, run.revision).train
    domains = {row.domain for row in seen} | {row.domain for row in rows} - {row.domain for row in request.train}
    memorised = {text_key(row.text) for row in seen} - {text_key(row.text) for row in request.train}
    fair = [row for row in rows if row.domain in domains and text_key(row.text) not in memorised]
    if not fair:
        return {}

    def parse() -> list[Prediction]:
        on_progress(Progress("Loading the run"))
        return predict(run_engine(store, run), fair, evidence=True, on_progress=within("Held-out rows", on_progress))

    content = digest(run.folder.name, list(map(identity, fair)))
    return {row.id: each for row, each in zip(fair, _kept(_folder(store) / "run.npz", content, parse), strict=True)}


def by_stand_in(
    store: Store, request: TrainingRequest, rows: Sequence[Example], scratch: Path, on_progress: OnProgress
) -> dict[str | None, Prediction]:
    """Predictions, by id, from a quick model of all the train rows that is made for the purpose."""
    content, report = digest(request_digest(request), list(map(identity, rows))), within("Held-out rows", on_progress)
    path = _folder(store) / "stand-in.npz"
    predictions = _kept(path, content, lambda: train_and_predict(request, rows, scratch, report, evidence=True))
    return {row.id: prediction for row, prediction in zip(rows, predictions, strict=True)}


def _folder(store: Store) -> Path:
    return store.derived / "audit"


def _frames_path(store: Store) -> Path:
    return _folder(store) / "frames.npz"


def _kept(path: Path, content: str, make: Callable[[], list[Prediction]]) -> list[Prediction]:
    if (predictions := read_predictions(path, content)) is None:
        write_predictions(path, content, predictions := make())
    return predictions
