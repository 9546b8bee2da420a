"""Numbers that say how well a frame suits a row: by the model's beliefs, and by what the other rows do.

A row's own annotation is taken out of every count. So any frame can be judged for it on equal terms: the given
one, a damaged one or a repair.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from math import log, log1p

from raf_core.audit.differences import Difference, compare_frames
from raf_core.audit.rows import FLOOR, Row, tag_words
from raf_core.data.frames import Frame, same_frame
from raf_core.data.words import word_range
from raf_core.inference.predictions import RANKING_DEPTH

_KINDS = ("intent", "missing_slot", "extra_slot", "wrong_slot", "boundary", "structure")
_CANDIDATES = 4


class Usage:
    """How often the rows use each scenario, label, phrase and tag, and in what company."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.counts: Counter[Hashable] = Counter()
        for row in rows:
            self.counts.update(_facts(row))


def _facts(row: Row) -> Iterator[Hashable]:
    frame = row.example.gold
    yield from (("scenario", frame.scenario), ("intent", frame.label), ("rows",))
    yield from _pairs(frame)
    if row.example.split == "train":
        yield from (("trained", label) for label in {node.label for node in frame.walk()})
    for leaf in frame.leaves():
        yield "value", _phrase(row, leaf), leaf.label
    for contexts, tag in zip(_contexts(row), row.tags, strict=True):
        yield from contexts
        yield from ((context, tag) for context in contexts)
    for cue in _cues(row):
        yield from (cue, (cue, frame.label))


def _pairs(frame: Frame) -> list[Hashable]:
    return [("child", node.label, child.label) for node in frame.walk() for child in node.children]


def _phrase(row: Row, leaf: Frame) -> tuple[str, ...]:
    return row.shapes[slice(*word_range(row.words, leaf.start or 0, leaf.end or 0))]


def _contexts(row: Row) -> list[tuple[Hashable, ...]]:
    """For each word: itself, with the word before, with the word after, and with both."""
    padded = ("", *row.shapes, "")
    return [
        (("word", word), ("left", before, word), ("right", word, after), ("both", before, word, after))
        for before, word, after in zip(padded, padded[1:], padded[2:], strict=False)
    ]


def _cues(row: Row) -> list[Hashable]:
    words = [("cue", word) for word in row.shapes]
    return list(dict.fromkeys([*words, *(("cue", *pair) for pair in pairwise(("", *row.shapes)))]))


