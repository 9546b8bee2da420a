"""The curve of precision against the share of requests handled, and the choice of a precision."""

from __future__ import annotations

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from raf_app.ui.components.layout import showing_errors, stats
from raf_app.ui.components.live import live_status
from raf_app.ui.components.notices import tell
from raf_app.ui.components.text import note, percent
from raf_app.ui.theme import GOOD, INK, LINE, PRIMARY
from raf_core.analysis.coverage import Point, coverage_curve, fewest_rows
from raf_core.parser import Parser
from raf_core.wording import plural
from raf_workspace.storage.settings import parser_settings, set_parser_settings
from raf_workspace.storage.store import Store

_PRECISIONS = (0.7, 0.75, 0.8, 0.85, 0.9, 0.925, 0.95, 0.97, 0.98, 0.99, 1.0)


def show_sure(store: Store) -> None:
    saved = parser_settings(store).precision
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        label = "How often must an answer that you act on be right?"
        precision = st.select_slider(label, sorted({*_PRECISIONS, saved}), saved, format_func=percent)
        if st.button("Use this precision", type="primary", disabled=precision == saved):
            set_parser_settings(store, precision=precision)
            tell(f"Pages, commands and new packages now mark answers as sure at a precision of {percent(precision)}.")
            st.rerun()
    with st.container(), showing_errors():
        if (live := live_status(store)) and live.parser:
            _coverage(live.parser.with_settings(precision=precision))


def _coverage(parser: Parser) -> None:
    curve, rows = coverage_curve(parser.record), len(parser.record)
    if not curve:
        st.info(
            "Only exact matches of an example or a phrasing are sure. Add examples, so that the model can be tried."
        )
        return
    chosen = next((point for point in reversed(curve) if point.confidence >= parser.sure_from), None)
    interval = "between {:.0%} and {:.0%}".format(*chosen.interval) if chosen else "only exact matches are sure"
    stats(
        ("Sure", percent(chosen.share if chosen else 0), f"of {plural(rows, 'held-out example')}"),
        ("Right, of those", percent(chosen.precision if chosen else None), interval),
        *(
            (f"Sure with {times * len(parser.rows):,} train rows", f"about {parser.sure_share(times):.0%}", remark)
            for times, remark in ((2, "twice today's; an estimate"), (4, "four times today's; an estimate"))
        ),
    )
    st.plotly_chart(_figure(curve, parser.precision, chosen), config={"displayModeBar": False}, height=330)
    fewest = fewest_rows(parser.precision)
    if chosen:
        said = f"An answer is sure from a confidence of {percent(parser.sure_from)}, if it has no problem."
        if chosen.precision < parser.precision:
            said += " These examples alone fall short, but the confidence, which is fitted on them all, counts too."
    elif fewest:
        said = f"This precision takes at least {plural(fewest, 'held-out example')} that are confident and right."
    else:
        said = "No number of examples can show that a model is never wrong."
    note(f"{said} The band is a 95% interval. It holds for requests that are like your examples.")


def _figure(curve: Sequence[Point], precision: float, chosen: Point | None) -> go.Figure:
    shares = [point.share for point in curve]
    edge = {"x": shares, "mode": "lines", "line": {"width": 0}, "hoverinfo": "skip"}
    traces = [
        edge | {"y": [point.interval[1] for point in curve]},
        edge | {"y": [point.interval[0] for point in curve], "fill": "tonexty", "fillcolor": "rgba(79,70,229,.13)"},
        {
            "x": shares,
            "y": [point.precision for point in curve],
            "customdata": [point.confidence for point in curve],
            "mode": "lines",
            "line": {"color": PRIMARY, "width": 2.5},
            "hovertemplate": "%{x:.0%} handled, %{y:.1%} right<br>confidence from %{customdata:.0%}<extra></extra>",
        },
    ]
    if chosen:
        marker = {"mode": "markers", "marker": {"color": GOOD, "size": 12}, "hoverinfo": "skip"}
        traces.append(marker | {"x": [chosen.share], "y": [chosen.precision]})
    axis = {"tickformat": ".0%", "gridcolor": LINE, "fixedrange": True}
    lowest = max(min(curve[-1].interval[0], precision) - 0.08, 0)
    layout = {
        "margin": {"l": 0, "r": 10, "t": 10, "b": 0},
        "showlegend": False,
        "xaxis": axis | {"title": "Requests handled, the most confident first", "range": [0, 1]},
        "yaxis": axis | {"title": "Right", "range": [lowest, 1.015]},
    }
    figure = go.Figure({"data": traces, "layout": layout})
    return figure.add_hline(precision, line={"color": INK, "dash": "dot", "width": 1.5}, annotation_text="asked for")
