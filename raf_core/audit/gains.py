"""What each kind of work is expected to gain, by a learning curve.

The share of mistakes falls as a power of the train rows, ``rows ** -slope``, overall and for each label. So one more
row gains in proportion to the chance that the parser gets such a row wrong today.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from raf_core.analysis.power_law import USUAL_SLOPE, rows_to_halve
from raf_core.data.examples import Example
from raf_core.data.frames import INTENT, Frame, same_frame
from raf_core.inbox.ordering import teaching_order
from raf_core.pipeline.predictions import Prediction

BATCH = 10

_CONSIDERED = 1000
_FEWEST_MISSES, _STARVED = 2, 10
_DESCRIPTION_ROWS = 0.5  # The live parser learns a description as it does a row, but users do not speak so.
_CORRECTION_ROWS = 2.0  # A correction removes a wrong row as well as adding a right one.


@dataclass(frozen=True)
class Work:
    """``actions`` of one ``kind`` (label, write, describe, check or settle), and the exact match that they should gain.

    ``subject`` is the label to write for or describe, or the finding to settle. ``ids`` are the examples to label or
    check. ``have`` counts the label's train rows.
    """

    kind: str
    actions: int
    gain: float
    subject: str = ""
    ids: tuple[str, ...] = ()
    have: int = 0


@dataclass(frozen=True)
class Curve:
    """``judged`` pairs annotated examples with predictions that were made without them."""

    judged: Sequence[tuple[Example, Prediction]]
    train: Sequence[Example]
    slope: float = USUAL_SLOPE

    def labelling(self, unlabelled: Sequence[tuple[Example, Prediction]]) -> Iterator[Work]:
        """The work of labelling the utterances that the inbox would put first."""
        least_sure = sorted(unlabelled, key=lambda pair: pair[1].confidence)[:_CONSIDERED]
        known = [prediction for example, prediction in self.judged if example.split == "train"][:_CONSIDERED]
        if least_sure:
            order = teaching_order(
                [pair[1] for pair in least_sure], known, [pair[0].count for pair in least_sure], BATCH
            )
            best = [least_sure[place] for place in order[:BATCH]]
            gain = self._gain(sum(1 - prediction.confidence for _, prediction in best))
            yield Work("label", len(best), gain, ids=tuple(str(example.id) for example, _ in best))

    def checking(self, suspects: Sequence[tuple[Example, float]]) -> Iterator[Work]:
        """The work of checking the train rows most likely to be wrong. ``suspects`` has each row's probability."""
        if best := sorted((pair for pair in suspects if pair[0].split == "train"), key=lambda pair: -pair[1])[:BATCH]:
            gain = self._gain(_CORRECTION_ROWS * sum(chance for _, chance in best))
            yield Work("check", len(best), gain, ids=tuple(str(example.id) for example, _ in best))

    def settling(self, key: str, examples: Collection[Example]) -> Iterator[Work]:
        """The work of settling an ambiguous slot. Its rows are then expected to fail only as often as others."""
        disputed = {example.id for example in examples}
        missed = [example.id in disputed for example in self._missed()]
        if (excess := sum(missed) - len(disputed) * len(missed) / max(1, len(self.judged))) > 0:
            yield Work("settle", 1, excess / len(self.judged), key)

    def teaching(self, described: Collection[str]) -> Iterator[Work]:
        """The work of writing rows for labels that have too few, and descriptions for labels that lack one.

        A slot that has rows learns nothing from a description.
        """
        have = Counter(label for example in self.train for label in _labels(example.gold))
        blame: defaultdict[str, float] = defaultdict(float)
        for example, prediction in self.judged:
            lost = _labels(example.gold) - _labels(prediction.frame)
            for label in (lost := lost & {example.gold.label} or lost):
                blame[label] += 1 / len(lost)
        for label, misses in blame.items():
            if misses < _FEWEST_MISSES:
                continue
            loss, rows = misses / len(self.judged), have[label] + 1
            if label not in described and (label.startswith(INTENT) or not have[label]):
                yield Work("describe", 1, loss * self._cut(rows, _DESCRIPTION_ROWS), label, have=have[label])
            if have[label] < _STARVED:
                yield Work("write", rows_to_halve(have[label], self.slope), loss / 2, label, have=have[label])

    def _missed(self) -> list[Example]:
        return [row for row, prediction in self.judged if not same_frame(row.text, row.gold, prediction.frame)]

    def _gain(self, mistakes: float) -> float:
        """The exact match gained by adding rows, of which the parser now gets ``mistakes`` wrong."""
        error = (len(self._missed()) + 1) / (len(self.judged) + 2)
        return error * self._cut(len(self.train) + 1, mistakes / error)

    def _cut(self, rows: float, more: float) -> float:
        return float(1 - (rows / (rows + more)) ** self.slope)


def _labels(frame: Frame | None) -> set[str]:
    return {node.label for node in frame.walk()} if frame else set()
