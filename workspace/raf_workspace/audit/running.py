"""Running the audit: all of it as a job, or just the checks that need no parser."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Any

from raf_core.audit.findings import Report, chance_of
from raf_core.audit.report import run_audit
from raf_core.audit.signals import Origin
from raf_core.audit.stopping import WORTH_KEEPING
from raf_core.data.examples import unlabelled
from raf_core.encoder.hub import encoder_name
from raf_core.errors import ModelError
from raf_core.pipeline.predictions import Prediction
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.wording import plural
from raf_workspace.audit.decisions import list_decisions
from raf_workspace.audit.records import MODEL_KINDS, last_audit, save_audit, save_model_free
from raf_workspace.audit.review import in_split, open_report
from raf_workspace.data.bank import read_bank
from raf_workspace.data.examples import StoredExample, check_split, examples_at
from raf_workspace.errors import WorkspaceError
from raf_workspace.evaluation.refreshing import learning_slope
from raf_workspace.jobs.queue import Job
from raf_workspace.jobs.running import run_here
from raf_workspace.live.parser import NothingToParse, fit_parser, live_inputs, live_predictor
from raf_workspace.storage.ledger import rows_at
from raf_workspace.storage.store import Store


def audit(
    store: Store,
    *,
    split: str | None = None,
    encoder: str | None = None,
    at_least: int | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Report:
    """Audit in this process. The report leaves out what was dismissed; with ``split``, also what has no row in it.

    With ``at_least``, unlikely findings make up that number, as far as there are rows to doubt.
    """
    if split is not None:
        check_split(split)
    params = {"encoder": encoder, "at_least": at_least, "split": split}
    run_here(store, "audit", {name: value for name, value in params.items() if value}, on_progress)
    return open_report(store, split)


def check_without_models(store: Store, on_progress: OnProgress = ignore_progress) -> None:
    """Run the checks that need no parser, unless they have seen today's data."""
    revision, last = store.revision(), last_audit(store)
    if last is None or not last.has_checked(revision):
        examples, scenarios = _snapshot(store, revision)
        report = run_audit(examples, scenarios=scenarios, bank=read_bank(store), on_progress=on_progress)
        save_model_free(store, report, revision)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    began, revision = time.monotonic(), store.revision()
    on_progress(Progress("Reading the examples"))
    examples, scenarios = _snapshot(store, revision)
    bank = read_bank(store)
    if not examples and not scenarios and not bank.phrasings and "when_idle" not in job.params:
        raise WorkspaceError("There are no annotated examples to audit. Import or add some first.")
    if "when_idle" in job.params and last_audit(store) is None:  # A page can show these while the parser works.
        check_without_models(store, on_progress)
    predictions: list[Prediction] | None = None
    method, trouble = "The live parser could not be used.", None
    try:
        predictions = _held_out(store, examples, job.params.get("encoder"), on_progress)
        method = f"The live parser judged {plural(len(examples), 'example')}, each with its text left out of training."
    except (ModelError, NothingToParse) as error:
        trouble = "failed" if isinstance(error, ModelError) else "skipped", str(error)
    report = run_audit(
        examples,
        predictions,
        scenarios=scenarios,
        bank=bank,
        origins={row.id: Origin(row.origin, row.draft_confidence) for row in examples if row.origin},
        slope=learning_slope(store),
        unlikely="at_least" in job.params,
        on_progress=on_progress,
    )
    if "at_least" in job.params:
        report = _made_up(store, report, job.params["at_least"], job.params.get("split"))
    if trouble:
        report = _marked(report, *trouble)
    save_audit(store, report, revision, method, time.monotonic() - began)
    return {"findings": len(report.findings), "complete": report.is_complete}


def _held_out(
    store: Store, examples: list[StoredExample], encoder: str | None, on_progress: OnProgress
) -> list[Prediction]:
    """The live parser's held-out predictions. With an ``encoder``, those of a parser that is fitted just for this."""
    inputs = live_inputs(store)
    if encoder is None or inputs.is_empty:
        return live_predictor(store, on_progress).predict(examples, held_out=True, on_progress=on_progress)
    inputs = replace(inputs, run=None, stamp=inputs.stamp._replace(encoder=encoder_name(encoder)))
    parser = fit_parser(store, inputs, [row for row in examples if row.split == "train"], on_progress=on_progress)
    return parser.predict(unlabelled(examples), held_out=True, on_progress=on_progress)


def _snapshot(store: Store, revision: int) -> tuple[list[StoredExample], list[str]]:
    with store.read() as db:
        scenarios = sorted({row["scenario"] for row in rows_at(db, "scenario", revision)})
    return [example for example in examples_at(store, revision) if example.frame], scenarios


def _made_up(store: Store, report: Report, wanted: int, split: str | None) -> Report:
    """The report with only as many unlikely findings as leave ``wanted`` open, whatever was decided before."""
    kept, wanted, unlisted = [], wanted + len(list_decisions(store)), report.unlisted
    for finding in report.findings:
        counts = split is None or in_split(finding, split)
        if (counts and wanted > 0) or finding.kind != "annotation_error" or chance_of(finding) >= WORTH_KEEPING:
            kept.append(finding)
            wanted -= counts
        else:
            unlisted += chance_of(finding) * len(finding.examples)
    return replace(report, findings=tuple(kept), unlisted=unlisted)


def _marked(report: Report, status: Any, note: str) -> Report:
    checks = (
        replace(check, status=status, note=note) if check.kind in MODEL_KINDS else check for check in report.checks
    )
    return replace(report, checks=tuple(checks))
