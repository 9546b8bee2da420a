"""A map in memory: today's examples at their places, with what the run predicts for them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from raf_core.analysis.projection import neighbours, place_scenarios
from raf_core.data.frames import Frame, same_frame
from raf_workspace.data.examples import StoredExample


@dataclass(frozen=True, eq=False)
class Point:
    """``out_of_fold`` says that the prediction is from one of the audit's models, which never saw this train row."""

    example: StoredExample
    x: float
    y: float
    predicted: Frame | None
    confidence: float
    out_of_fold: bool = False

    @property
    def id(self) -> str:
        return str(self.example.id)

    @cached_property
    def outcome(self) -> str:
        """``right``, ``filling`` (the right scenario with a wrong span) or ``retrieval`` (a wrong scenario)."""
        if same_frame(self.example.text, self.example.gold, self.predicted):
            return "right"
        return "filling" if self.predicted and self.predicted.scenario == self.example.gold.scenario else "retrieval"


@dataclass(frozen=True)
class Marker:
    """A scenario of the bank at its place, with how many of the map's examples have it."""

    scenario: str
    x: float
    y: float
    examples: int


@dataclass(frozen=True, eq=False)
class Map:
    """``vectors`` has a row for each point, and ``bank`` a vector for each scenario (none, if the run has no bank).

    ``total`` counts the examples in the map's scope, which is more than the points if the map is a sample or
    lacks ``missing`` examples that were added or reworded after it was drawn. ``unused`` are the scope's
    scenarios that have no example at all.
    """

    points: tuple[Point, ...]
    vectors: np.ndarray
    bank: Mapping[str, np.ndarray]
    total: int
    missing: int
    unused: tuple[str, ...] = ()

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {point.id: row for row, point in enumerate(self.points)}

    @cached_property
    def _members(self) -> dict[str, list[int]]:
        members = defaultdict(list)
        for row, point in enumerate(self.points):
            members[point.example.gold.scenario].append(row)
        return dict(members)

    def points_of(self, ids: Iterable[str]) -> list[Point]:
        """The points of those of these examples that are on the map, once each."""
        return [self.points[self._rows[id]] for id in dict.fromkeys(ids) if id in self._rows]

    def nearest(self, point: Point, count: int = 10) -> list[tuple[Point, float]]:
        """The other points that are most like this one in the model's space, with their cosines."""
        own = self._rows[point.id]
        rows, cosines = neighbours(self.vectors[own : own + 1], self.vectors, count + 1)
        ranked = zip(rows[0].tolist(), cosines[0].tolist(), strict=True)
        return [(self.points[row], cosine) for row, cosine in ranked if row != own][:count]

    def markers(self, scenarios: Sequence[str]) -> list[Marker]:
        """A marker for each of these scenarios that is in the bank."""
        scenarios = [scenario for scenario in scenarios if scenario in self.bank]
        if not scenarios or not self.points:
            return []
        members = [self._members.get(scenario, []) for scenario in scenarios]
        positions = np.array([(point.x, point.y) for point in self.points])
        placed = place_scenarios(np.stack([self.bank[each] for each in scenarios]), members, self.vectors, positions)
        rows = zip(scenarios, placed.tolist(), members, strict=True)
        return [Marker(scenario, x, y, len(own)) for scenario, (x, y), own in rows]


def filter_points(
    points: Iterable[Point],
    *,
    search: str = "",
    splits: Sequence[str] = (),
    label: str | None = None,
    wrong: bool = False,
) -> list[Point]:
    """The points whose text has every word of ``search``, in any case, and that meet the other conditions given."""
    words = search.casefold().split()
    return [
        point
        for point in points
        if (not splits or point.example.split in splits)
        and all(word in point.example.text.casefold() for word in words)
        and (label is None or any(node.label == label for node in point.example.gold.walk()))
        and (not wrong or point.outcome != "right")
    ]
