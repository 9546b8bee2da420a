"""Scores of predictions against examples, weighted by each example's count."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from raf_core.data.bank import Bank
from raf_core.data.examples import Example, text_key
from raf_core.data.frames import Frame, filling, same_frame, worded
from raf_core.knowledge.resolving import read_slot
from raf_core.pipeline.decide import is_declined, served
from raf_core.pipeline.predictions import Prediction

RECALL_AT = (1, 3, 5, 10, 20)
SLICES = ("known_scenario", "unknown_scenario", "supported", "unsupported", "not_in_train")
EXACT_MATCH_FORMS = ("unordered_exact_match", "value_exact_match", "unordered_value_exact_match")
_UNSUPPORTED = ("unsupported", "out_of_scope", "nlu_fallback")


def is_unsupported(frame: Frame) -> bool:
    """Whether the root intent's name marks a request that the assistant does not serve."""
    return frame.label[3:].lower().startswith(_UNSUPPORTED)


@dataclass(frozen=True)
class EvaluationContext:
    """What predictions are judged by, besides the annotations.

    The ``bank`` names the off-topic intents and resolves values, and the parser declines below ``threshold``.
    ``train_scenarios`` gives the known and unknown slices, and ``train_texts``, which holds ``text_key``s,
    the slice without the rows that also occur in train.
    """

    bank: Bank = Bank(())  # noqa: RUF009 (it is frozen)
    threshold: float = 0
    train_scenarios: Container[str] | None = None
    train_texts: Container[str] | None = None

    def declines(self, prediction: Prediction) -> bool:
        return is_declined(prediction, self.bank, self.threshold)

    def serves_rightly(self, example: Example, prediction: Prediction) -> bool:
        """Whether the parse that a user gets is right: the gold frame, or no frame for an off-topic example."""
        if requests := served(prediction, self.bank, self.threshold):
            return same_frame(example.text, example.gold, requests[0].frame)
        return example.gold.label in self.bank.off_topic


@dataclass(frozen=True)
class Scores:
    """Counts that add up: for each measure, the weight of the rows that it ``hit`` out of those it ``saw``.

    A measure that saw no rows is None.
    """

    hit: Counter[str] = field(default_factory=Counter)
    saw: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: Scores) -> Scores:
        return Scores(self.hit + other.hit, self.saw + other.saw)

    def count(self, outcomes: Mapping[str, bool], weight: int) -> None:
        """Add a row, given whether it hit each measure."""
        for measure, hit in outcomes.items():
            self.hit[measure] += weight * hit
            self.saw[measure] += weight

    def rate(self, measure: str) -> float | None:
        return self.hit[measure] / self.saw[measure] if self.saw[measure] else None

    @property
    def n(self) -> int:
        return self.saw["exact_match"]

    @property
    def mistakes(self) -> int:
        return self.n - self.hit["exact_match"]

    @property
    def exact_match(self) -> float | None:
        return self.rate("exact_match")

    @property
    def scenario_match(self) -> float | None:
        return self.rate("scenario_match")

    @property
    def slot_f1(self) -> float | None:
        """Micro F1 over leaf slots, each a label with its text or its implied value."""
        slots = self.saw["slot_precision"] + self.saw["slot_recall"]
        return 2 * self.hit["slot_recall"] / slots if slots else None

    def to_dict(self) -> dict[str, Any]:
        """The JSON form that ``raf evaluate`` prints."""
        return {
            "n": self.n,
            "exact_match": self.exact_match,
            "declined": self.hit["declined"],
            "exact_match_served": self.rate("exact_match_served"),
            **{form: self.rate(form) for form in EXACT_MATCH_FORMS},
            "scenario_match": self.scenario_match,
            "intent_accuracy": self.rate("intent_accuracy"),
            "slot_precision": self.rate("slot_precision"),
            "slot_recall": self.rate("slot_recall"),
            "slot_f1": self.slot_f1,
            "recall_at": {str(k): self.rate(f"recall_at_{k}") for k in RECALL_AT},
            "oracle_retrieval": self.rate("oracle_retrieval"),
            # With the right spans for free, a frame is exact whenever its scenario is.
            "oracle_filling": self.scenario_match,
            "malformed": self.rate("malformed"),
            "slices": {name: {"n": self.saw[name], "exact_match": self.rate(name)} for name in SLICES},
        }


