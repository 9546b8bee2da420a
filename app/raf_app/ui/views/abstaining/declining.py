"""What each threshold of familiarity costs and catches, and the choice of one."""

from __future__ import annotations

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st
from markupsafe import Markup

from raf_app.ui.charts.growth import rates_figure
from raf_app.ui.components.frames import label_html
from raf_app.ui.components.layout import section, showing_errors, stats, table_html
from raf_app.ui.components.notices import tell
from raf_app.ui.components.predictions import show_backlog
from raf_app.ui.components.text import note, percent
from raf_app.ui.markup import div_html, show_html, typed_html
from raf_app.ui.navigation import link_html
from raf_app.ui.theme import GOOD, INK, WARN
from raf_workspace.evaluation.abstaining import Probe, TradeOff, off_topic, read_trade_off, set_off_topic
from raf_workspace.evaluation.metrics import counted
from raf_workspace.evaluation.refreshing import keep_rows_current
from raf_workspace.live.parser import live_inputs
from raf_workspace.storage.settings import parser_settings, set_parser_settings
from raf_workspace.storage.store import Store

_THRESHOLDS = (0, 0.005, 0.01, 0.015, 0.02, 0.025, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1, 0.125, 0.15, 0.2, 0.25)
_LISTED = 8


def show_declining(store: Store) -> None:
    saved = parser_settings(store).threshold
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        choices = sorted({*_THRESHOLDS, saved})
        hint = "About the share of good requests that the parser declines. At 0 it declines only off-topic intents."
        threshold = st.select_slider("Threshold", choices, saved, format_func=percent, help=hint)
        if st.button("Use this threshold", type="primary", disabled=threshold == saved):
            set_parser_settings(store, threshold=threshold)
            tell(f"Pages, commands and new packages now use a threshold of {percent(threshold)}.")
            st.rerun()
    with st.container(), showing_errors():
        show_backlog(store, keep_rows_current(store, read_trade_off(store).wanted))
    with st.container():
        if (trade := read_trade_off(store)).good or trade.others:
            _trade_off(trade, choices, threshold)
    _off_topic(store)


def _trade_off(trade: TradeOff, choices: Sequence[float], threshold: float) -> None:
    now, always = trade.at(threshold), trade.at(0).exact_match
    good = _counted(trade.good, "eval example" if trade.split == "eval" else "held-out train example")
    gain = ""
    if now.exact_match is not None and always is not None:
        gain = f"{100 * (now.exact_match - always):+.1f} points by declining"
    stats(
        ("Good requests declined", percent(now.good_declined), f"of {good}"),
        ("Others declined", percent(now.others_declined), f"of {_counted(trade.others, 'off-topic request')}"),
        ("Right, of those answered", percent(now.exact_match), gain),
    )
    if not trade.good:
        st.info("No annotated example has been parsed, so the cost of a threshold is unknown.")
    elif (best := trade.best(choices)) is not None:
        note(f"A threshold of {percent(best)} best separates these good requests from the off-topic ones.")
    st.plotly_chart(_figure(trade, choices, threshold), config={"displayModeBar": False}, height=260)
    left, right = st.columns(2, gap="medium")
    with left:
        section("Good requests that it declines", "Train examples like these would bring them in.")
        _listing([probe for probe in trade.good if probe.is_declined(threshold)])
    with right:
        section("Others that it answers", "Raise the threshold, or add them to an off-topic intent.")
        _listing([probe for probe in trade.others if not probe.is_declined(threshold)])


def _counted(probes: Sequence[Probe], noun: str) -> str:
    return counted(len(probes), sum(probe.count for probe in probes), noun)


def _listing(probes: Sequence[Probe]) -> None:
    rows = [
        [link_html(typed_html(probe.text), "playground", text=probe.text), percent(probe.familiarity)]
        for probe in sorted(probes, key=lambda probe: -probe.familiarity)[:_LISTED]
    ]
    if rows:
        show_html(table_html(["Utterance", ">Familiarity"], rows))
    if not rows or len(probes) > _LISTED:
        note(f"And {len(probes) - _LISTED:,} more." if rows else "None at this threshold.")


def _figure(trade: TradeOff, choices: Sequence[float], threshold: float) -> go.Figure:
    outcomes = [trade.at(choice) for choice in choices]
    series = {
        ("Others declined", GOOD): [outcome.others_declined for outcome in outcomes],
        ("Good requests declined", WARN): [outcome.good_declined for outcome in outcomes],
    }
    figure = rates_figure(choices, series, {"title": {"text": "Threshold", "standoff": 4}, "tickformat": ".1~%"})
    return figure.add_vline(threshold, line={"color": INK, "dash": "dot", "width": 1.5})


def _off_topic(store: Store) -> None:
    section("Off-topic intents", "The parser learns to decline their examples. Mark an intent so on its own page.")
    links = [link_html(label_html(intent), "label", label=intent) for intent in live_inputs(store).bank.off_topic]
    none = link_html("None yet. See the intents", "scenarios", view="labels")
    show_html(div_html("raf-line", Markup().join(links) or none))
    with st.expander("More requests that should be declined"), st.form("off-topic", border=False):
        note("One a line. They are only measured, never trained on.")
        typed = st.text_area(
            "Off-topic requests", "\n".join(off_topic(store)), height=240, label_visibility="collapsed"
        )
        if st.form_submit_button("Save and measure"):
            with showing_errors():
                set_off_topic(store, typed.splitlines())
                st.rerun()
