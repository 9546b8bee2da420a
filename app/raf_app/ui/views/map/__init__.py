"""Map: the utterances, or the slots' words, as the parser sees them."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import address_select, set_in_address, view_tabs
from raf_app.ui.components.debugging import debugging_styles
from raf_app.ui.components.layout import empty_state, header
from raf_app.ui.views.map.growth import show_growth
from raf_app.ui.views.map.spaces import show_everything, show_scenario, show_slots
from raf_workspace.runs.records import list_runs
from raf_workspace.status import status
from raf_workspace.storage.store import Store

_VIEWS = {"all": "All utterances", "scenario": "Scenario space", "slots": "Slot space", "growth": "Growth"}


def show(store: Store) -> None:
    actions = header("Map", "Utterances that the parser finds alike lie together. Draw round some to see and fix them.")
    debugging_styles()
    if not status(store).bank:
        advice = "The map shows how the parser sees your utterances, and the parser needs a scenario to begin with."
        empty_state("No scenario yet", advice, ("Build a scenario", "scenarios?view=new"), icon="scatter_plot")
        return
    if "view" not in st.query_params and {"scenario", "finding"} & set(st.query_params):
        set_in_address("view", "scenario")
    view = view_tabs("map", _VIEWS, keep=("run", "domain", "split"))
    if view in ("slots", "growth"):
        (show_slots if view == "slots" else show_growth)(store)
        return
    runs, run = {run.id: run for run in list_runs(store) if not run.imported}, None
    if runs:
        with actions:
            titles = {id: each.title for id, each in runs.items()}
            run = runs.get(address_select("Parser", "run", titles, "Live parser", 210) or "")
    (show_scenario if view == "scenario" else show_everything)(store, run)
