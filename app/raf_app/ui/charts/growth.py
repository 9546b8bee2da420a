"""The growth view's panels, and line charts of rates such as its learning curve."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from raf_app.ui.charts.colouring import Group
from raf_app.ui.charts.maps import HOVER, padded, plain, scenario_text
from raf_app.ui.theme import GOOD, LINE, PRIMARY
from raf_workspace.maps.growth import Growth, Step

PANEL_HEIGHT = 380


def panel_figure(growth: Growth, step: Step, groups: Sequence[Group]) -> go.Figure:
    """One model's picture of the utterances that are in ``groups``."""
    rows = [(row, group) for group in groups for row in group.rows]
    trace = {
        "mode": "markers",
        "x": [step.positions[row][0] for row, _ in rows],
        "y": [step.positions[row][1] for row, _ in rows],
        "hovertext": [
            f"<b>{plain(growth.texts[row], 36)}</b><br>{scenario_text(growth.scenarios[row])}"
            + ("" if step.right[row] else "<br>✗ Predicted wrong")
            for row, _ in rows
        ],
        "hoverinfo": "text",
        "marker": {
            "color": [group.colour for _, group in rows],
            "symbol": [group.symbol if step.right[row] else "x" for row, group in rows],
            "size": 7 if len(rows) <= 500 else 5,
            "opacity": 0.85,
        },
    }
    xs, ys = zip(*step.positions, strict=True)
    layout = {
        "height": PANEL_HEIGHT,
        "margin": {"l": 0, "r": 0, "t": 0, "b": 0},
        "xaxis": {"visible": False, "range": padded(xs)},
        "yaxis": {"visible": False, "range": padded(ys)},
        "hoverlabel": HOVER | {"font": HOVER["font"] | {"size": 11}},
    }
    return go.Figure({"data": [trace], "layout": layout})


def curve_figure(growth: Growth) -> go.Figure:
    """Eval scores against train rows, on a logarithmic axis."""
    sizes = [step.train_rows for step in growth.steps]
    series = {
        ("Scenario match", GOOD): [step.scenario_match for step in growth.steps],
        ("Exact match", PRIMARY): [step.exact_match for step in growth.steps],
    }
    return rates_figure(
        sizes, series, {"type": "log", "tickvals": sizes, "tickformat": ",d", "title": "Train examples"}
    )


def rates_figure(
    xs: Sequence[float], series: Mapping[tuple[str, str], Sequence[float | None]], xaxis: dict[str, Any]
) -> go.Figure:
    """A line of rates from 0 to 1 for each (name, colour)."""
    lines = [
        {"x": list(xs), "y": rates, "name": name, "mode": "lines+markers", "line": {"color": colour, "width": 2.5}}
        for (name, colour), rates in series.items()
    ]
    layout = {
        "margin": {"l": 0, "r": 10, "t": 30, "b": 0},
        "xaxis": xaxis | {"fixedrange": True},
        "yaxis": {
            "tickformat": ".0%",
            "hoverformat": ".1%",
            "range": [-0.03, 1.03],
            "gridcolor": LINE,
            "fixedrange": True,
        },
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        "hovermode": "x unified",
    }
    return go.Figure({"data": lines, "layout": layout})
