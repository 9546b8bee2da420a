"""Upload files, see what importing them would do, then do it."""

from __future__ import annotations

from typing import Any

import streamlit as st

from raf_app.ui.components.jobs import follow_edit, following
from raf_app.ui.components.text import note
from raf_app.ui.components.uploads import choose_columns, chosen_columns, previewed, upload_files
from raf_app.ui.navigation import go
from raf_app.ui.views.data.preview import show_details, show_totals
from raf_core.data.examples import SPLITS
from raf_core.formats.reading import READ_FORMATS
from raf_core.formats.tables.columns import COLUMN_ROLES
from raf_core.wording import plural
from raf_workspace.data.domains import list_domains
from raf_workspace.data.transfer import ImportReport
from raf_workspace.data.transfer_jobs import Preview, queue_import
from raf_workspace.storage.store import Store

_ENCODINGS = ("utf-8", "utf-16", "windows-1252", "windows-1251", "shift_jis", "gb18030")


def show_import(store: Store) -> None:
    upload = upload_files(store, "Files, or a zip of a folder", several=True)
    options = (_options(store) | {"table_columns": chosen_columns(upload)}) if upload else {}
    job = follow_edit(store, "Importing")
    if job and job.state == "done":
        go("data")
    if job and job.active:
        return
    if not upload:
        formats = "; ".join(READ_FORMATS.values())
        note(f"The format is detected: {formats}. You see a preview before anything is written.")
    elif preview := previewed(store, upload, options):
        if preview.report:
            show_totals(preview, preview.report)
        choose_columns(upload, preview.tables, COLUMN_ROLES, expanded=not preview.report)
        if preview.report:
            _commit(store, upload, options, preview, preview.report)
            show_details(preview, preview.report)


def _options(store: Store) -> dict[str, Any]:
    with st.container(horizontal=True, gap="xsmall"):
        return {
            "format": st.selectbox(
                "Format", list(READ_FORMATS), None, READ_FORMATS.__getitem__, placeholder="Detect it"
            ),
            "split": st.selectbox("Split", SPLITS, None, placeholder="From the rows or the file's name"),
            "domain": st.selectbox(
                "Domain", list_domains(store), None, placeholder="From the rows, or type one", accept_new_options=True
            ),
            "encoding": st.selectbox("Encoding", _ENCODINGS, None, placeholder="Detect it", accept_new_options=True),
        }


def _commit(store: Store, upload: str, options: dict[str, Any], preview: Preview, report: ImportReport) -> None:
    is_new = bool(report.added or preview.has_more_than_examples)
    with st.container(horizontal=True, vertical_alignment="center"):
        button = st.container(width="content")
        skip = bool(preview.rejected) and st.checkbox(f"Leave out the {plural(preview.rejected, 'rejected row')}")
        blocked = bool(preview.rejected) and not skip
        if not is_new:
            note("There is nothing new to add.")
        elif blocked:
            note("Or correct them in the file, and upload it again.")
    button.button(
        f"Import {plural(report.added, 'example')}" if report.added else "Import",
        type="primary",
        disabled=blocked or not is_new,
        on_click=following(lambda: queue_import(store, upload, options, skip_invalid=skip)),
    )
