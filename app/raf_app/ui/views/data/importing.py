"""Upload files, see what importing them would do, then do it."""

from __future__ import annotations

from typing import Any

import streamlit as st

from raf_app.ui.components.jobs import follow_edit, following
from raf_app.ui.components.text import note
from raf_app.ui.components.uploads import choose_columns, chosen_columns, previewed, upload_files
from raf_app.ui.navigation import go
from raf_app.ui.views.data.preview import show_details, show_phrase_totals, show_totals
from raf_core.data.examples import SPLITS
from raf_core.formats.reading import READ_FORMATS
from raf_core.formats.tables.columns import COLUMN_ROLES
from raf_core.formats.tables.value_columns import VALUE_ROLES
from raf_core.wording import plural
from raf_workspace.data.domains import list_domains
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
            added = preview.report.added
            label = f"Import {plural(added, 'example')}" if added else "Import"
            _commit(store, upload, options, preview, label, is_new=bool(added or preview.has_more_than_examples))
            show_details(preview, preview.report)


def show_values_import(store: Store, slot: str) -> None:
    """The same steps for a file of one slot's phrases."""
    left, right = st.columns([3, 1])
    with left:
        upload = upload_files(store, "A phrase a line, a table of values and synonyms, or another tool's list")
    with right:
        encoding = _encoding()
    job = follow_edit(store, "Importing phrases")
    if job and job.state == "done":
        go("label", label=slot, view="values")
    if not upload or (job and job.active):
        return
    options = {"slot": slot, "encoding": encoding, "table_columns": chosen_columns(upload)}
    if preview := previewed(store, upload, options):
        if preview.report:
            show_phrase_totals(preview, preview.report)
        choose_columns(upload, preview.tables, VALUE_ROLES, expanded=not preview.report)
        if preview.report:
            _commit(store, upload, options, preview, "Import the phrases", is_new=bool(preview.report.values))
            show_details(preview, preview.report)


def _encoding() -> str | None:
    return st.selectbox("Encoding", _ENCODINGS, None, placeholder="Detect it", accept_new_options=True)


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
            "encoding": _encoding(),
            "language": st.text_input("Language", None, placeholder="If there are several", autocomplete="off"),
        }


def _commit(store: Store, upload: str, options: dict[str, Any], preview: Preview, label: str, *, is_new: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        button = st.container(width="content")
        skip = bool(preview.rejected) and st.checkbox(f"Leave out the {plural(preview.rejected, 'rejected row')}")
        blocked = bool(preview.rejected) and not skip
        if not is_new:
            note("There is nothing new to add.")
        elif blocked:
            note("Or correct them in the file, and upload it again.")
    button.button(
        label,
        type="primary",
        disabled=blocked or not is_new,
        on_click=following(lambda: queue_import(store, upload, options, skip_invalid=skip)),
    )
