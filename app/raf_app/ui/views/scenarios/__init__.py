"""Scenarios: what the parser can answer, and the intents and slots that they are made of."""

import streamlit as st

from raf_app.ui.components.address import view_tabs
from raf_app.ui.components.layout import header
from raf_app.ui.views.scenarios.builder import show_builder
from raf_app.ui.views.scenarios.labels import show_labels
from raf_app.ui.views.scenarios.listing import show_scenarios
from raf_app.ui.views.scenarios.locale import show_locale
from raf_app.ui.views.scenarios.rules import show_rules
from raf_workspace.storage.store import Store

_VIEWS = {
    "all": ("All scenarios", show_scenarios),
    "labels": ("Intents and slots", show_labels),
    "rules": ("Rules", show_rules),
    "locale": ("Language", show_locale),
    "new": ("New scenario", show_builder),
}


def show(store: Store) -> None:
    header("Scenarios", "The shapes of request that the parser chooses among, and what their labels mean.")
    view = view_tabs("scenarios", {view: title for view, (title, _) in _VIEWS.items()})
    with st.container(key=f"scenarios-{view}"):
        _VIEWS[view][1](store)
