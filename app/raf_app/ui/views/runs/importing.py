"""Making a run of another parser's predictions."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.jobs import follow_edit, following
from raf_app.ui.components.layout import header
from raf_app.ui.components.notices import tell
from raf_app.ui.components.text import note
from raf_app.ui.components.uploads import choose_columns, chosen_columns, previewed, upload_files
from raf_app.ui.navigation import go, link_button
from raf_core.wording import plural
from raf_workspace.evaluation.imported import ROLES, queue_predictions, reader_roles
from raf_workspace.storage.store import Store


def show_importer(store: Store) -> None:
    with header("Import predictions", "Score, compare and debug another parser on your annotated examples."):
        link_button("All runs", "runs")
    upload = upload_files(store, "A file of utterances, each with what the other parser made of it")
    job = follow_edit(store, "Matching the predictions")
    if job and job.state == "done":
        tell(job.result["told"])
        go("runs", split=job.result["split"])
    if job and job.active:
        return
    if not upload:
        note("Any format that Data imports will do. Rows are matched to examples by text, and add no example.")
        return
    columns = next(reversed(chosen_columns(upload).values()), {})
    if (preview := previewed(store, upload, {"columns": reader_roles(columns)})) is None:
        return
    with st.container():
        if preview.report:
            _start(store, upload, columns, preview.rejected)
    choose_columns(upload, preview.tables, ROLES, expanded=True)


def _start(store: Store, upload: str, columns: dict[str, str], rejected: int) -> None:
    with st.form("predictions", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name of the run", placeholder="Else the file's", width=360, autocomplete="off")
        skip = bool(rejected) and st.checkbox(f"Leave out the {plural(rejected, 'rejected row')}")
        if st.form_submit_button("Import", type="primary"):
            following(lambda: queue_predictions(store, upload, name, columns, skip_invalid=skip))()
            st.rerun()
