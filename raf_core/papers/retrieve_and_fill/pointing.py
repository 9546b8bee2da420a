"""Filling a scenario: from a pointer's scores to spans that stand in order and do not overlap."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from raf_core.config import PapersConfig
from raf_core.data.frames import Frame
from raf_core.data.notation import read_scenario
from raf_core.data.words import Span


@dataclass(frozen=True)
class FilledScenario:
    """A filled scenario, and the pointer's log-probability of its spans."""

    frame: Frame
    log_probability: float


class SlotFiller:
    """Fills scenarios for one utterance.

    ``tags`` is None without verification; else it is the tagger's ``[words, 1 + 2 * slots]`` log-probabilities,
    of outside and then of begin and inside for each slot in the order that ``slots`` gives.
    """

    def __init__(
        self,
        words: Sequence[Span],
        tags: np.ndarray | None,
        slots: Mapping[str, int],
        empty_slots: Container[str],
        config: PapersConfig,
    ) -> None:
        self._words, self._slots, self._empty_slots = words, slots, empty_slots
        self._verifies, self._config = tags is not None, config
        self._starts = self._ends = np.zeros((len(slots) + 1, len(words)))
        if tags is not None:
            tags = tags.T.astype(np.float64)
            outside, new = tags[0], tags.max(0) + config.new_slot
            begin, inside = np.vstack([tags[1::2], new]) - outside, np.vstack([tags[2::2], new]) - outside
            # With running sums, a span's gain over leaving its words outside is a term for each of its two ends.
            self._outside, self._ends = float(outside.sum()), inside.cumsum(1)
            self._starts = begin - self._ends

    def shortlist(self, ranking: Mapping[str, float]) -> dict[str, float]:
        """The retrieved scenarios that are worth filling, with their scores, from the retriever's log-probabilities.

        Verification adds the log-probability of the best tagging that spells a scenario's leaves.
        """
        if self._verifies:
            ranking = {
                scenario: self._config.retrieval_weight * score
                + self._outside
                + best_spans(*self._gains(read_scenario(scenario)))[0]
                for scenario, score in ranking.items()
            }
        return dict(sorted(ranking.items(), key=lambda item: -item[1])[: self._config.candidates])

    def fill(self, scenario: Frame, pointers: np.ndarray) -> FilledScenario:
        """``pointers`` is ``[leaves, 2, 1 + words]`` log-probabilities of first and last words, 0 being none."""
        starts, ends, empties = self._gains(scenario)
        first, last = (pointers[:, side, 1:] for side in (0, 1))
        nothing = pointers[:, :, 0].sum(1)
        _, spans = best_spans(starts + first, ends + last, empties + nothing)
        chosen = (first[i, a] + last[i, b - 1] if a < b else nothing[i] for i, (a, b) in enumerate(spans))
        return FilledScenario(fill_scenario(scenario, self._words, spans), float(sum(chosen)))

    def _gains(self, scenario: Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tagger's scores of a scenario's leaves, in the form that ``best_spans`` takes."""
        labels = [leaf.label for leaf in scenario.leaves()]
        rows = [self._slots.get(label, -1) for label in labels]
        may_be_empty = [label in self._empty_slots for label in labels]
        empties = np.where(may_be_empty, self._config.empty_slot, self._config.never_empty)
        return self._starts[rows], self._ends[rows], empties


def best_spans(starts: np.ndarray, ends: np.ndarray, empties: np.ndarray) -> tuple[float, list[tuple[int, int]]]:
    """The best total score of a span for each leaf, in order, and those spans as (first word, last word + 1).

    A leaf that covers words ``a`` to ``b`` scores ``starts[leaf, a] + ends[leaf, b]``, and one that covers none
    scores ``empties[leaf]``. That is finite, so there is always an answer.
    """
    leaves, words = starts.shape
    # best[leaf, place] is the best score of the leaves before that one, within the words before that place.
    best = np.zeros((leaves + 1, words + 1))
    closed = np.full((leaves, words + 1), -np.inf)
    for leaf in range(leaves):
        closed[leaf, 1:] = np.maximum.accumulate(best[leaf, :-1] + starts[leaf]) + ends[leaf]
        best[leaf + 1] = np.maximum(np.maximum.accumulate(closed[leaf]), best[leaf] + empties[leaf])
    spans = []
    place = words
    for leaf in reversed(range(leaves)):
        end = int(closed[leaf, : place + 1].argmax())
        if closed[leaf, end] >= best[leaf, place] + empties[leaf]:
            place = int((best[leaf, :end] + starts[leaf, :end]).argmax())
            spans.append((place, end))
        else:
            spans.append((place, place))
    return float(best[-1, -1]), spans[::-1]


def fill_scenario(scenario: Frame, words: Sequence[Span], spans: Sequence[tuple[int, int]]) -> Frame:
    """The scenario with a span of words in each leaf. An empty leaf stands where the one before it ends."""

    def offsets() -> Iterator[Span]:
        reached = 0
        for first, end in spans:
            start, reached = (words[first][0], words[end - 1][1]) if first < end else (reached, reached)
            yield start, reached

    remaining = offsets()

    def fill(node: Frame) -> Frame:
        if node.is_leaf:
            return Frame(node.label, (), *next(remaining))
        return Frame(node.label, tuple(fill(child) for child in node.children))

    return fill(scenario)
