"""A run's stored predictions, judged against today's frames. Nothing here loads a model.

An example counts once a run has been scored on it, and for as long as its text stays the same.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import Integer, cast, func, select

from raf_core.analysis.scoring import EvaluationContext
from raf_core.data.frames import Frame, same_frame
from raf_core.data.notation import read_scenario
from raf_core.pipeline.predictions import Candidate, Prediction
from raf_workspace.data.examples import ALL, IS_DECLINED, IS_EXACT, IS_PINNED, ExampleFilter, count_examples, matching
from raf_workspace.runs.standing import PASSES, PINNED
from raf_workspace.storage.rows import Page, StoredExample, load_frame, stored_example
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import examples, predictions, shapes

_WEIGHT = func.sum(examples.c.count)


@dataclass(frozen=True)
class Outcome:
    """What a run made of an example.

    ``oracle_match`` says whether it fills the right scenario rightly when given it, and ``gold_rank`` where it
    retrieves that scenario, from 1. Each is None where it is not known, as when the example has no longer the
    ``same_gold`` scenario as when it was parsed; the rank also past the twentieth.
    ``frame`` is its best one even if it ``declined`` the utterance. ``passes`` is how a pin is judged: a good request
    that is declined does not pass, however right that frame.
    """

    example: StoredExample
    frame: Frame | None
    confidence: float
    exact: bool
    scenario_match: bool
    oracle_match: bool | None
    gold_rank: int | None
    familiarity: float | None
    declined: bool
    passes: bool
    same_gold: bool = True

    @classmethod
    def of(cls, example: StoredExample, prediction: Prediction, by: EvaluationContext) -> Outcome:
        """The outcome of a prediction that is not stored."""
        frame, declined, excused = prediction.frame, by.declines(prediction), by.rightly_declines(example, prediction)
        exact = excused or same_frame(example.text, example.gold, frame)
        same_scenario = exact or (frame is not None and frame.scenario == example.gold.scenario)
        passes = excused or (exact and not declined)
        judged = exact, same_scenario, None, None, prediction.familiarity, declined, passes
        return cls(example, frame, prediction.confidence, *judged)

    def prediction(self, *, ranked: bool) -> Prediction:
        """As much of the prediction as scoring needs. ``ranked`` says whether the run retrieves."""
        gold, candidates = self.example.gold, (Candidate(self.frame, 0.0, 1.0),) if self.frame else ()
        ranking = (*[""] * (self.gold_rank - 1), gold.scenario) if self.gold_rank else ()
        retrieval = ranking if ranked and self.same_gold else None, gold if self.oracle_match else None
        return Prediction(self.example.text, candidates, self.confidence, np.empty(0), *retrieval, self.familiarity)

    def to_dict(self) -> dict[str, Any]:
        expected, predicted = self.example.gold.to_dict(), self.frame and self.frame.to_dict()
        example = {"id": self.example.id, "text": self.example.text}
        return example | {"expected": expected, "predicted": predicted, "declined": self.declined}


@dataclass(frozen=True)
class Rate:
    """Of ``n`` rows, weighted by their counts, how many were ``exact`` and how many had the right scenario."""

    n: int = 0
    exact: int = 0
    scenario_match: int = 0

    def __add__(self, other: Rate) -> Rate:
        return Rate(self.n + other.n, self.exact + other.exact, self.scenario_match + other.scenario_match)

    @property
    def exact_match(self) -> float | None:
        return self.exact / self.n if self.n else None


@dataclass(frozen=True)
class Confusion:
    """``n`` rows of the scenario ``gold`` were given ``predicted``, which is None if they got no frame."""

    gold: str
    predicted: str | None
    n: int


def find_outcomes(
    store: Store, run_id: str, filter: ExampleFilter = ALL, *, offset: int = 0, limit: int | None = 50
) -> Page[Outcome]:
    """A page of the run's outcomes on the matching examples."""
    query = _scored(run_id, filter)
    guess = [column.label(f"predicted_{column.name}") for column in predictions.c]
    judged = IS_EXACT.label("exact"), IS_DECLINED.label("declined"), PASSES.label("passes")
    full = query.with_only_columns(examples, IS_PINNED.label("pinned"), *guess, *judged).order_by(examples.c.id)
    with store.read() as db:
        items = [_outcome(row) for row in db.execute(full.offset(offset).limit(limit)).mappings()]
        return Page(items, db.scalar(select(func.count()).select_from(query.subquery())) or 0)


