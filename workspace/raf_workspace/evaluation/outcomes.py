"""Stored predictions, judged against today's frames. A ``run`` of None is the live parser. No model is loaded."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from raf_core.analysis.scoring import EvaluationContext, Scores
from raf_core.data.frames import Frame, same_frame
from raf_core.pipeline.predictions import Prediction
from raf_workspace.data.examples import PINNED, ExampleFilter, list_examples
from raf_workspace.evaluation.predictions import evaluation_context, stored_predictions
from raf_workspace.runs.records import Run
from raf_workspace.storage.rows import StoredExample
from raf_workspace.storage.store import Store


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a parser made of an annotated example. It is ``stale`` if the parser has changed since."""

    example: StoredExample
    prediction: Prediction
    context: EvaluationContext
    stale: bool = False

    @property
    def frame(self) -> Frame | None:
        """The best frame, even if the parser declined the utterance."""
        return self.prediction.frame

    @property
    def confidence(self) -> float:
        return self.prediction.confidence

    @cached_property
    def exact(self) -> bool:
        return same_frame(self.example.text, self.example.gold, self.frame)

    @property
    def scenario_match(self) -> bool:
        return self.frame is not None and self.frame.scenario == self.example.gold.scenario

    @property
    def declined(self) -> bool:
        return self.context.declines(self.prediction)

    @property
    def passes(self) -> bool:
        """Whether a user gets the right answer, which is how a pin is judged. A declined good request fails."""
        return self.context.serves_rightly(self.example, self.prediction)

    def to_dict(self) -> dict[str, Any]:
        expected, predicted = self.example.gold.to_dict(), self.frame and self.frame.to_dict()
        example = {"id": self.example.id, "text": self.example.text}
        return example | {"expected": expected, "predicted": predicted, "declined": self.declined}


def outcomes_of(
    store: Store, run: Run | None, rows: Sequence[StoredExample], *, as_served: bool = False
) -> list[Outcome]:
    """The outcomes of those annotated rows that have a stored prediction. See ``stored_predictions``."""
    rows, context = [row for row in rows if row.frame], evaluation_context(store, run)
    pairs = zip(rows, stored_predictions(store, run, rows, as_served=as_served), strict=True)
    return [Outcome(row, stored.prediction, context, stored.stale) for row, stored in pairs if stored]


def read_outcomes(store: Store, run: Run | None, filter: ExampleFilter) -> list[Outcome]:
    return outcomes_of(store, run, list_examples(store, replace(filter, labelled=True)))


def broken_pins(store: Store, run: Run | None = None) -> list[Outcome]:
    """The pinned examples that a parser is known to get wrong, or to decline."""
    return [one for one in outcomes_of(store, run, list_examples(store, PINNED), as_served=True) if not one.passes]


def parsed_wrongly(store: Store, run: Run | None, filter: ExampleFilter) -> ExampleFilter:
    """A filter for those matching examples that were parsed wrongly."""
    return replace(filter, ids=[one.example.id for one in read_outcomes(store, run, filter) if not one.exact])


def rates_by(outcomes: Iterable[Outcome], kind: str) -> list[tuple[str, Scores]]:
    """Exact and scenario match by gold ``scenario``, or by each ``intent`` or ``slot``; the most mistakes first."""
    rates: defaultdict[str, Scores] = defaultdict(Scores)
    for outcome in outcomes:
        gold, count = outcome.example.gold, outcome.example.count
        labels = {node.label for node in gold.walk() if node.is_intent == (kind == "intent")}
        for name in [gold.scenario] if kind == "scenario" else labels:
            rates[name].count({"exact_match": outcome.exact, "scenario_match": outcome.scenario_match}, count)
    return sorted(rates.items(), key=lambda pair: (-pair[1].mistakes, -pair[1].n, pair[0]))


def confused_labels(outcomes: Iterable[Outcome], label: str) -> list[tuple[str, int]]:
    """The labels of the same kind that were put in place of this one, or this one in place of, commonest first."""
    swaps: Counter[str] = Counter()
    for outcome in (outcome for outcome in outcomes if not outcome.exact):
        gold, predicted = _labels(outcome.example.gold), _labels(outcome.frame)
        for lost, gained in ((gold - predicted, predicted - gold), (predicted - gold, gold - predicted)):
            if label in lost:
                swaps.update({other: outcome.example.count for other in sorted(gained) if other[:3] == label[:3]})
    return swaps.most_common()


def _labels(frame: Frame | None) -> Counter[str]:
    return Counter(node.label for node in frame.walk()) if frame else Counter()
