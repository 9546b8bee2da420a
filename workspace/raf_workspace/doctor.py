"""Checking this machine: its device, and whether each recipe trains and packages on it."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from raf_core.errors import Cancelled, RafError
from raf_core.formats.reading import read_paths
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.recipes import RECIPES
from raf_core.training.recipe import Recipe
from raf_workspace.data.edits import add_examples
from raf_workspace.demo import DEMO_DATA
from raf_workspace.jobs.queue import Job, scratch_folder
from raf_workspace.release.packaging import package
from raf_workspace.runs.records import TrainOptions
from raf_workspace.runs.training import train
from raf_workspace.storage.store import Store

_ROWS = {"train": 48, "eval": 16}


@dataclass(frozen=True)
class Trial:
    """A brief run of a recipe. ``agreement`` is the share of rows that its package parses alike.

    With ``error``, what did not get done is None.
    """

    recipe: str
    seconds: float
    device: str | None = None
    exact_match: float | None = None
    agreement: float | None = None
    error: str | None = None

    @property
    def passed(self) -> bool:
        return self.error is None


def try_recipes(
    encoder: str | None = None, on_progress: OnProgress = ignore_progress, scratch: Path | None = None
) -> list[Trial]:
    """Train and package each recipe on a few rows of the demo, in a workspace that is then deleted."""
    examples = read_paths([DEMO_DATA / "weather.jsonl"]).contents.examples
    with TemporaryDirectory(prefix="raf-doctor-", dir=scratch) as folder:
        store = Store.open(Path(folder, "workspace"))
        try:
            for split, wanted in _ROWS.items():
                rows = [row for row in examples if row.split == split and row.frame]
                add_examples(store, rows[:: max(len(rows) // wanted, 1)][:wanted])
            return [_try(store, recipe, encoder, on_progress) for recipe in RECIPES.values()]
        finally:
            store.close()


def run_job(store: Store, job: Job, on_progress: OnProgress) -> list[dict[str, Any]]:
    (scratch := scratch_folder(store, job.id)).mkdir(parents=True, exist_ok=True)
    return [asdict(trial) for trial in try_recipes(job.params["encoder"], on_progress, scratch)]


def _try(store: Store, recipe: Recipe, encoder: str | None, on_progress: OnProgress) -> Trial:
    def report(progress: Progress) -> None:
        on_progress(Progress(f"{recipe.name}: {progress.stage}", progress.done, progress.total))

    known = {item.name for item in fields(recipe.preset().settings)}
    brief = {"epochs": 4 if recipe.is_paper else 10, "tuning_epochs": 2, "checks": 1}
    brief = {name: value for name, value in brief.items() if name in known}
    trial, started = Trial(recipe.name, 0), time.monotonic()
    try:
        run = train(store, TrainOptions(recipe.name, recipe.default_preset(), encoder, settings=brief), report)
        trial = replace(trial, device=run.device, exact_match=run.exact_match)
        made = package(store, store.folder.with_name(recipe.name), run, on_progress=report)
        trial = replace(trial, agreement=made.agreement)
    except Cancelled:
        raise
    except Exception as error:  # Whatever a library raises on this machine is what the report is for.
        trial = replace(trial, error=str(error) if isinstance(error, RafError) else f"{type(error).__name__}: {error}")
    return replace(trial, seconds=time.monotonic() - started)
