"""Exact matching: the text of a train example gets that example's frame, whatever the model makes of it.

Case and the amount of white space do not count. The table holds hashes, so a package does not spell out its examples.
"""

from __future__ import annotations

import hashlib
import json
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

from raf_core.data.examples import Example, text_key
from raf_core.data.frames import Frame, extent, same_frame, squeeze
from raf_core.data.notation import read_scenario
from raf_core.errors import reading_model
from raf_core.pipeline.predictions import Candidate, Prediction

MATCHES = "matches.json"

Entry = tuple[str, tuple[int, ...]]
"""A scenario, and the start and end of each node under its root; -1 where the example does not give them.

They count the text's case-folded characters other than white space.
"""


@dataclass(frozen=True, eq=False)
class Matches:
    table: Mapping[str, Entry] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Iterable[Example]) -> Matches:
        """Examples that disagree on a text match only as they are spelled, and not at all if that is a tie too."""
        groups = defaultdict(list)
        for row in rows:
            key, entry = _entry(row.text, row.gold)
            groups[key].append((entry, row))
        table = {}
        for key, group in groups.items():
            if agreed := _agreed(group):
                table[key] = agreed
                continue
            for text in {row.text for _, row in group}:
                if agreed := _agreed([pair for pair in group if pair[1].text == text]):
                    table[_hash(f"={text}")] = agreed
        return cls(table)

    def find(self, text: str) -> Frame | None:
        if not (entry := self.table.get(_key(text)) or self.table.get(_hash(f"={text}"))):
            return None
        places, offsets = _places(text), iter(entry[1])

        def filled(node: Frame) -> Frame:
            first, last = next(offsets), next(offsets)
            children, end = tuple(map(filled, node.children)), bisect_left(places, last)
            span = (
                extent(Frame(node.label, children)) if first < 0 else (min(bisect_right(places, first) - 1, end), end)
            )
            return Frame(node.label, children, *(span or (None, None)))

        root = read_scenario(entry[0])
        return Frame(root.label, tuple(map(filled, root.children)))

    def apply(self, prediction: Prediction) -> Prediction:
        """The prediction with the example's frame first, if its text is an example's."""
        if not (frame := self.find(prediction.text)):
            return prediction
        others = [each for each in prediction.candidates if not same_frame(prediction.text, each.frame, frame)]
        best = Candidate(frame, max((each.score for each in prediction.candidates), default=0.0), 1.0)
        candidates = best, *(replace(each, probability=0.0) for each in others[: len(prediction.candidates) - 1])
        return replace(
            prediction, candidates=candidates, confidence=1.0, familiarity=1.0, source="example", malformed=0
        )

    def write(self, folder: Path) -> None:
        scenarios = {name: at for at, name in enumerate(sorted({scenario for scenario, _ in self.table.values()}))}
        rows = {key: [scenarios[scenario], *offsets] for key, (scenario, offsets) in sorted(self.table.items())}
        stored = json.dumps({"scenarios": list(scenarios), "rows": rows}, separators=(",", ":"))
        (folder / MATCHES).write_text(stored, encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Matches:
        with reading_model(folder):
            data = json.loads((folder / MATCHES).read_bytes())
            return cls({key: (data["scenarios"][row[0]], tuple(row[1:])) for key, row in data["rows"].items()})


@lru_cache(maxsize=65_536)  # The live parser asks again after every edit.
def _entry(text: str, frame: Frame) -> tuple[str, Entry]:
    edges = (edge for child in frame.children for node in child.walk() for edge in (node.start, node.end))
    offsets = tuple(-1 if edge is None else len(squeeze(text[:edge]).casefold()) for edge in edges)
    return _key(text), (frame.scenario, offsets)


def _agreed(group: Sequence[tuple[Entry, Example]]) -> Entry | None:
    """The fullest entry of examples that have the same scenario and the same words in each leaf."""

    def meaning(row: Example) -> tuple[str, ...]:
        return row.gold.scenario, *(text_key(leaf.text_in(row.text)) for leaf in row.gold.leaves())

    agree = len(group) == 1 or len({meaning(row) for _, row in group}) == 1
    return max(entry for entry, _ in group) if agree else None


def _places(text: str) -> list[int]:
    """For each offset in the text, what an ``Entry`` counts it as."""
    return [0, *accumulate(0 if character.isspace() else len(character.casefold()) for character in text)]


def _key(text: str) -> str:
    return _hash(" " + " ".join(text.casefold().split()))


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()
