"""A parser for one utterance at a time, on ONNX Runtime where the run allows it.

That starts without importing torch, and answers faster. Only ``quick`` can take today's scenarios and descriptions
there, so the other recipes stay in torch, as does a run whose ONNX copy the worker has not made yet.
"""

from __future__ import annotations

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from raf_core.errors import RafError
from raf_core.parser import Parser
from raf_core.progress import OnProgress, Progress
from raf_core.recipes.packaging import write_package
from raf_workspace.jobs.queue import Job, list_jobs, scratch_folder, submit
from raf_workspace.runs.parsing import open_parser, run_engine
from raf_workspace.runs.records import Run, get_run
from raf_workspace.storage.store import Store


def fastest_parser(store: Store) -> Parser:
    """The active run's weights with today's scenarios and descriptions."""
    run = get_run(store)
    if _copy(store, run).is_dir():
        try:
            return open_parser(store, folder=_copy(store, run))
        except RafError:
            # If the fault is not the copy's, torch will meet it too, and say so.
            shutil.rmtree(_copy(store, run), ignore_errors=True)
    with suppress(RafError):
        queue_copy(store, run)
    return open_parser(store)


def queue_copy(store: Store, run: Run) -> None:
    """Have the worker make the run's ONNX copy, unless it has tried and failed."""
    params = {"run": run.id}
    failed = any(job.params == params and job.state == "failed" for job in list_jobs(store, "playground"))
    if run.active and run.options.recipe == "quick" and not failed and not _copy(store, run).is_dir():
        submit(store, "playground", params)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    on_progress(Progress("Exporting"))
    run, draft = get_run(store, job.params["run"]), scratch_folder(store, job.id) / "model"
    write_package(run.folder, run_engine(store, run), draft)
    copy = _copy(store, run)
    shutil.rmtree(copy.parent, ignore_errors=True)  # A copy holds the encoder, so only the newest is kept.
    copy.parent.mkdir(parents=True, exist_ok=True)
    draft.rename(copy)
    return {"run": run.id}


def _copy(store: Store, run: Run) -> Path:
    return store.derived / "playground" / run.folder.name
