"""Scoring the live parser, or a run, on today's examples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from raf_core.analysis.scoring import EvaluationContext, Scores, score
from raf_core.data.examples import Example, text_key
from raf_core.data.sampling import sample_spis
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_workspace.data.domains import check_known_domain
from raf_workspace.data.examples import PINNED, ExampleFilter, examples_at, list_examples
from raf_workspace.errors import NotFound
from raf_workspace.evaluation.imported import answered
from raf_workspace.evaluation.metrics import current_metrics
from raf_workspace.evaluation.outcomes import Outcome
from raf_workspace.evaluation.predictions import evaluation_context, open_predictor, parser_version
from raf_workspace.live.parser import LIVE
from raf_workspace.predictions.table import read_whole
from raf_workspace.runs.records import Run, TrainOptions
from raf_workspace.storage.rows import StoredExample, chunks
from raf_workspace.storage.store import Store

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
    run: Run | None = None,
    *,
    split: str = "eval",
    domain: str | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Evaluation:
    """Score the live parser, or a run as it was saved, on every annotated example of a split, and check the pins.

    A split with no examples is an error, unless there are pins to check.
    """
    rows, pinned = _wanted(store, split, domain)
    predictor = None if run and run.imported else open_predictor(store, run, on_progress)
    context, scores, scored = _with_train_rows(store, run), Scores(), 0

    def outcomes(batch: Sequence[StoredExample], report: OnProgress) -> list[Outcome]:
        if predictor:
            predictions = predictor.predict(batch, on_progress=report)
            return [Outcome(row, prediction, context) for row, prediction in zip(batch, predictions, strict=True)]
        answers = answered(run, batch) if run else {}
        return [Outcome(row, answers[row.text], context) for row in batch if row.text in answers]

    for batch in chunks(rows, _BATCH):
        parsed = outcomes(batch, _shifted(on_progress, scored, len(rows)))
        scores += score([one.example for one in parsed], [one.prediction for one in parsed], by=context)
        scored += len(parsed)
    if run and rows and not scored:
        raise NotFound(f"{run.title} has a prediction for none of the {split} examples. Choose another split.")
    broken = [outcome for outcome in outcomes(pinned, on_progress) if not outcome.passes]
    return Evaluation(run.id if run else LIVE, split, domain, scores, len(pinned), broken, scored, len(rows) - scored)


def current_scores(store: Store, run: Run) -> Scores:
    """Every measure of a run on the examples that its current metrics count. This loads no model."""
    outcomes = current_metrics(store, run).outcomes
    rows = [outcome.example for outcome in outcomes]
    whole = read_whole(store, parser_version(store, run), rows, held_out=False)
    predictions = (prediction or outcome.prediction for prediction, outcome in zip(whole, outcomes, strict=True))
    return score(rows, predictions, by=_with_train_rows(store, run))


def _with_train_rows(store: Store, run: Run | None) -> EvaluationContext:
    """A parser's evaluation context, with the scenarios and texts that it learned from where those are known."""
    context = evaluation_context(store, run)
    if run and run.imported:
        return context
    revision, options = (run.revision, run.options) if run else (store.revision(), TrainOptions())
    rows: Sequence[Example] = examples_at(store, revision, splits=["train"], domain=options.domains)
    rows = [row for row in rows if row.frame] if options.spis is None else sample_spis(rows, options.spis, options.seed)
    scenarios, texts = {row.gold.scenario for row in rows}, {text_key(row.text) for row in rows}
    return replace(context, train_scenarios=scenarios, train_texts=texts)


def _wanted(store: Store, split: str, domain: str | None) -> tuple[list[StoredExample], list[StoredExample]]:
    """The split's annotated examples, and the pinned ones."""
    check_known_domain(store, domain)
    rows = list_examples(store, ExampleFilter(split=split, domain=domain, labelled=True))
    pinned = list_examples(store, PINNED)
    if not rows and not (pinned and split == "eval"):
        advice = "Import some" if split == "train" else "Hold some out on the Data page or with `raf split`"
        raise NotFound(f"There are no annotated {split} examples{f' in {domain}' if domain else ''}. {advice}.")
    return rows, pinned


def _shifted(on_progress: OnProgress, done: int, total: int) -> OnProgress:
    return lambda progress: on_progress(Progress("Scoring", done + progress.done, total))
