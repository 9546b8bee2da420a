"""A map in memory: today's examples at their places, with what the parser predicts for them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from raf_core.analysis.clusters import NO_CLUSTER, UNNAMED, name_clusters
from raf_core.analysis.projection import neighbours, place_scenarios
from raf_core.data.frames import Frame, same_frame, worded
from raf_core.data.words import Span
from raf_core.wording import quoted
from raf_workspace.data.examples import StoredExample

UNLABELLED, NO_SLOT = "Unlabelled", "Unmarked"

_STRAY_LABELS, _PURE = 0.25, 0.7
_UNFAMILIAR = 0.15
_NEIGHBOURS, _FEWEST_MIXED = 3, 4


@dataclass(frozen=True, eq=False)
class Point:
    """An utterance, or the ``span`` of one. ``judged`` says that a parser which never saw its frame has parsed it."""

    example: StoredExample
    x: float
    y: float
    predicted: Frame | None
    judged: bool = True
    cluster: int = NO_CLUSTER
    familiarity: float | None = None
    span: Span | None = None

    @property
    def id(self) -> str:
        return str(self.example.id) if self.span is None else f"{self.example.id}:{self.span[0]}-{self.span[1]}"

    @property
    def words(self) -> str:
        return self.example.text[slice(*self.span)] if self.span else self.example.text

    @property
    def scenario(self) -> str:
        return self.example.frame.scenario if self.example.frame else UNLABELLED

    @property
    def label(self) -> str:
        """The gold intent, or a span's gold slot."""
        frame = self.example.frame
        return self.slot_in(frame) if self.span else frame.label if frame else UNLABELLED

    def slot_in(self, frame: Frame | None) -> str:
        """The label that a frame gives to exactly this span."""
        leaves = frame.leaves() if frame else ()
        return next((leaf.label for leaf in leaves if (leaf.start, leaf.end) == self.span), NO_SLOT)

    @cached_property
    def outcome(self) -> str:
        """``right``, ``filling`` (a wrong span or implied value), ``retrieval`` (a wrong scenario), or ``unknown``."""
        gold = self.example.frame
        if gold is None or not self.judged:
            return "unknown"
        if self.span:
            return "right" if self.slot_in(gold) == self.slot_in(self.predicted) else "filling"
        if same_frame(self.example.text, gold, self.predicted):
            return "right"
        is_retrieved = self.predicted and worded(self.predicted).scenario == worded(gold).scenario
        return "filling" if is_retrieved else "retrieval"

    @property
    def is_wrong(self) -> bool:
        return self.outcome in ("filling", "retrieval")


@dataclass(frozen=True)
class Marker:
    """A scenario of the bank at its place, with how many of the map's examples have it."""

    scenario: str
    x: float
    y: float
    examples: int


@dataclass(frozen=True, eq=False)
class Cluster:
    """A clump of points. It is ``uncovered`` if they are unlabelled, and unlike what the parser was taught."""

    name: str
    points: tuple[Point, ...]

    @cached_property
    def uncovered(self) -> bool:
        familiarity = [point.familiarity for point in self.points if point.familiarity is not None]
        labelled = sum(point.example.frame is not None for point in self.points)
        return labelled <= _STRAY_LABELS * len(self.points) and bool(np.median(familiarity or [1]) < _UNFAMILIAR)


