"""A run's loss and eval scores, epoch by epoch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from raf_app.ui.components.text import note
from raf_app.ui.theme import GOOD, LINE, PRIMARY, WARN

Curve = Sequence[Mapping[str, float]]
_LOSS = {"loss": ("Loss", WARN)}
_SCORES = {"eval_exact_match": ("Exact match", PRIMARY), "eval_scenario_match": ("Scenario match", GOOD)}


def show_curves(curve: Curve, key: str) -> None:
    if not curve:
        return
    left, right = st.columns(2, gap="medium")
    config = {"displayModeBar": False}
    left.plotly_chart(_figure(curve, _LOSS, "Training loss", ".3~r"), key=f"{key}-loss", config=config, height=240)
    with right:
        if any(name in point for point in curve for name in _SCORES):
            st.plotly_chart(
                _figure(curve, _SCORES, "On eval rows", ".0%"), key=f"{key}-eval", config=config, height=240
            )
        else:
            note("Eval scores appear here once eval rows have been scored.")


def _figure(curve: Curve, series: Mapping[str, tuple[str, str]], title: str, ticks: str) -> dict[str, Any]:
    epochs = [point.get("epoch", index) for index, point in enumerate(curve, 1)]
    if epochs != sorted(epochs):  # A recipe that trains in several passes counts each one's epochs afresh.
        epochs = list(range(1, len(curve) + 1))
    lines = [
        {
            "x": epochs,
            "y": [point.get(measure) for point in curve],
            "name": name,
            "mode": "lines+markers",
            "connectgaps": True,
            "line": {"color": color, "width": 2.5},
            "marker": {"size": 4},
        }
        for measure, (name, color) in series.items()
    ]
    layout = {
        "title": {"text": title, "font": {"size": 15}},
        "margin": {"l": 0, "r": 0, "t": 36, "b": 0},
        "xaxis": {"title": {"text": "Epoch", "standoff": 4}, "fixedrange": True},
        "yaxis": {"tickformat": ticks, "fixedrange": True, "gridcolor": LINE, "rangemode": "tozero"},
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1.02, "yanchor": "bottom"},
        "hovermode": "x unified",
    }
    return {"data": lines, "layout": layout}
