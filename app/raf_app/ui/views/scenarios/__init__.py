"""Scenarios: what the parser can answer, and the intents and slots that they are made of."""

import streamlit as st

from raf_app.ui.components.address import view_tabs
from raf_app.ui.components.layout import header
from raf_app.ui.views.scenarios.builder import show_builder
from raf_app.ui.views.scenarios.labels import show_labels
from raf_app.ui.views.scenarios.listing import show_scenarios
from raf_workspace.storage.store import Store


def show(store: Store) -> None:
    header("Scenarios", "The shapes of request that the parser chooses among, and what their labels mean.")
    view = view_tabs("scenarios", {"all": "All scenarios", "labels": "Intents and slots", "new": "New scenario"})
    with st.container(key=f"scenarios-{view}"):
        {"all": show_scenarios, "labels": show_labels, "new": show_builder}[view](store)
