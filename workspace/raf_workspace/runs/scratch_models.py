"""Quick models that the audit and the growth view train for themselves. They never become runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from raf_core.data.examples import Example, identity
from raf_core.inference.engine import predict
from raf_core.inference.predictions import Prediction
from raf_core.progress import OnProgress
from raf_core.recipes.registry import train
from raf_core.training.request import TrainingRequest
from raf_workspace.runs.records import TrainOptions, list_runs
from raf_workspace.storage.derived import digest
from raf_workspace.storage.store import Store


def quick_options(store: Store, encoder: str | None = None) -> TrainOptions:
    """The quick recipe, cold, with the encoder and settings of the active quick run, else of the newest one."""
    runs = [run for run in list_runs(store) if run.options.recipe == "quick"]
    model = max(runs, key=lambda run: (run.active, run.created), default=None)
    if model is None:
        return TrainOptions(encoder=encoder)
    return TrainOptions(encoder=encoder or model.encoder, settings=model.options.settings)


def request_digest(request: TrainingRequest) -> str:
    """The same for two requests only if they train the same model."""
    rows = [[(identity(row), row.count) for row in part] for part in (request.train, request.eval)]
    return digest(rows, request.bank.to_dict(), request.encoder, request.seed, dict(request.settings))


def train_and_predict(
    request: TrainingRequest, rows: Sequence[Example], scratch: Path, on_progress: OnProgress, *, evidence: bool = False
) -> list[Prediction]:
    """``scratch`` is the job's folder, which is removed even if its process is killed."""
    scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=scratch) as folder:
        engine = train(request, Path(folder) / "model", on_progress).engine
        return predict(engine, rows, evidence=evidence, on_progress=on_progress)


def within(step: str, on_progress: OnProgress) -> OnProgress:
    """Report a part of a longer job under the part's name, without its curves."""
    return lambda progress: on_progress(replace(progress, stage=f"{step}: {progress.stage.lower()}", metrics={}))
