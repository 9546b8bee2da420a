"""A map as a figure. Each point carries its id, and each marker its scenario, as ``customdata``."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import plotly.graph_objects as go

from raf_app.ui.charts.colouring import GREY, NO_FRAME, Group
from raf_app.ui.components.frames import scenario_name
from raf_app.ui.theme import BAD, INK, LINE
from raf_workspace.maps.points import Cluster, Marker, Point

HEIGHT = 540
CLUSTER = "cluster "
"""A click on a cluster's name reports this, followed by the cluster's number."""
HOVER: dict[str, Any] = {"bgcolor": "white", "bordercolor": LINE, "font": {"color": INK, "size": 13}, "align": "left"}
_SVG_POINTS = 2_500  # beyond this, WebGL
_NAMES = 24
_WRITTEN, _LETTERS = 60, 30  # A map of up to so many points has so much of each utterance beside it.
_LETTER, _LINE = 0.011, 0.03  # As shares of the points' extent.
# Plotly reads HTML, "%{…}" templates and "$…$" formulas in text, and Streamlit swaps "#000001" for a theme colour.
_ENTITIES = {ord(char): f"&#{ord(char)};" for char in "&<>%$#"}


def plain(text: str, width: int = 64, lines: int = 5) -> str:
    """Users' text for a hover label, a title or an annotation, wrapped and with nothing in it interpreted."""
    text = " ".join(text.split())
    wrapped = textwrap.wrap(text, width, max_lines=lines, placeholder=" …") if len(text) > width else [text]
    return "<br>".join(line.translate(_ENTITIES) for line in wrapped)


def map_figure(
    points: Sequence[Point],
    groups: Sequence[Group],
    *,
    faded: Sequence[Point] = (),
    markers: Sequence[Marker] = (),
    ringed: Collection[str] = (),
    selected: Collection[str] = (),
    clusters: Mapping[int, Cluster] | None = None,
) -> go.Figure:
    """``groups`` index ``points``. ``faded`` points give context and cannot be selected.

    ``ringed`` and ``selected`` hold points' ids. The largest ``clusters`` have their names written beside them.
    """
    count = len(points) + len(faded)
    kind = "scatter" if count <= _SVG_POINTS else "scattergl"
    size = 11 if count <= 150 else 7 if count <= _SVG_POINTS else 5 if count <= 8_000 else 3.5
    scenery = {"type": kind, "hoverinfo": "skip", "selected": {"marker": {"opacity": 1}}}
    traces = [scenery | _places(faded) | {"marker": {"color": "#e7e9f0", "size": size}}] if faded else []

    # One trace for each style, the greys first and the small groups last, so that the rare stay visible.
    styles: dict[tuple[str, str], list[Point]] = defaultdict(list)
    for group in sorted(groups, key=lambda group: group.colour != GREY):
        styles[group.colour, group.symbol] += (points[row] for row in group.rows)
    rim = {"line": {"color": "white", "width": 0.6}} if kind == "scatter" else {}
    for (colour, symbol), members in styles.items():
        trace: dict[str, Any] = {
            "type": kind,
            "customdata": [point.id for point in members],
            "hovertext": [_hover(point) for point in members],
            "hoverinfo": "text",
            "marker": {"color": colour, "symbol": symbol, "size": size, "opacity": 0.9}
            | ({} if "open" in symbol else rim),
            "unselected": {"marker": {"opacity": 0.22}},
        }
        if selected:
            trace["selectedpoints"] = [index for index, point in enumerate(members) if point.id in selected]
        traces.append(trace | _places(members))

    if rings := [point for point in points if point.id in ringed]:
        ring = {"symbol": "circle-open", "color": INK, "size": size + (14 if len(rings) < 4 else 5)}
        line = {"width": 2.5 if len(rings) < 4 else 1}
        traces.append(scenery | _places(rings) | {"marker": ring | {"line": line}, "name": "rings"})
    if markers:
        traces.append(_marker_trace(markers, max(8, size + 2)) | {"type": kind})
    everything, drawn = [*points, *faded], [points[row] for group in groups for row in group.rows]
    if 0 < len(drawn) <= _WRITTEN:
        traces.append(scenery | _utterances(drawn, everything) | {"type": "scatter"})
        clusters = {key: cluster for key, cluster in (clusters or {}).items() if cluster.uncovered}
    layout = {
        "height": HEIGHT,
        "margin": {"l": 0, "r": 0, "t": 0, "b": 0},
        "xaxis": {"visible": False, "range": padded(point.x for point in everything)},
        "yaxis": {"visible": False, "range": padded(point.y for point in everything)},
        "annotations": _cluster_names(clusters or {}, drawn, everything),
        "showlegend": False,
        "dragmode": "lasso",
        "hovermode": "closest",
        "hoverlabel": HOVER,
        "modebar": {"bgcolor": "rgba(255,255,255,0.85)", "color": "#8b91a5", "activecolor": INK},
    }
    return go.Figure({"data": [{"mode": "markers"} | trace for trace in traces], "layout": layout})


def picked(selection: Mapping[str, Any]) -> tuple[list[str], list[str]]:
    """The example ids and the scenarios in a chart's selection."""
    keys = [str(point["customdata"]) for point in selection["points"] if point.get("customdata") is not None]
    return [key for key in keys if not key.startswith("[")], [key for key in keys if key.startswith("[")]


