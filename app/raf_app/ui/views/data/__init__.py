"""Data: the examples, and the ways in and out."""

import streamlit as st

from raf_app.ui.components.address import view_tabs
from raf_app.ui.components.layout import header
from raf_app.ui.views.data.browse import show_actions, show_examples
from raf_app.ui.views.data.erasing import show_erase
from raf_app.ui.views.data.exporting import show_export
from raf_app.ui.views.data.importing import show_import
from raf_app.ui.views.syncing import show_sync
from raf_workspace.storage.store import Store


def show(store: Store) -> None:
    actions = header("Data", "The examples that the parser learns from and is scored on.")
    view = view_tabs(
        "data", {"examples": "Examples", "import": "Import", "export": "Export", "sync": "Sync", "erase": "Erase"}
    )
    with st.container(key=f"data-{view}"):
        if view == "import":
            show_import(store)
        elif view == "export":
            show_export(store)
        elif view == "sync":
            show_sync(store)
        elif view == "erase":
            show_erase(store)
        else:
            with actions:
                show_actions(store)
            show_examples(store)
