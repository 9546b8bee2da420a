"""Scoring a run, or the live parser, on today's examples. A run's predictions are kept for the pages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import select

from raf_core.analysis.scoring import Scores, EvaluationContext, score, text_key
from raf_core.data.bank import Bank
from raf_core.data.sampling import sample_spis
from raf_core.errors import ModelError
from raf_core.pipeline.scorer import Engine, predict
from raf_core.pipeline.model_folder import read_model_folder
from raf_core.pipeline.predictions import Prediction
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_workspace.data.bank import read_bank
from raf_workspace.data.domains import check_known_domain
from raf_workspace.data.examples import ExampleFilter, examples_at, get_examples, list_examples
from raf_workspace.data.phrasings import off_topic_intents
from raf_workspace.errors import NotFound
from raf_workspace.evaluation.imported import answered
from raf_workspace.evaluation.outcomes import Outcome, broken_pins, find_outcomes
from raf_workspace.jobs.queue import Job, find_job, list_jobs, submit
from raf_workspace.live.parser import live_engine
from raf_workspace.runs.parsing import run_engine
from raf_workspace.runs.predictions import save_predictions
from raf_workspace.runs.records import Run, TrainOptions, get_run
from raf_workspace.runs.standing import PINNED, parser_key, scored_ids, waiting_ids
from raf_workspace.storage import tables
from raf_workspace.storage.ledger import rows_at
from raf_workspace.storage.rows import StoredExample, chunks
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store

LIVE = "live"
"""What stands for a run's id where the live parser is meant."""

_BATCH = 4096


@dataclass(frozen=True)
class Evaluation:
    """A parser's scores on ``examples`` of a split. ``broken_pins``, of any split, are those that do not pass.

    ``unscored`` counts the examples that an imported run has no prediction for.
    """

    run: str
    split: str
    domain: str | None
    scores: Scores
    pinned: int
    broken_pins: list[Outcome]
    examples: int
    unscored: int = 0

    @property
    def title(self) -> str:
        return "The live parser" if self.run == LIVE else f"Run {self.run}"

    def to_dict(self) -> dict[str, Any]:
        """The JSON form that ``raf evaluate`` prints."""
        fields = {name: getattr(self, name) for name in ("run", "split", "domain", "examples", "unscored", "pinned")}
        return fields | self.scores.to_dict() | {"broken_pins": [outcome.to_dict() for outcome in self.broken_pins]}


