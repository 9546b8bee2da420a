"""Stress tests of a run or of the live parser, and keeping what they break."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from raf_core.analysis.stress import Failure, StressResult, run_stress
from raf_core.pipeline.predictions import Parse
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.wording import quoted
from raf_workspace.data.bank import read_bank
from raf_workspace.data.edits import editing
from raf_workspace.data.examples import ExampleFilter, get_examples, list_examples, read_examples
from raf_workspace.errors import Conflict, StaleEdit, WorkspaceError
from raf_workspace.evaluation.predictions import open_predictor, parser_key
from raf_workspace.jobs.queue import Job
from raf_workspace.runs.records import Run, get_run
from raf_workspace.storage.derived import read_derived, write_derived
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.rows import number
from raf_workspace.storage.store import Store


def stress(store: Store, run: Run | None, on_progress: OnProgress = ignore_progress) -> list[StressResult]:
    """Test a run, or for None the live parser. An utterance that it declines has failed."""
    key, domains = parser_key(store, run), run and run.options.domains
    examples = list_examples(store, ExampleFilter(labelled=True))
    examples = [row for row in examples if row.split != "test" and (not domains or row.domain in domains)]
    if not examples:
        raise WorkspaceError("Stress tests change annotated train and eval examples, and there are none. Add some.")
    parser = open_predictor(store, run, on_progress).parser

    def parse(step: str, texts: list[str]) -> list[Parse]:
        on_progress(Progress(step))
        return parser.parse_many(texts)

    results = run_stress(examples, read_bank(store), parse)
    write_derived(_path(store, run), {"key": key, "results": list(map(asdict, results))})
    return results


def last_stress(store: Store, run: Run | None) -> tuple[list[StressResult], bool]:
    """The last results, if any, and whether nothing has changed since."""
    record, _ = read_derived(_path(store, run)) or ({"key": "", "results": []}, {})
    return TypeAdapter(list[StressResult]).validate_python(record["results"]), record["key"] == parser_key(store, run)


def keep_failure(store: Store, failure: Failure, *, pin: bool) -> Change | None:
    """Add the changed utterance as an example, and perhaps pin it. One whose meaning changed goes to the inbox.

    It takes today's labels, split and domain from the example that it was made from. Raises ``StaleEdit`` if that
    has since been deleted, reworded or given other spans.
    """
    text = quoted(failure.changed.text)
    with editing(store, f"{'Pin' if pin else 'Add'} {text}") as edit:
        sources = read_examples(edit.db, [number(failure.changed.id)])
        if not (example := failure.following(sources[0]) if sources else None):
            raise StaleEdit(f"The example that {text} was made from has changed, so nothing was added. Test again.")
        if not (ids := edit.add(example)):
            raise Conflict(f"{text} is already among the examples.")
        edit.pin(ids if pin else ())
    return edit.change


def outdated(store: Store, failures: Iterable[Failure]) -> list[Failure]:
    """Those failures that ``keep_failure`` would refuse, because their sources have changed."""
    return [
        failure
        for failure in failures
        if not any(map(failure.following, get_examples(store, [str(failure.changed.id)])))
    ]


def saved_texts(store: Store, failures: Iterable[Failure]) -> set[str]:
    """The texts of those failures that are examples by now."""
    texts = {failure.changed.text for failure in failures}
    return texts & {row.text for text in texts for row in list_examples(store, ExampleFilter(search=text))}


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    results = stress(store, job.params["run"] and get_run(store, job.params["run"]), on_progress)
    return {"failed": sum(len(result.failures) for result in results)}


def _path(store: Store, run: Run | None) -> Path:
    return store.derived / "stress" / f"{run.folder.name if run else 'live'}.npz"
