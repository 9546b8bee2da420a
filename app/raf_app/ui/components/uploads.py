"""Uploading files for a job, seeing what they hold, and choosing their columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from raf_app.ui.components.jobs import UPLOADER, job_panel
from raf_app.ui.components.layout import table_html
from raf_app.ui.components.text import for_page, md, note
from raf_app.ui.markup import show_html
from raf_core.formats.contents import Table
from raf_workspace.data.transfer_jobs import Preview, keep_previewed
from raf_workspace.data.uploads import keep_upload
from raf_workspace.storage.store import Store

_KEPT = "upload-kept"


def upload_files(store: Store, label: str, *, several: bool = False) -> str | None:
    """The page's one uploader. Returns the id of the upload, which the workspace keeps."""
    key = f"uploads-{st.session_state.get(UPLOADER)}"
    given: Any = st.file_uploader(label, accept_multiple_files=several, key=key)
    if not (files := given if several else given and [given]):
        return None
    ids = [file.file_id for file in files]
    if st.session_state.get(_KEPT, (None,))[0] != ids:
        st.session_state[_KEPT] = (ids, keep_upload(store, ((file.name, file.getvalue()) for file in files)))
    return str(st.session_state[_KEPT][1])


def chosen_columns(upload: str) -> dict[str, dict[str, str]]:
    """The column that the user chose for each role, by table."""
    chosen: dict[str, dict[str, str]] = st.session_state.setdefault(f"columns-{upload}", {})
    return chosen


def previewed(store: Store, upload: str, options: Mapping[str, Any]) -> Preview | None:
    """The upload's preview, under what is wrong with it if anything is; None while its progress is drawn instead."""
    preview = keep_previewed(store, upload, options)
    if not isinstance(preview, Preview):
        job_panel(store, preview, "Reading", retry_label="Read again")
        return None
    if preview.problem:
        (st.warning if preview.tables else st.error)(md(for_page(preview.problem)), icon=":material/error:")
        if chosen_columns(upload):
            st.button("Forget my choice of columns", on_click=chosen_columns(upload).clear)
    return preview


def choose_columns(upload: str, tables: Sequence[Table], roles: Mapping[str, str], *, expanded: bool) -> None:
    """A box for each of the {role: meaning}, for one table at a time."""
    if not tables:
        return
    chosen, unread = chosen_columns(upload), [table for table in tables if not table.was_read]

    def choose(role: str, key: str) -> None:
        if role == "header":  # The columns are named anew.
            chosen.pop(table.name, None)
        chosen.setdefault(table.name, {})[role] = st.session_state[key] or ""

    with st.expander("Columns", expanded=expanded or bool(chosen or unread), icon=":material/view_column:"):
        named, table = {table.name: table for table in tables}, (unread or tables)[0]
        if len(named) > 1:
            # The boxes are gone while a job reads the files again, so the table last worked on is found anew.
            first = next((name for name in reversed(chosen) if name in named), table.name)
            table = named[st.selectbox("Table", list(named), list(named).index(first), key=f"table-{upload}")]
        with st.grid(min(4, len(roles))):
            for role, meaning in roles.items():
                if role == "header" and role not in table.mapping:
                    continue
                options = ["yes", "no"] if role == "header" else table.columns
                current = chosen.get(table.name, {}).get(role, table.mapping.get(role))
                key = f"column-{role}-{hash((upload, table.name, current))}"
                st.session_state.setdefault(key, current or None)
                st.selectbox(
                    "The first row is a header" if role == "header" else f"{role.capitalize()} column",
                    list(dict.fromkeys([*options, *([current] if current else [])])),
                    None,
                    help=meaning,
                    placeholder="Choose" if role == "header" else "None",
                    key=key,
                    on_change=choose,
                    args=(role, key),
                )
        passed_over = "" if table.was_read else ", which is passed over until its columns are chosen"
        note(f"The first rows of {table.name}{passed_over}:")
        rows = [[row.get(name, "")[:120] for name in table.columns] for row in table.sample]
        show_html(table_html([f" {name}" for name in table.columns], rows))