def score(
    examples: Iterable[Example], predictions: Iterable[Prediction], *, by: EvaluationContext | None = None
) -> Scores:
    """Score labelled examples against their predictions.

    Only ``declined`` and ``exact_match_served`` depend on the threshold; the rest judge the best frame.
    """
    scores, now = Scores(), datetime.now()
    by = by or EvaluationContext()
    for example, prediction in zip(examples, predictions, strict=True):
        text, gold = example.text, example.gold
        frame = prediction.frame
        exact = same_frame(text, gold, frame)
        outcomes = {
            "exact_match": exact,
            "declined": by.declines(prediction),
            "exact_match_served": by.serves_rightly(example, prediction),
            "unordered_exact_match": exact or _unordered(_meaning(text, gold)) == _unordered(_meaning(text, frame)),
            "scenario_match": frame is not None and frame.scenario == gold.scenario,
            "intent_accuracy": frame is not None and frame.label == gold.label,
            "malformed": prediction.malformed > 0,
            "unsupported" if is_unsupported(gold) or gold.label in by.bank.off_topic else "supported": exact,
        }
        if by.bank.slots:
            expected, given = _resolved_meanings(text, gold, frame, by.bank, now)
            outcomes["value_exact_match"] = expected == given
            outcomes["unordered_value_exact_match"] = _unordered(expected) == _unordered(given)
        if by.train_scenarios is not None:
            outcomes["known_scenario" if gold.scenario in by.train_scenarios else "unknown_scenario"] = exact
        if by.train_texts is not None and text_key(text) not in by.train_texts:
            outcomes["not_in_train"] = exact
        if prediction.ranking is not None:
            retrieved = worded(gold).scenario
            outcomes |= {f"recall_at_{k}": retrieved in prediction.ranking[:k] for k in RECALL_AT}
            outcomes["oracle_retrieval"] = same_frame(text, gold, prediction.oracle)
        scores.count(outcomes, example.count)
        wanted, filled = slot_texts(text, gold), slot_texts(text, frame)
        for measure, slots in (("slot_recall", wanted), ("slot_precision", filled)):
            scores.hit[measure] += example.count * (wanted & filled).total()
            scores.saw[measure] += example.count * slots.total()
    return scores


def slot_texts(text: str, frame: Frame | None) -> Counter[tuple[str, str]]:
    """The frame's leaves as (label, ``filling``)."""
    return Counter((leaf.label, filling(text, leaf)) for leaf in (frame.leaves() if frame else ()))


_Meaning = tuple[str, str, tuple["_Meaning", ...]]
"""A node's label, a leaf's words or value, and the node's children."""


def _meaning(text: str, node: Frame | None, *, values: bool = False) -> _Meaning:
    if node is None:
        return "", "", ()
    if not node.is_leaf:
        return node.label, "", tuple(_meaning(text, child, values=values) for child in node.children)
    if values and node.value is not None:
        return node.label, str(node.value).removesuffix(".0"), ()
    return node.label, filling(text, node), ()


def _unordered(meaning: _Meaning) -> _Meaning:
    label, content, children = meaning
    return label, content, tuple(sorted(map(_unordered, children)))


def _resolved_meanings(
    text: str, gold: Frame, frame: Frame | None, bank: Bank, now: datetime
) -> tuple[_Meaning, _Meaning]:
    """Both frames with each leaf's value, period or recurrence, or its words where it resolves to none.

    An annotation's own value stands for a slot with a list. Other tools write dates and numbers in forms of their own,
    and against another day, so those are resolved from the words.
    """

    def resolved(node: Frame) -> Frame:
        if not node.is_leaf:
            return replace(node, children=tuple(map(resolved, node.children)))
        if node.is_implied:
            return node
        spec = bank.slots.get(node.label)
        if spec is None or (node.value is not None and not spec.is_typed and spec.phrases):
            return node if spec else replace(node, value=None)
        reading = read_slot(spec, node.text_in(text), now, bank.locale)
        return replace(node, value=reading and (reading.period or reading.rrule or reading.value))

    return _meaning(text, resolved(gold), values=True), _meaning(text, frame and resolved(frame), values=True)
