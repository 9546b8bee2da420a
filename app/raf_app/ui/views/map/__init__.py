"""Map: the utterances, or the slots' words, as the parser sees them."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import set_in_address, view_tabs
from raf_app.ui.components.layout import empty_state, header
from raf_app.ui.components.live import lacks_parser
from raf_app.ui.components.predictions import named_run
from raf_app.ui.views.map.growth import show_growth
from raf_app.ui.views.map.spaces import show_everything, show_scenario, show_slots
from raf_workspace.storage.store import Store

_VIEWS = {"all": "All utterances", "scenario": "Scenario space", "slots": "Slot space", "growth": "Growth"}


def show(store: Store) -> None:
    header("Map", "Utterances that the parser finds alike lie together. Draw round some to see and fix them.")
    if lacks_parser(store, "No scenario yet", "scatter_plot"):
        return
    if "view" not in st.query_params and {"scenario", "finding"} & set(st.query_params):
        set_in_address("view", "scenario")
    is_live_only = st.query_params.get("view") in ("slots", "growth")
    run = None if is_live_only else named_run(store, "map", keep=("view", "scenario", "finding", "domain", "split"))
    view = view_tabs("map", _VIEWS, keep=("run", "domain", "split"))
    if is_live_only:
        (show_slots if view == "slots" else show_growth)(store)
    elif run and run.imported:
        empty_state("This run has no map", "It holds only another parser's predictions.", icon="scatter_plot")
    else:
        (show_scenario if view == "scenario" else show_everything)(store, run)
