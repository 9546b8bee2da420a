"""Which colour each point of a map gets, and what the legend calls it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from raf_app.ui.components.frames import label_name, scenario_name
from raf_app.ui.theme import INK, PALETTE, place_of
from raf_workspace.maps.points import NO_SLOT, UNLABELLED, Map, Point

COLOURINGS = {
    "gold": "Gold scenario",
    "predicted": "Predicted scenario",
    "outcome": "Right or wrong",
    "intent": "Gold intent",
    "cluster": "Cluster",
    "split": "Split",
    "domain": "Domain",
}
SPAN_COLOURINGS = {"slot": "Gold slot", "predicted_slot": "Predicted slot", "outcome": "Right or wrong"}
SYMBOLS = ("circle", "square", "triangle-up")
SIDES = PALETTE[:2]
"""Blue and orange, which most colour-blind people tell apart too."""
GREY = "#c3c7d4"
NO_FRAME, NOT_PARSED, ELSEWHERE = "No frame", "Not parsed yet", "Other examples"
# These keys mean the lack of something, and so never take one of the colours.
_FIXED = {UNLABELLED: (INK, "circle-open"), NO_SLOT: (INK, "x")} | dict.fromkeys(
    (NOT_PARSED, ELSEWHERE, NO_FRAME), (GREY, "circle")
)
OUTCOMES = {
    "right": ("Right", "#8fd0b0"),
    "retrieval": ("Wrong scenario", "#dc2626"),
    "filling": ("Right scenario, wrong filling", "#f59e0b"),
    "unknown": ("Unlabelled, or not parsed yet", GREY),
}


@dataclass(frozen=True)
class Group:
    """The rows that share an entry of the legend. ``key`` is the scenario, label or other value that they share."""

    key: str
    name: str
    rows: Sequence[int]
    colour: str
    symbol: str = "circle"


def colour_keys(atlas: Map, points: Sequence[Point], colouring: str) -> list[str]:
    """Each point's value under one of ``COLOURINGS`` or ``SPAN_COLOURINGS``."""
    read = {
        "gold": lambda point: point.scenario,
        "predicted": lambda point: (
            (point.predicted.scenario if point.predicted else NO_FRAME) if point.judged else NOT_PARSED
        ),
        "outcome": lambda point: point.outcome,
        "intent": lambda point: point.example.frame.label if point.example.frame else UNLABELLED,
        "cluster": lambda point: atlas.clusters[point.cluster].name if point.cluster in atlas.clusters else ELSEWHERE,
        "split": lambda point: point.example.split if point.example.frame else UNLABELLED,
        "domain": lambda point: point.example.domain,
        "slot": lambda point: point.slot_in(point.example.frame),
        "predicted_slot": lambda point: point.slot_in(point.predicted) if point.judged else NOT_PARSED,
    }[colouring]
    return [read(point) for point in points]


def make_groups(keys: Sequence[str], colouring: str) -> list[Group]:
    """A group for each distinct key, largest first. Colours come round again in other shapes.

    A label, a scenario, a split or a domain keeps its colour through every edit.
    """
    rows: Mapping[str, list[int]] = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    if colouring == "outcome":
        return [Group(key, name, rows[key], colour) for key, (name, colour) in OUTCOMES.items() if key in rows]
    ranked = sorted(rows, key=lambda key: (colouring == "side" and key == ELSEWHERE, -len(rows[key]), key))
    is_passing = colouring in ("cluster", "side")

    def style(key: str) -> tuple[str, str]:
        if key in _FIXED:
            return _FIXED[key]
        shape, colour = divmod(ranked.index(key) if is_passing else place_of(key), len(PALETTE))
        return PALETTE[colour], SYMBOLS[shape % len(SYMBOLS)]

    return [Group(key, _name(key, colouring), rows[key], *style(key)) for key in ranked]


def _name(key: str, colouring: str) -> str:
    if colouring in ("gold", "predicted") and key.startswith("["):
        return scenario_name(key)
    return label_name(key) if colouring in ("intent", "slot", "predicted_slot") and key[2:3] == ":" else key
