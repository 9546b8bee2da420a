"""Running the audit: all of it as a job, or just the checks that need no model."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from raf_core.audit import Report, run_audit
from raf_core.data.examples import Example
from raf_core.errors import ModelError
from raf_core.inference.predictions import Prediction
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.wording import plural
from raf_workspace.audit import evidence
from raf_workspace.audit.records import MODEL_KINDS, last_audit, save_audit, save_model_free
from raf_workspace.audit.review import open_report
from raf_workspace.data.examples import StoredExample, check_split, examples_at
from raf_workspace.errors import WorkspaceError
from raf_workspace.jobs.queue import Job, latest_job, scratch_folder, submit
from raf_workspace.jobs.running import run_here
from raf_workspace.runs.records import active_run
from raf_workspace.runs.scratch_models import quick_options
from raf_workspace.runs.training import training_request
from raf_workspace.storage.ledger import rows_at
from raf_workspace.storage.store import Store

FEWEST_TRAIN_ROWS = 20
_AT_ONCE = 20_000  # examples; more than this are checked by the worker


def audit(
    store: Store, *, split: str | None = None, encoder: str | None = None, on_progress: OnProgress = ignore_progress
) -> Report:
    """Audit in this process. The report leaves out what was dismissed; with ``split``, also what has no row in it."""
    if split is not None:
        check_split(split)
    run_here(store, "audit", {"encoder": encoder} if encoder else {}, on_progress)
    return open_report(store, split)


def queue_audit(store: Store, *, models: bool = True) -> Job:
    return submit(store, "audit", {} if models else {"models": False})


def keep_current(store: Store, examples: int) -> None:
    """Bring the checks that need no model up to date: here and now, or by a job if there are many examples."""
    last, job, revision = last_audit(store), latest_job(store, "audit"), store.revision()
    if examples <= _AT_ONCE:
        check_without_models(store)
    elif not (last and last.checked == revision) and (job is None or (not job.active and job.revision != revision)):
        queue_audit(store, models=False)


def check_without_models(store: Store, on_progress: OnProgress = ignore_progress) -> None:
    """Run the checks that need no model, unless they have seen today's data."""
    revision, last = store.revision(), last_audit(store)
    if last is None or last.checked != revision:
        examples, scenarios = _snapshot(store, revision)
        save_model_free(store, run_audit(examples, scenarios=scenarios, on_progress=on_progress), revision)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    if not job.params.get("models", True):
        check_without_models(store, on_progress)
        return {}
    began, revision, run = time.monotonic(), store.revision(), active_run(store)
    on_progress(Progress("Reading the examples"))
    examples, scenarios = _snapshot(store, revision)
    if not examples and not scenarios:
        raise WorkspaceError("There are no annotated examples to audit. Import or add some first.")
    predictions: dict[str | None, Prediction] = {}
    method, trouble = "No model was trained.", None
    if sum(example.split == "train" for example in examples) < FEWEST_TRAIN_ROWS:
        trouble = (
            "skipped",
            f"It needs at least {FEWEST_TRAIN_ROWS} annotated train examples. Add more, then audit again.",
        )
    else:
        try:
            predictions, method = _predict(store, examples, revision, job, on_progress)
        except ModelError as error:
            trouble = "failed", str(error)
    aligned = [predictions.get(example.id) for example in examples]
    report = run_audit(examples, aligned, scenarios=scenarios, on_progress=on_progress)
    if trouble:
        report = _marked(report, *trouble)
    save_audit(store, report, revision, method, run.id if run else None, time.monotonic() - began)
    return {"findings": len(report.findings), "complete": report.is_complete}


def _snapshot(store: Store, revision: int) -> tuple[list[StoredExample], list[str]]:
    with store.read() as db:
        scenarios = sorted({row["scenario"] for row in rows_at(db, "scenario", revision)})
    return [example for example in examples_at(store, revision) if example.frame], scenarios


def _predict(
    store: Store, examples: Sequence[Example], revision: int, job: Job, on_progress: OnProgress
) -> tuple[dict[str | None, Prediction], str]:
    """A prediction for each example by id, and a sentence on where they came from."""
    request = training_request(store, quick_options(store, job.params.get("encoder")), revision)
    run = active_run(store)
    predictions = evidence.out_of_fold(store, request, on_progress)
    parts = [f"{plural(len(predictions), 'train row')} out of fold"]
    held_out = [example for example in examples if example.split != "train"]
    if run and held_out and (judged := evidence.by_run(store, run, request, held_out, on_progress)):
        predictions |= judged
        parts.append(f"{plural(len(judged), 'held-out row')} by {run.title}")
    if rest := [example for example in held_out if example.id not in predictions]:
        predictions |= evidence.by_stand_in(store, request, rest, scratch_folder(store, job.id), on_progress)
        parts.append(f"{plural(len(rest), 'held-out row')} by a quick model trained for the audit")
    *others, last = parts
    return predictions, f"Judged {', '.join(others)}{' and ' if others else ''}{last}."


def _marked(report: Report, status: Any, note: str) -> Report:
    checks = (
        replace(check, status=status, note=note) if check.kind in MODEL_KINDS else check for check in report.checks
    )
    return Report(report.findings, tuple(checks))