def padded(values: Iterable[float]) -> list[float]:
    """An axis range with a margin."""
    values = list(values) or [0]
    margin = (max(values) - min(values)) * 0.07 or 1
    return [min(values) - margin, max(values) + margin]


def _places(places: Sequence[Point] | Sequence[Marker]) -> dict[str, Any]:
    return {axis: np.array([getattr(place, axis) for place in places], dtype=np.float32) for axis in "xy"}


@lru_cache(maxsize=20_000)
def scenario_text(scenario: str) -> str:
    return plain(scenario_name(scenario), lines=2)


def _hover(point: Point) -> str:
    example = point.example
    lines = [f"<b>{plain(point.words)}</b>"]
    if point.span:
        gold, predicted = (
            plain(point.slot_in(frame).removeprefix("SL:")) for frame in (example.frame, point.predicted)
        )
        lines += [plain(example.text), f"{example.split} · {gold}"]
    else:
        predicted = scenario_text(point.predicted.scenario) if point.predicted else NO_FRAME
        lines.append(f"{example.split} · {scenario_text(point.scenario)}" if example.frame else "unlabelled")
    if point.outcome == "filling" and not point.span:
        lines.append("✗ Predicted with a wrong span or implied value")
    elif point.is_wrong:
        lines.append(f"✗ Predicted: {predicted}")
    return "<br>".join(lines)


def _marker_trace(markers: Sequence[Marker], size: float) -> dict[str, Any]:
    return _places(markers) | {
        "name": "scenarios",
        "customdata": [marker.scenario for marker in markers],
        "hovertext": [
            f"<b>{scenario_text(marker.scenario)}</b><br>Scenario · {marker.examples:,} on this map"
            for marker in markers
        ],
        "hoverinfo": "text",
        "marker": {
            "symbol": "diamond-open",
            "size": size,
            "color": INK,
            "line": {"width": 1.5},
        },
        "unselected": {"marker": {"opacity": 0.3}},
    }


def _utterances(points: Sequence[Point], everything: Sequence[Point]) -> dict[str, Any]:
    """A trace of the points' words, wrong parses first. Words that would cover others, or a point, are left out."""
    extent, places = (np.array([(point.x, point.y) for point in each]) for each in (everything, points))
    places = (places - extent.min(0)) / np.maximum(np.ptp(extent, axis=0), 1e-6)
    taken, written = [(x - _LETTER / 2, x + _LETTER / 2, y) for x, y in places], []
    for point, (x, y) in sorted(zip(points, places, strict=True), key=lambda pair: not pair[0].is_wrong):
        text = point.words if len(point.words) <= _LETTERS else point.words[: _LETTERS - 1] + "…"
        width = _LETTER * len(text)
        for side, left in (("middle right", x + _LETTER), ("middle left", x - _LETTER - width)):
            covers = any(start < left + width and left < end and abs(y - at) < _LINE for start, end, at in taken)
            if not covers and -0.05 < left < 1.05 - width:
                taken.append((left, left + width, y))
                written.append((point, f"\N{EM SPACE}{plain(text)}\N{EM SPACE}", side))
                break
    return _places([point for point, _, _ in written]) | {
        "name": "utterances",
        "mode": "text",
        "text": [text for _, text, _ in written],
        "textposition": [side for _, _, side in written],
        "textfont": {"size": 11, "color": INK},
    }


def _cluster_names(
    clusters: Mapping[int, Cluster], points: Sequence[Point], everything: Sequence[Point]
) -> list[dict[str, Any]]:
    """Names above or below their clusters, the uncovered and the largest first. None covers another."""
    places: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for point in points:
        if point.cluster in clusters:
            places[point.cluster].append((point.x, point.y))
    if not places:
        return []
    others = np.array([(point.x, point.y) for point in everything])
    box = np.maximum(np.ptp(others, axis=0), 1e-6) * (0.075, 0.02)  # about half a name's width and height
    spots: dict[int, np.ndarray] = {}
    for key in sorted(places, key=lambda key: (not clusters[key].uncovered, -len(places[key])))[:_NAMES]:
        xs, ys = np.array(places[key]).T
        options = np.array([(xs.mean(), ys.max() + 1.6 * box[1]), (xs.mean(), ys.min() - 1.6 * box[1])])
        free = [spot for spot in options if all((abs(spot - taken) > 2 * box).any() for taken in spots.values())]
        if free:
            spots[key] = min(free, key=lambda spot: (abs(others - spot) < 1.3 * box).all(axis=1).sum())
    return [
        _name(clusters[key], x, y) | {"name": f"{CLUSTER}{key}", "captureevents": True} for key, (x, y) in spots.items()
    ]


def _name(cluster: Cluster, x: float, y: float) -> dict[str, Any]:
    ink, paper = ("white", BAD) if cluster.uncovered else (INK, "rgba(255,255,255,0.72)")
    font = {"size": 11, "color": ink, "weight": 600}
    return {"x": x, "y": y, "text": plain(cluster.name, 28, 1), "font": font, "bgcolor": paper, "showarrow": False}
