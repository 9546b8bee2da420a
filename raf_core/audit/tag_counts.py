"""How often each word has each tag, by its neighbours. This counts all rows; the parser may have had a sample."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from math import log

from raf_core.audit.rows import FLOOR, Row


class TagCounts:
    """Leave-one-out counts: each method takes one of the counted rows, and counts only the others."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._own = {row: Counter(_facts(row)) for row in rows}
        self._all: Counter[Hashable] = Counter()
        for facts in self._own.values():
            self._all.update(facts)

    def surprise(self, row: Row) -> float:
        """The negative log probability of the row's least likely tag, given the word and its neighbours.

        The counts are smoothed with the parser's probability.
        """
        believed = 1.0
        for contexts, tag, probabilities in zip(_contexts(row), row.tags, row.tag_probabilities, strict=True):
            (hits, seen), *sides, both = (
                (self._others(row, (each, tag)), self._others(row, each)) for each in contexts
            )
            alone = (hits + probabilities.get(tag, FLOOR)) / (seen + 1)
            beside = sum((same + alone) / (total + 1) for same, total in sides) / 2
            believed = min(believed, (both[0] + beside) / (both[1] + 1))
        return -log(max(believed, FLOOR))

    def rarest_label(self, row: Row) -> int:
        """How many other train rows have the rarest of its labels."""
        return min(self._others(row, ("taught", node.label)) for node in row.example.gold.walk())

    def _others(self, row: Row, fact: Hashable) -> int:
        return self._all.get(fact, 0) - self._own[row].get(fact, 0)


def _facts(row: Row) -> Iterator[Hashable]:
    if row.example.split == "train":
        yield from {("taught", node.label) for node in row.example.gold.walk()}
    for contexts, tag in zip(_contexts(row), row.tags, strict=True):
        yield from contexts
        yield from ((context, tag) for context in contexts)


def _contexts(row: Row) -> list[tuple[Hashable, ...]]:
    """For each word: itself, with the word before, with the word after, and with both."""
    padded = ("", *row.shapes, "")
    return [
        (("word", word), ("left", before, word), ("right", word, after), ("both", before, word, after))
        for before, word, after in zip(padded, padded[1:], padded[2:], strict=False)
    ]