@dataclass(frozen=True, eq=False)
class Map:
    """``vectors`` has a row for each point, and ``bank`` a vector for each scenario, where a run has those.

    It lacks ``missing`` points that came after it was drawn, and has ``fitted_in`` others since it was laid out.
    ``sampled_from`` counts the examples of a scope too large to show. ``unused`` scenarios have no example at all.
    It is ``outdated`` if the live parser has had other weights since it was drawn.
    """

    points: tuple[Point, ...]
    vectors: np.ndarray
    bank: Mapping[str, np.ndarray]
    missing: int = 0
    sampled_from: int | None = None
    outdated: bool = False
    fitted_in: int = 0
    unused: tuple[str, ...] = ()

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {point.id: row for row, point in enumerate(self.points)}

    @cached_property
    def clusters(self) -> dict[int, Cluster]:
        """By ``Point.cluster``, largest first. Each is named by one or two labels, or else by a phrase."""
        members = defaultdict(list)
        for point in self.points:
            members[point.cluster].append(point)
        names = name_clusters([point.words for point in self.points], [point.cluster for point in self.points])
        ranked = sorted(names, key=lambda cluster: -len(members[cluster]))
        named: set[str] = set()
        for cluster in ranked:
            counts, most = Counter(point.label for point in members[cluster]), _PURE * len(members[cluster])
            labels = {label for label, _ in counts.most_common(1 if max(counts.values()) >= most else 2)}
            if not labels & {UNLABELLED, NO_SLOT} and labels - named and sum(map(counts.__getitem__, labels)) >= most:
                named |= labels
                names[cluster] = " / ".join(label[3:].replace("_", " ").lower() for label in sorted(labels))
            elif names[cluster] != UNNAMED:
                names[cluster] = quoted(names[cluster])
        return {cluster: Cluster(names[cluster], tuple(members[cluster])) for cluster in ranked}

    @cached_property
    def overlaps(self) -> list[tuple[str, str, int]]:
        """On a map of spans: pairs of slots, with how many spans of each at least have the other's among their
        nearest neighbours in the model's space. The most mixed come first.
        """
        slots = [point.label for point in self.points]
        sample = range(0, len(slots), len(slots) // 3000 + 1)
        nearest, _ = neighbours(self.vectors[sample], self.vectors, _NEIGHBOURS + 1)
        mixed = Counter(
            (slots[row], other)
            for row, near in zip(sample, nearest, strict=True)
            for other in {slots[at] for at in near}
        )
        pairs = [(one, two, min(n, mixed[two, one])) for (one, two), n in mixed.items() if one < two]
        return sorted((pair for pair in pairs if pair[2] >= _FEWEST_MIXED), key=lambda pair: (-pair[2], pair))

    def intent_for(self, points: Iterable[Point]) -> str:
        """A name for an intent of these points, made of the words that set them apart."""
        ids = {point.id for point in points}
        names = name_clusters([point.words for point in self.points], [point.id in ids for point in self.points])
        return names[True].replace(" ", "_").upper()

    def points_of(self, ids: Iterable[str]) -> list[Point]:
        """Those of these points that are on the map, once each."""
        return [self.points[self._rows[id]] for id in dict.fromkeys(ids) if id in self._rows]

    def nearest(self, point: Point, count: int = 10) -> list[tuple[Point, float]]:
        """The other points that are most like this one in the model's space, with their cosines."""
        own = self._rows[point.id]
        rows, cosines = neighbours(self.vectors[own : own + 1], self.vectors, count + 1)
        ranked = zip(rows[0].tolist(), cosines[0].tolist(), strict=True)
        return [(self.points[row], cosine) for row, cosine in ranked if row != own][:count]

    def markers(self, scenarios: Sequence[str]) -> list[Marker]:
        """A marker for each of these scenarios that is in the bank."""
        members: dict[str, list[int]] = {scenario: [] for scenario in scenarios if scenario in self.bank}
        if not members or not self.points:
            return []
        for row, point in enumerate(self.points):
            members.get(point.scenario, []).append(row)
        positions = np.array([(point.x, point.y) for point in self.points])
        vectors = np.stack([self.bank[scenario] for scenario in members])
        placed = place_scenarios(vectors, list(members.values()), self.vectors, positions).tolist()
        return [Marker(name, x, y, len(own)) for (name, own), (x, y) in zip(members.items(), placed, strict=True)]


def filter_points(
    points: Iterable[Point],
    *,
    search: str = "",
    split: str | None = None,
    label: str | None = None,
    wrong: bool = False,
) -> list[Point]:
    """The points whose text has every word of ``search``, in any case, and that meet the other conditions given.

    An unlabelled point's ``split`` is ``unlabelled``.
    """
    words = search.casefold().split()

    def wanted(point: Point) -> bool:
        text, frame = point.example.text.casefold(), point.example.frame
        return (
            split in (None, point.example.split if frame else "unlabelled")
            and all(word in text for word in words)
            and (label is None or (frame is not None and any(node.label == label for node in frame.walk())))
            and (not wrong or point.is_wrong)
        )

    return list(filter(wanted, points))
