"""The dialog that makes a run of another parser's predictions."""

from __future__ import annotations

from pathlib import PureWindowsPath

import streamlit as st

from raf_app.ui.components.layout import showing_errors
from raf_app.ui.components.notices import tell
from raf_app.ui.navigation import go
from raf_workspace.evaluation.imported import import_predictions
from raf_workspace.storage.litter import scratch
from raf_workspace.storage.store import Store, explained

_ROLES = {"text": "Utterance", "intent": "Predicted intent", "frame": "Predicted frame", "confidence": "Confidence"}


@st.dialog("Import another parser's predictions", width="medium")
def show_importer(store: Store) -> None:
    with st.form("import-predictions", border=False):
        st.caption(
            "In any format that Data imports. They are matched to your annotated examples by text, and can then be "
            "scored, compared and broken down on the Errors page."
        )
        upload = st.file_uploader("File")
        name = st.text_input("Name", placeholder="Dialogflow, March", autocomplete="off")
        with st.container(horizontal=True):
            columns = {
                role: st.text_input(f"{title} column", placeholder="Detect it", width=220, autocomplete="off").strip()
                for role, title in _ROLES.items()
            }
        skip_invalid = st.checkbox("Skip rows that cannot be read")
        if not st.form_submit_button("Import", type="primary"):
            return
    if upload is None:
        st.warning("Choose a file first.")
        return
    named = {role: column for role, column in columns.items() if column}
    with showing_errors(), st.spinner("Matching…"):
        with explained(store.folder), scratch(store, "upload") as folder:
            path = folder / (PureWindowsPath(upload.name).name.lstrip(".") or "upload")
            path.write_bytes(upload.getvalue())
            made = import_predictions(store, path, name or path.stem, columns=named, skip_invalid=skip_invalid)
        tell(" ".join([made.summary, *made.notes]))
        go("runs", split=max(made.matched, key=made.matched.__getitem__))
