"""Slips that an annotator might make, so that the audit can learn what one looks like in this data."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from random import Random

from raf_core.audit.differences import Difference, Kind, apply_differences
from raf_core.audit.rows import OUTSIDE, Row
from raf_core.data.frames import Frame, same_frame
from raf_core.data.words import word_range

# People overlook slots more often than they invent them.
_KINDS: dict[Kind, int] = {"intent": 2, "missing_slot": 2, "wrong_slot": 2, "boundary": 2, "extra_slot": 1}
_ATTEMPTS = 6


class Noise:
    """Damages frames with the labels that the data itself uses in such places."""

    def __init__(self, rows: Iterable[Row], seed: int = 0) -> None:
        self._random = Random(seed)
        self._intents: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._slots: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for row in rows:
            frame = row.example.gold
            self._intents[row.example.domain][frame.label] += 1
            self._slots[frame.label].update(leaf.label for leaf in frame.leaves())

    def damage(self, row: Row) -> Frame | None:
        """The row's frame with one slip in it; None if none would fit."""
        text, frame = row.example.text, row.example.gold
        for kind in self._random.choices(list(_KINDS), list(_KINDS.values()), k=_ATTEMPTS):
            slip = self._slip(kind, row)
            damaged = slip and apply_differences(text, frame, [slip])
            if damaged and not same_frame(text, frame, damaged):
                return damaged
        return None

    def _slip(self, kind: Kind, row: Row) -> Difference | None:
        frame, leaves = row.example.gold, row.example.gold.leaves()
        if kind == "intent":
            intents = self._intents[row.example.domain]
            # An intent that takes the same slots is the easier one to mistake for it.
            fitting = {name: n for name, n in intents.items() if all(self._slots[name][x.label] for x in leaves)}
            label = (self._random.random() < 0.8 and self._other(fitting, frame.label)) or self._other(
                intents, frame.label
            )
            return Difference(kind, frame, Frame(label)) if label else None
        if kind == "extra_slot":
            free = [span for span, tag in zip(row.words, row.tags, strict=True) if tag == OUTSIDE]
            label = self._other(self._slots[frame.label], None)
            return Difference(kind, None, Frame(label, (), *self._random.choice(free))) if free and label else None
        if not leaves:
            return None
        leaf = self._random.choice(leaves)
        if kind == "missing_slot":
            return Difference(kind, leaf, None)
        if kind == "wrong_slot":
            label = self._other(self._slots[frame.label], leaf.label)
            return Difference(kind, leaf, replace(leaf, label=label)) if label else None
        ends = list(word_range(row.words, leaf.start or 0, leaf.end or 0))
        ends[self._random.randrange(2)] += self._random.choice((-2, -1, -1, -1, 1, 1, 1, 2))
        if not 0 <= ends[0] < ends[1] <= len(row.words):
            return None
        return Difference(kind, leaf, replace(leaf, start=row.words[ends[0]][0], end=row.words[ends[1] - 1][1]))

    def _other(self, counts: dict[str, int], label: str | None) -> str | None:
        # Common labels are picked by mistake more often than rare ones, but not in proportion.
        others = {name: count**0.5 for name, count in counts.items() if name != label}
        return self._random.choices(list(others), list(others.values()))[0] if others else None
