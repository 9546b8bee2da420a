"""The dialog behind every “Why?” on the Audit, Errors and Map pages."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.frames import frame_html
from raf_app.ui.components.layout import showing_errors
from raf_app.ui.markup import show_html
from raf_app.ui.views.playground.reasons import show_reasons
from raf_workspace.audit.reasons import explain_held_out
from raf_workspace.storage.store import Store

WHY = ("Why?", "help")
"""The action for a list's rows."""


@st.dialog("The live parser, without this row", width="large")
def show_why(store: Store, text: str) -> None:
    with showing_errors():
        with st.spinner("Asking the parser…"):
            explanation = explain_held_out(store, text)
        show_html(frame_html(text, explanation.prediction.frame, large=True))
        show_reasons(explanation)