class Judge:
    """Measures frames against one row."""

    def __init__(self, row: Row, usage: Usage) -> None:
        self._row, self._all, self._own = row, usage.counts, Counter(_facts(row))
        self._contexts, self._cues = _contexts(row), _cues(row)
        self._word_cache: dict[tuple[int, str], tuple[float, ...]] = {}

    def others(self, fact: Hashable) -> int:
        return self._all.get(fact, 0) - self._own.get(fact, 0)

    def uses(self, leaf: Frame) -> int:
        """How often other rows give these words this label."""
        return self.others(("value", _phrase(self._row, leaf), leaf.label))

    def signals(self, frame: Frame) -> list[float]:
        return [*self._by_words(frame), *self._by_intent(frame), *self._by_candidates(frame), *self._by_habit(frame)]

    def _word(self, word: int, tag: str) -> tuple[float, ...]:
        """Log probabilities of the tag: the model's, then that belief updated by the counts in each context."""
        if (word, tag) not in self._word_cache:
            belief = self._row.tag_beliefs[word].get(tag, FLOOR)
            counts = [(self.others((context, tag)), self.others(context)) for context in self._contexts[word]]
            alone = (counts[0][0] + belief) / (counts[0][1] + 1)
            left, right = ((hits + alone) / (total + 1) for hits, total in counts[1:3])
            both = (counts[3][0] + (left + right) / 2) / (counts[3][1] + 1)
            # The same with no model, and no opinion on a word never seen.
            counted = (counts[0][0] + 0.5) / (counts[0][1] + 0.5)
            close = (counts[1][0] + counts[2][0] + counted) / (counts[1][1] + counts[2][1] + 1)
            label = self._row.label_belief(word, tag[2:] or None)
            values = (belief, label, alone, left, right, both, counted, close)
            self._word_cache[word, tag] = tuple(log(max(value, FLOOR)) for value in values)
        return self._word_cache[word, tag]

    def _by_words(self, frame: Frame) -> list[float]:
        row = self._row
        table = [self._word(word, tag) for word, tag in enumerate(tag_words(row.words, frame))] or [(0.0,) * 8]
        columns = list(zip(*table, strict=True))
        worst = min(range(len(table)), key=lambda word: table[word][0] + table[word][5])
        best = [max(beliefs.values(), default=FLOOR) for beliefs in row.tag_beliefs] or [1.0]
        return [
            *map(min, columns),
            *table[worst],
            -log1p(-sum(columns[0])),
            log1p(sum(value < log(0.5) for value in columns[0])),
            log(1.001 - min(best[worst], 1)),
            log(1.001 - min(*best, 1)),
            *(log1p(self.others(context)) for context in (self._contexts[worst] if row.words else ("",) * 4)),
            log(len(table)),
        ]

    def _by_intent(self, frame: Frame) -> list[float]:
        beliefs = self._row.intent_beliefs
        rival = max((value for label, value in beliefs.items() if label != frame.label), default=FLOOR)
        # How much more often each word or pair comes with this intent than the intent's share would have it.
        share = (self.others(("intent", frame.label)) + 0.5) / (self.others(("rows",)) + 1)
        counts = [(self.others((cue, frame.label)), self.others(cue)) for cue in self._cues] or [(0, 0)]
        given = [(hits + share) / (total + 1) for hits, total in counts]
        return [
            log(beliefs.get(frame.label, FLOOR)),
            log(1.0001 - min(rival, 1)),
            log(share),
            log(min(given)),
            log(max(given)),
            log(min(given) / share),
            sum(log(value / share) for value in given) / len(given),
        ]

    def _by_candidates(self, frame: Frame) -> list[float]:
        text, prediction = self._row.example.text, self._row.prediction
        own = sum(one.probability for one in prediction.candidates if same_frame(text, frame, one.frame))
        # A slip is one step from the truth, so belief in frames one step away counts for more than belief in others.
        near = dict.fromkeys(_KINDS, 0.0)
        nearest: tuple[float, Frame, Sequence[Difference]] = (0.0, frame, ())
        for candidate in prediction.candidates[:_CANDIDATES]:
            if differences := compare_frames(text, frame, candidate.frame):
                if len(differences) == 1:
                    near[differences[0].kind] += candidate.probability
                if (weight := candidate.probability * 0.1 ** len(differences)) > nearest[0]:
                    nearest = weight, candidate.frame, differences
        _, rival, changes = nearest
        ranking = prediction.ranking or [candidate.scenario for candidate in prediction.candidates]
        leaves = [difference for difference in changes if difference.kind not in ("intent", "structure")]
        return [
            log(own + FLOOR),
            log(1.001 - min(sum(near.values()), 1)),
            *near.values(),
            prediction.confidence,
            log1p(ranking.index(frame.scenario) if frame.scenario in ranking else RANKING_DEPTH),
            log1p(len(changes)),
            log1p(self.others(("scenario", rival.scenario))),
            log1p(max((self.uses(leaf.given) for leaf in leaves if leaf.given), default=0)),
            log1p(max((self.uses(leaf.suggested) for leaf in leaves if leaf.suggested), default=0)),
        ]

    def _by_habit(self, frame: Frame) -> list[float]:
        leaves = frame.leaves()
        plenty = self.others(("rows",))
        return [
            log1p(self.others(("scenario", frame.scenario))),
            log1p(min(map(self.others, _pairs(frame)), default=plenty)),
            log1p(min(self.others(("trained", node.label)) for node in frame.walk())),
            log1p(min(map(self.uses, leaves), default=plenty)),
            log1p(len(leaves)),
            log1p(sum(node.is_intent for node in frame.walk()) - 1),
        ]
