"""Scores of predictions against examples, weighted by each example's count."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import Any

from raf_core.data.examples import Example
from raf_core.data.frames import Frame, same_frame, squeeze
from raf_core.inference.predictions import Prediction

RECALL_AT = (1, 3, 5, 10, 20)
SLICES = ("known_scenario", "unknown_scenario", "supported", "unsupported", "not_in_train")
_UNSUPPORTED = ("unsupported", "out_of_scope", "nlu_fallback")


def is_unsupported(frame: Frame) -> bool:
    """Whether the root intent's name marks a request that the assistant does not serve."""
    return frame.label[3:].lower().startswith(_UNSUPPORTED)


def text_key(text: str) -> str:
    """What two utterances share when they count as the same text: all but case and whitespace."""
    return squeeze(text).casefold()


@dataclass(frozen=True)
class Scores:
    """Counts that add up: for each measure, the weight of the rows that it ``hit`` out of those it ``saw``.

    A measure that saw no rows is None.
    """

    hit: Counter[str] = field(default_factory=Counter)
    saw: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: Scores) -> Scores:
        return Scores(self.hit + other.hit, self.saw + other.saw)

    def rate(self, measure: str) -> float | None:
        return self.hit[measure] / self.saw[measure] if self.saw[measure] else None

    @property
    def n(self) -> int:
        return self.saw["exact_match"]

    @property
    def exact_match(self) -> float | None:
        return self.rate("exact_match")

    @property
    def scenario_match(self) -> float | None:
        return self.rate("scenario_match")

    @property
    def slot_f1(self) -> float | None:
        """Micro F1 over leaf slots, each a label with its text."""
        slots = self.saw["slot_precision"] + self.saw["slot_recall"]
        return 2 * self.hit["slot_recall"] / slots if slots else None

    def to_dict(self) -> dict[str, Any]:
        """The JSON form that ``raf evaluate`` prints."""
        return {
            "n": self.n,
            "exact_match": self.exact_match,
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
    examples: Iterable[Example],
    predictions: Iterable[Prediction],
    *,
    train_scenarios: Container[str] | None = None,
    train_texts: Container[str] | None = None,
) -> Scores:
    """Score labelled examples against their predictions.

    ``train_scenarios`` gives the known and unknown slices, and ``train_texts``, which holds ``text_key``s,
    the slice without the rows that also occur in train.
    """
    scores = Scores()
    for example, prediction in zip(examples, predictions, strict=True):
        text, gold, frame = example.text, example.gold, prediction.frame
        exact = same_frame(text, gold, frame)
        outcomes = {
            "exact_match": exact,
            "scenario_match": frame is not None and frame.scenario == gold.scenario,
            "intent_accuracy": frame is not None and frame.label == gold.label,
            "malformed": prediction.malformed > 0,
            "unsupported" if is_unsupported(gold) else "supported": exact,
        }
        if train_scenarios is not None:
            outcomes["known_scenario" if gold.scenario in train_scenarios else "unknown_scenario"] = exact
        if train_texts is not None and text_key(text) not in train_texts:
            outcomes["not_in_train"] = exact
        if prediction.ranking is not None:
            outcomes |= {f"recall_at_{k}": gold.scenario in prediction.ranking[:k] for k in RECALL_AT}
            outcomes["oracle_retrieval"] = same_frame(text, gold, prediction.oracle)
        for measure, hit in outcomes.items():
            scores.hit[measure] += example.count * hit
            scores.saw[measure] += example.count
        wanted, given = slot_texts(text, gold), slot_texts(text, frame)
        for measure, slots in (("slot_recall", wanted), ("slot_precision", given)):
            scores.hit[measure] += example.count * (wanted & given).total()
            scores.saw[measure] += example.count * slots.total()
    return scores


def slot_texts(text: str, frame: Frame | None) -> Counter[tuple[str, str]]:
    """The frame's leaves as (label, text without whitespace)."""
    return Counter((leaf.label, squeeze(leaf.text_in(text))) for leaf in (frame.leaves() if frame else ()))
