"""Exact matching: the text of a train example gets that example's frame, whatever the model makes of it.

Case and the amount of white space do not count. The table holds hashes, so a package does not spell out its examples.
"""

from __future__ import annotations

import hashlib
import json
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import Any

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.expectations import NOTHING, Expectation
from raf_core.data.frames import Frame, extent, filling, fit_frame, squeeze
from raf_core.data.notation import read_scenario

Entry = tuple[str, tuple[int | str, ...]]
"""A scenario, and the start and end of each node under its root; -1 where the example does not give them.

They count the text's case-folded characters other than white space. An implied value has its JSON in their place.
"""


@dataclass(frozen=True, eq=False)
class Matches:
    table: Mapping[str, Entry] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Iterable[Example], bank: Bank | None = None) -> Matches:
        """Examples that disagree on a text match only as they are spelled, and not at all if that is a tie too."""
        groups, opened = defaultdict(list), (bank or Bank(())).opened
        for row in rows:
            key, entry = _entry(row.text, row.gold)
            groups[_within(key, opened(row.expectation))].append((entry, row))
        table = {}
        for key, group in groups.items():
            if agreed := _agreed(group):
                table[key] = agreed
                continue
            for text in {row.text for _, row in group}:
                if agreed := _agreed([pair for pair in group if pair[1].text == text]):
                    table[_within(_hash(f"={text}"), opened(group[0][1].expectation))] = agreed
        return cls(table)

    def find(self, text: str, expected: Expectation = NOTHING) -> Frame | None:
        """The frame of the example that has this text in just this context."""
        keys = (_within(key, expected) for key in (_key(text), _hash(f"={text}")))
        if not (entry := next(filter(None, map(self.table.get, keys)), None)):
            return None
        places, offsets = _places(text), iter(entry[1])

        def filled(node: Frame) -> Frame:
            if isinstance(first := next(offsets), str):
                return Frame(node.label, value=json.loads(first))
            last = int(next(offsets))
            children, end = tuple(map(filled, node.children)), bisect_left(places, last)
            span = (
                extent(Frame(node.label, children)) if first < 0 else (min(bisect_right(places, first) - 1, end), end)
            )
            return Frame(node.label, children, *(span or (None, None)))

        root = read_scenario(entry[0])
        frame = Frame(root.label, tuple(map(filled, root.children)))
        return fit_frame(text, frame) if any(isinstance(each, str) for each in entry[1]) else frame

    def to_dict(self) -> dict[str, Any]:
        scenarios = {name: at for at, name in enumerate(sorted({scenario for scenario, _ in self.table.values()}))}
        rows = {key: [scenarios[scenario], *places] for key, (scenario, places) in sorted(self.table.items())}
        return {"scenarios": list(scenarios), "rows": rows}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Matches:
        return cls({key: (data["scenarios"][row[0]], tuple(row[1:])) for key, row in data["rows"].items()})


@lru_cache(maxsize=65_536)  # The live parser asks again after every edit.
def _entry(text: str, frame: Frame) -> tuple[str, Entry]:
    places: list[int | str] = []
    for node in (node for child in frame.children for node in child.walk()):
        edges = (-1 if edge is None else len(squeeze(text[:edge]).casefold()) for edge in (node.start, node.end))
        places += [json.dumps(node.value)] if node.is_implied else edges
    return _key(text), (frame.scenario, tuple(places))


def _agreed(group: Sequence[tuple[Entry, Example]]) -> Entry | None:
    """The fullest entry of examples that have the same scenario and the same words in each leaf."""

    def meaning(row: Example) -> tuple[str, ...]:
        return row.gold.scenario, *(filling(row.text, leaf).casefold() for leaf in row.gold.leaves())

    agree = len(group) == 1 or len({meaning(row) for _, row in group}) == 1
    return max((entry for entry, _ in group), key=lambda entry: (-entry[1].count(-1), repr(entry))) if agree else None


def _places(text: str) -> list[int]:
    """For each offset in the text, what an ``Entry`` counts it as."""
    return [0, *accumulate(0 if character.isspace() else len(character.casefold()) for character in text)]


def _key(text: str) -> str:
    return _hash(" " + " ".join(text.casefold().split()))


def _within(key: str, expected: Expectation) -> str:
    return _hash(json.dumps([key, expected])) if expected else key


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()