def broken_pins(store: Store, run_id: str) -> list[Outcome]:
    """The pinned examples that a run is known to get wrong, or to decline."""
    return [outcome for outcome in find_outcomes(store, run_id, PINNED, limit=None).items if not outcome.passes]


def unscored(store: Store, run_id: str, split: str | None = "eval", *, pinned: bool | None = None) -> int:
    """How many annotated examples the run has no prediction for. Evaluating it brings this to 0."""
    wanted = ExampleFilter(split=split, labelled=True, pinned=pinned)
    return count_examples(store, wanted) - count_examples(store, replace(wanted, run=run_id))


def match_by_scenario(store: Store, run_id: str, *, split: str = "eval", domain: str | None = None) -> dict[str, Rate]:
    """Rates by the examples' own scenario."""
    hits = IS_EXACT, IS_EXACT | (predictions.c.shape_id == examples.c.shape_id)
    sums = (func.sum(examples.c.count * cast(hit, Integer)) for hit in hits)
    query = _scored(run_id, ExampleFilter(split=split, domain=domain))
    query = query.with_only_columns(_name(examples), _WEIGHT, *sums).group_by(examples.c.shape_id)
    with store.read() as db:
        return {row[0]: Rate(*row[1:]) for row in db.execute(query)}


def match_by_label(store: Store, run_id: str, *, split: str = "eval", domain: str | None = None) -> dict[str, Rate]:
    """Rates over the examples whose frame uses each label."""
    rates: dict[str, Rate] = {}
    for scenario, rate in match_by_scenario(store, run_id, split=split, domain=domain).items():
        for label in _labels(scenario):
            rates[label] = rates.get(label, Rate()) + rate
    return rates


def confusions(
    store: Store,
    run_id: str,
    *,
    split: str = "eval",
    domain: str | None = None,
    label: str | None = None,
    limit: int | None = 20,
) -> list[Confusion]:
    """The commonest mistakes of scenario; with ``label``, on examples that use it."""
    query = _scored(run_id, ExampleFilter(split=split, domain=domain, label=label))
    query = query.with_only_columns(_name(examples), _name(predictions), _WEIGHT)
    query = query.where(predictions.c.shape_id != examples.c.shape_id, ~IS_EXACT)
    query = query.group_by(examples.c.shape_id, predictions.c.shape_id).order_by(_WEIGHT.desc(), examples.c.shape_id)
    with store.read() as db:
        return [Confusion(*row) for row in db.execute(query.limit(limit))]


def confused_labels(store: Store, run_id: str, label: str, *, split: str = "eval") -> list[tuple[str, int]]:
    """The labels of the same kind that the run puts in place of this one, or this one in place of, commonest first."""
    swaps: Counter[str] = Counter()
    for confusion in confusions(store, run_id, split=split, limit=None):
        gold, predicted = _labels(confusion.gold), _labels(confusion.predicted)
        for lost, gained in ((gold - predicted, predicted - gold), (predicted - gold, gold - predicted)):
            if label in lost:
                swaps.update({other: confusion.n for other in sorted(gained) if other[:3] == label[:3]})
    return swaps.most_common()


def _scored(run_id: str, filter: ExampleFilter) -> Any:
    return matching(replace(filter, run=run_id, labelled=True))


def _name(table: Any) -> Any:
    return select(shapes.c.scenario).where(shapes.c.id == table.c.shape_id).correlate(table).scalar_subquery()


def _labels(scenario: str | None) -> Counter[str]:
    return Counter(node.label for node in read_scenario(scenario).walk()) if scenario else Counter()


def _outcome(row: Any) -> Outcome:
    same_gold, oracle = row["predicted_gold_shape_id"] == row["shape_id"], row["predicted_oracle_answer"]
    return Outcome(
        stored_example(row),
        load_frame(row["predicted_frame"]),
        row["predicted_confidence"],
        exact=bool(row["exact"]),
        scenario_match=bool(row["exact"]) or row["predicted_shape_id"] == row["shape_id"],
        oracle_match=oracle == row["answer"] if same_gold and oracle is not None else None,
        gold_rank=row["predicted_gold_rank"] if same_gold else None,
        familiarity=row["predicted_familiarity"],
        declined=bool(row["declined"]),
        passes=bool(row["passes"]),
        same_gold=same_gold,
    )
