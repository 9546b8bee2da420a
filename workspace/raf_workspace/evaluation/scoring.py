"""Scoring a run on today's examples, and keeping its predictions for the pages."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from raf_core.analysis.scoring import Scores, score, text_key
from raf_core.data.sampling import sample_spis
from raf_core.inference.engine import Engine, predict
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_workspace.data.domains import check_known_domain
from raf_workspace.data.examples import ExampleFilter, examples_at, list_examples
from raf_workspace.errors import NotFound
from raf_workspace.evaluation.outcomes import Outcome, broken_pins
from raf_workspace.jobs.queue import Job, submit
from raf_workspace.runs.parsing import run_engine
from raf_workspace.runs.predictions import save_predictions
from raf_workspace.runs.records import Run, get_run
from raf_workspace.storage import tables
from raf_workspace.storage.ledger import rows_at
from raf_workspace.storage.rows import chunks
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store

_BATCH = 4096


@dataclass(frozen=True)
class Evaluation:
    """A run's scores on a split. ``broken_pins`` lists the pinned examples, of any split, that it gets wrong."""

    run: str
    split: str
    domain: str | None
    scores: Scores
    pinned: int
    broken_pins: list[Outcome]

    def to_dict(self) -> dict[str, Any]:
        """The JSON form that ``raf evaluate`` prints."""
        pins = {"pinned": self.pinned, "broken_pins": [outcome.to_dict() for outcome in self.broken_pins]}
        return {"run": self.run, "split": self.split, "domain": self.domain, **self.scores.to_dict(), **pins}


def evaluate(
    store: Store,
    run_id: str | None = None,
    *,
    split: str = "eval",
    domain: str | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Evaluation:
    """Score a run, with its own bank, on every annotated example of a split. It never abstains."""
    run = get_run(store, run_id)
    check_known_domain(store, domain)
    rows = list_examples(store, ExampleFilter(split=split, domain=domain, labelled=True))
    if not rows:
        advice = "Import some" if split == "train" else "Hold some out with `raf split`, or choose another --split"
        raise NotFound(f"There are no annotated {split} examples{f' in {domain}' if domain else ''}. {advice}.")
    scenarios, texts = _seen_in_training(store, run)
    engine, strict, scores = _engine(store, run, on_progress), parser_settings(store).strict, Scores()
    for index, batch in enumerate(chunks(rows, _BATCH)):
        predictions = predict(
            engine, batch, strict=strict, on_progress=_shifted(on_progress, index * _BATCH, len(rows))
        )
        scores += score(batch, predictions, train_scenarios=scenarios, train_texts=texts)
        save_predictions(store, run.id, batch, predictions)
    pinned = check_pins(store, run.id, on_progress)
    return Evaluation(run.id, split, domain, scores, pinned, broken_pins(store, run.id))


def check_pins(store: Store, run_id: str, on_progress: OnProgress = ignore_progress) -> int:
    """Have a run parse the pinned examples, so that ``broken_pins`` is complete, and return how many there are."""
    run = get_run(store, run_id)
    if rows := list_examples(store, ExampleFilter(pinned=True, labelled=True)):
        engine, strict = _engine(store, run, on_progress), parser_settings(store).strict
        save_predictions(store, run.id, rows, predict(engine, rows, strict=strict, on_progress=on_progress))
    return len(rows)


def queue_evaluation(store: Store, run_id: str, split: str = "eval") -> Job:
    """Have the worker score a run on a split and on the pinned examples. The result is the evaluation's JSON form."""
    return submit(store, "evaluate", {"run": get_run(store, run_id).id, "split": split})


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    return evaluate(store, job.params["run"], split=job.params["split"], on_progress=on_progress).to_dict()


def _engine(store: Store, run: Run, on_progress: OnProgress) -> Engine:
    on_progress(Progress("Loading the parser"))
    return run_engine(store, run)


def _shifted(on_progress: OnProgress, done: int, total: int) -> OnProgress:
    return lambda progress: on_progress(Progress("Scoring", done + progress.done, total))


def _seen_in_training(store: Store, run: Run) -> tuple[set[str], set[str]]:
    """The scenarios and the text keys of the run's train rows."""
    options = run.options
    if options.spis is not None:
        snapshot = examples_at(store, run.revision, splits=["train"], domain=options.domains)
        sample = sample_spis([row for row in snapshot if row.frame], options.spis, options.seed)
        return {row.gold.scenario for row in sample}, {text_key(row.text) for row in sample}
    used, texts = set(), set()
    with store.read() as db:
        for row in rows_at(db, "example", run.revision, split=["train"], domain=options.domains):
            if row["frame"]:
                used.add(row["shape_id"])
                texts.add(text_key(row["text"]))
        return {row.scenario for row in db.execute(select(tables.shapes)) if row.id in used}, texts
