"""Map: a run's utterances and scenarios in one picture."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import address_select, set_in_address, view_tabs
from raf_app.ui.components.debugging import debugging_styles
from raf_app.ui.components.layout import empty_state, header
from raf_app.ui.views.map.growth import show_growth
from raf_app.ui.views.map.spaces import show_everything, show_scenario
from raf_workspace.runs.records import active_run, list_runs
from raf_workspace.storage.store import Store

_VIEWS = {"all": "All utterances", "scenario": "Scenario space", "growth": "Growth"}


def show(store: Store) -> None:
    actions = header("Map", "Utterances that the parser finds alike lie together. Draw round some to see and fix them.")
    debugging_styles()
    runs = {run.id: run for run in list_runs(store)}
    if not runs:
        advice = "The map shows how a trained parser sees your examples. Train one, then come back."
        empty_state("No parser to map yet", advice, ("Train a parser", "train"), icon="scatter_plot")
        return
    if "view" not in st.query_params and {"scenario", "finding"} & set(st.query_params):
        set_in_address("view", "scenario")
    view = view_tabs("map", _VIEWS, keep=("run", "domain", "split"))
    if view == "growth":
        show_growth(store)
        return
    run = active_run(store) or next(iter(runs.values()))
    if len(runs) > 1:
        with actions:
            titles = {id: each.title for id, each in runs.items()}
            run = runs.get(address_select("Run", "run", titles, f"{run.title} (active)", 210) or "", run)
    (show_scenario if view == "scenario" else show_everything)(store, run)