def evaluate(
    store: Store,
    run_id: str | None = None,
    *,
    split: str = "eval",
    domain: str | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Evaluation:
    """Score a run, with its own bank, on every annotated example of a split, and check the pins.

    A split with no examples is an error, unless there are pins to check.
    """
    run = get_run(store, run_id)
    rows, pinned = _wanted(store, split, domain)
    by, scores, scored = _run_yardstick(store, run), Scores(), 0
    if store.read_only and not run.imported:
        scores, broken = assess(store, _engine(store, run, on_progress), by, rows, pinned, on_progress)
        return Evaluation(run.id, split, domain, scores, len(pinned), broken, len(rows))
    for index, batch in enumerate(chunks(rows, _BATCH)):
        batch, predictions = _parse(store, run, batch, _shifted(on_progress, index * _BATCH, len(rows)))
        scores, scored = scores + score(batch, predictions, by=by), scored + len(batch)
    if rows and not scored:
        raise NotFound(f"{run.title} has a prediction for none of the {split} examples. Choose another split.")
    _parse(store, run, pinned, on_progress)
    return Evaluation(
        run.id, split, domain, scores, len(pinned), broken_pins(store, run.id), scored, len(rows) - scored
    )


def evaluate_live(
    store: Store, *, split: str = "eval", domain: str | None = None, on_progress: OnProgress = ignore_progress
) -> Evaluation:
    """As ``evaluate``, for the workspace as it is now."""
    rows, pinned = _wanted(store, split, domain)
    engine = live_engine(store, on_progress)
    by = yardstick(store, engine.bank, store.revision(), TrainOptions())
    scores, broken = assess(store, engine, by, rows, pinned, on_progress)
    return Evaluation(LIVE, split, domain, scores, len(pinned), broken, len(rows))


def assess(
    store: Store,
    engine: Engine,
    by: EvaluationContext,
    rows: Sequence[StoredExample],
    pinned: Sequence[StoredExample],
    on_progress: OnProgress,
) -> tuple[Scores, list[Outcome]]:
    """Any engine's scores on the rows, and the pins that it breaks. Nothing is stored."""
    strict, scores = parser_settings(store).strict, Scores()
    for index, batch in enumerate(chunks(rows, _BATCH)):
        report = _shifted(on_progress, index * _BATCH, len(rows))
        scores += score(batch, predict(engine, batch, strict=strict, on_progress=report), by=by)
    pins = zip(pinned, predict(engine, pinned, strict=strict, on_progress=on_progress), strict=True)
    return scores, [outcome for pair in pins if not (outcome := Outcome.of(*pair, by)).passes]


def catch_up(store: Store, run: Run, on_progress: OnProgress = ignore_progress) -> None:
    """Have a run parse just the eval examples and pins that its standing lacks."""
    ids = waiting_ids(store, run)
    for index, batch in enumerate(chunks(ids, _BATCH)):
        _parse(store, run, get_examples(store, batch), _shifted(on_progress, index * _BATCH, len(ids)))


def todays_scores(store: Store, run: Run) -> Scores:
    """Every measure of a run on the examples that its standing counts, from its stored predictions."""
    outcomes = find_outcomes(store, run.id, ExampleFilter(ids=scored_ids(store, run)), limit=None).items
    predictions = (outcome.prediction(ranked=run.recipe.retrieves) for outcome in outcomes)
    scores = score((outcome.example for outcome in outcomes), predictions, by=_run_yardstick(store, run))
    del scores.saw["malformed"]  # It is not stored.
    return scores


def queue_evaluation(store: Store, run_id: str, split: str = "eval") -> Job:
    """Have the worker score a run on a split and on the pinned examples. The result is the evaluation's JSON form."""
    return submit(store, "evaluate", {"run": get_run(store, run_id).id, "split": split})


def queue_catching_up(store: Store, run: Run | None) -> Job:
    """Have the worker ``catch_up`` a run; for None, evaluate the live parser."""
    return submit(store, "catch-up", _catching_up(store, run))


def catching_up_job(store: Store, run: Run | None) -> Job | None:
    """The newest such job for the workspace as it is now."""
    return find_job(store, "catch-up", _catching_up(store, run))


def keep_scored(store: Store, run: Run) -> Job | None:
    """The job that completes a run's standing, queued now if need be; None if it is complete.

    One that failed or was cancelled is not queued again until something changes.
    """
    if run.imported or not waiting_ids(store, run):
        return None
    job = catching_up_job(store, run)
    return job if job and job.state != "done" else queue_catching_up(store, run)


def scoring_job(store: Store) -> Job | None:
    """The scoring that is next to end; if none is under way, the last one since the workspace changed."""
    jobs = sorted([*list_jobs(store, "evaluate"), *list_jobs(store, "catch-up")], key=lambda job: int(job.id))
    last = jobs[-1] if jobs and jobs[-1].revision == store.revision() else None
    return next((job for job in jobs if job.active), last)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    return evaluate(store, job.params["run"], split=job.params["split"], on_progress=on_progress).to_dict()


def catch_up_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    if job.params["run"] == LIVE:
        return evaluate_live(store, on_progress=on_progress).to_dict()
    catch_up(store, get_run(store, job.params["run"]), on_progress)
    return {"run": job.params["run"]}


def yardstick(store: Store, bank: Bank, revision: int, options: TrainOptions) -> EvaluationContext:
    """How to score today a parser with this bank, which learned from the rows that the options select."""
    bank, threshold = replace(bank, off_topic=off_topic_intents(store)), parser_settings(store).threshold
    if options.spis is not None:
        snapshot = examples_at(store, revision, splits=["train"], domain=options.domains)
        sample = sample_spis([row for row in snapshot if row.frame], options.spis, options.seed)
        return EvaluationContext(bank, threshold, {row.gold.scenario for row in sample}, {text_key(row.text) for row in sample})
    used, texts = set(), set()
    with store.read() as db:
        for row in rows_at(db, "example", revision, split=["train"], domain=options.domains):
            if row["frame"]:
                used.add(row["shape_id"])
                texts.add(text_key(row["text"]))
        scenarios = {row.scenario for row in db.execute(select(tables.shapes)) if row.id in used}
    return EvaluationContext(bank, threshold, scenarios, texts)


def _run_yardstick(store: Store, run: Run) -> EvaluationContext:
    if run.imported:  # What it learned from is not known.
        return EvaluationContext(read_bank(store), parser_settings(store).threshold)
    try:
        bank = read_model_folder(run.folder)[1]
    except ModelError:
        bank = Bank(())  # Its stored predictions can still be scored, and parsing with it will say what is wrong.
    return yardstick(store, bank, run.revision, run.options)


def _wanted(store: Store, split: str, domain: str | None) -> tuple[list[StoredExample], list[StoredExample]]:
    """The split's annotated examples, and the pinned ones."""
    check_known_domain(store, domain)
    rows = list_examples(store, ExampleFilter(split=split, domain=domain, labelled=True))
    pinned = list_examples(store, PINNED)
    if not rows and not (pinned and split == "eval"):
        advice = "Import some" if split == "train" else "Hold some out on the Data page or with `raf split`"
        raise NotFound(f"There are no annotated {split} examples{f' in {domain}' if domain else ''}. {advice}.")
    return rows, pinned


def _parse(
    store: Store, run: Run, rows: Sequence[StoredExample], on_progress: OnProgress
) -> tuple[list[StoredExample], list[Prediction]]:
    """The rows that the run can parse, with its predictions, which are also stored."""
    if not rows:
        return [], []
    strict = parser_settings(store).strict
    if run.imported:
        rows, predictions = answered(run, rows)
    else:
        predictions = predict(_engine(store, run, on_progress), rows, strict=strict, on_progress=on_progress)
    save_predictions(store, run.id, rows, predictions, strict=strict)
    return list(rows), predictions


def _engine(store: Store, run: Run, on_progress: OnProgress) -> Engine:
    on_progress(Progress("Loading the parser"))
    return run_engine(store, run)


def _catching_up(store: Store, run: Run | None) -> dict[str, str]:
    return {"run": run.id if run else LIVE, "inputs": parser_key(store, run)}


def _shifted(on_progress: OnProgress, done: int, total: int) -> OnProgress:
    return lambda progress: on_progress(Progress("Scoring", done + progress.done, total))
