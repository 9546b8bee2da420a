"""Bringing the stored predictions up to date for a page: a few rows at once, and more in the background."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from raf_core.analysis.power_law import USUAL_SLOPE
from raf_core.curves import measure_slope
from raf_core.data.examples import Example
from raf_core.parser import Parser
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_workspace.data.examples import PINNED, ExampleFilter, list_examples
from raf_workspace.evaluation.predictions import is_held_out, open_predictor, parser_key, parser_version
from raf_workspace.jobs.queue import Job, find_job, submit
from raf_workspace.jobs.running import is_in_the_way
from raf_workspace.live.parser import live_inputs, live_now
from raf_workspace.predictions.predictor import CHUNK, Predictor
from raf_workspace.predictions.table import Version, lacking
from raf_workspace.runs.records import Run, get_run
from raf_workspace.storage.derived import read_derived, write_derived
from raf_workspace.storage.rows import chunks
from raf_workspace.storage.store import Store

AT_ONCE = 300
"""A page can wait for this many rows to be parsed. More take a job."""

_SAME_CURVE = 0.2  # A learning curve is measured again when the train rows have changed by this share.


@dataclass(frozen=True)
class Wanted:
    """Rows to parse as they are ``served``, and rows to parse ``held_out``."""

    served: Sequence[Example] = ()
    held_out: Sequence[Example] = ()

    @classmethod
    def as_shown(cls, rows: Sequence[Example], run: Run | None = None, pins: Sequence[Example] = ()) -> Wanted:
        served = [*pins, *(row for row in rows if not is_held_out(row, run))]
        return cls(served, [row for row in rows if is_held_out(row, run)])

    def __len__(self) -> int:
        return len(self.served) + len(self.held_out)

    def not_parsed(self, store: Store, version: Version) -> Wanted:
        return Wanted(lacking(store, version, self.served, False), lacking(store, version, self.held_out, True))


@dataclass(frozen=True)
class Backlog:
    """How many of a page's rows still have a stale prediction or none, and the ``job`` that parses them.

    If rows are ``waiting`` and there is no job, this process is still fitting the parser: ask again in a moment.
    """

    waiting: int = 0
    job: Job | None = None

    @property
    def is_busy(self) -> bool:
        """Whether the rows are on their way, which they are not if their job failed or was cancelled."""
        return bool(self.waiting) and (self.job is None or self.job.active)


def keep_current(store: Store, run: Run | None = None, split: str | None = "eval") -> Backlog:
    """Have the pins and the annotated examples of a split parsed; for the split None, all examples."""
    return _keep(store, run, wanted_in(store, run, split), {"split": split})


def keep_rows_current(store: Store, wanted: Wanted) -> Backlog:
    """As ``keep_current``, for the live parser and a few chosen rows, such as those on the screen."""
    texts = {side: [[row.text, row.expectation.into(None)] for row in rows] for side, rows in vars(wanted).items()}
    return _keep(store, None, wanted, {"texts": texts})


def wanted_in(store: Store, run: Run | None, split: str | None) -> Wanted:
    rows = list_examples(store, ExampleFilter(split=split, labelled=True if split else None))
    return Wanted.as_shown(rows, run, list_examples(store, PINNED))


def refresh(predictor: Predictor, wanted: Wanted, on_progress: OnProgress = ignore_progress) -> None:
    """Parse and store those of the rows that this version of the parser has not parsed."""
    wanted, done = wanted.not_parsed(predictor.store, predictor.version), 0

    def report(_: Progress) -> None:
        on_progress(Progress("Parsing the examples", done, len(wanted)))

    for rows, held_out in ((wanted.served, False), (wanted.held_out, True)):
        for chunk in chunks(rows, CHUNK):
            predictor.predict(chunk, held_out=held_out, on_progress=report)
            done += len(chunk)


def learning_slope(store: Store) -> float:
    """The slope of the live parser's learning curve, as it was last measured."""
    return float(_measured(store)["slope"])


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    """The job stops early once the parser has changed, or another job is waiting. A page then queues the rest."""
    run = get_run(store, job.params["run"]) if job.params["run"] else None
    key, predictor = parser_key(store, run), open_predictor(store, run, on_progress)
    if "texts" in job.params:
        sides = job.params["texts"].items()
        wanted = Wanted(**{side: [Example(text, meta=meta) for text, meta in own] for side, own in sides})
    else:
        wanted = wanted_in(store, run, job.params["split"])

    def report(progress: Progress) -> None:
        on_progress(progress)
        if progress.done and (is_in_the_way(store, job) or parser_version(store, run) != predictor.version):
            raise _Interrupted

    try:
        refresh(predictor, wanted, report)
    except _Interrupted:
        return {"key": key}
    if run is None and job.params.get("split", "") is None:
        _measure_slope(store, predictor.parser)
    return {"key": key}


class _Interrupted(Exception):
    pass


def _keep(store: Store, run: Run | None, wanted: Wanted, which: dict[str, Any]) -> Backlog:
    if run.imported if run else live_inputs(store).is_empty:
        return Backlog()
    if not (wanted := wanted.not_parsed(store, parser_version(store, run))):
        return Backlog()
    if store.read_only:  # It can have no jobs.
        refresh(open_predictor(store, run), wanted)
        return Backlog()
    if run is None and len(wanted) <= AT_ONCE:
        live = live_now(store)
        if live.behind or not live.predictor:
            return Backlog(len(wanted))
        refresh(live.predictor, wanted)
        return Backlog()
    params = {"run": run and run.id, "key": parser_key(store, run), "when_idle": True, **which}
    job = find_job(store, "refresh", params)
    # A job that failed, was cancelled, or had another parser (as with another RAF_ENCODER) would do so again.
    if job is None or (job.state == "done" and job.result["key"] == params["key"]):
        job = submit(store, "refresh", params)
    return Backlog(len(wanted), job)


def _measured(store: Store) -> dict[str, float]:
    stored = read_derived(store.derived / "slope.npz")
    return dict(stored[0]) if stored else {"slope": USUAL_SLOPE, "rows": 0}


def _measure_slope(store: Store, parser: Parser) -> None:
    if not math.isclose(_measured(store)["rows"], len(parser.rows), rel_tol=_SAME_CURVE):
        write_derived(store.derived / "slope.npz", {"slope": measure_slope(parser), "rows": len(parser.rows)})
