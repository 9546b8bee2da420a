"""Upload files, see what importing them would do, then do it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from raf_app.ui.components.layout import show_error, showing_errors, table_html
from raf_app.ui.components.notices import confirm
from raf_app.ui.components.progress import progress_bar, was_cancelled
from raf_app.ui.components.text import h, md, note
from raf_app.ui.navigation import go
from raf_app.ui.views.data.preview import show_details, show_totals
from raf_core.data.examples import SPLITS
from raf_core.errors import FormatError, RafError
from raf_core.formats import COLUMN_ROLES, READ_FORMATS, ColumnsError, ImportedRows, Table, read_paths
from raf_core.wording import plural
from raf_workspace.data.domains import list_domains
from raf_workspace.data.transfer import ImportReport, import_reading, preview_import
from raf_workspace.storage.store import Store

_READ, _PREVIEW, _ROUND = "import-read", "import-preview", "import-round"
_ENCODINGS = ("utf-8", "utf-16", "windows-1252", "windows-1251", "shift_jis", "gb18030")


def show_import(store: Store) -> None:
    if was_cancelled("reading") or was_cancelled("comparing"):
        _start_afresh()
    uploads = st.file_uploader(
        "Files, or a zip of a folder",
        accept_multiple_files=True,
        key=f"uploads-{st.session_state.setdefault(_ROUND, 0)}",
    )
    if not uploads:
        for key in (_READ, _PREVIEW):
            st.session_state.pop(key, None)
        note(
            f"The format is detected: {'; '.join(READ_FORMATS.values())}. You see a preview before anything is written."
        )
        return
    files = tuple(upload.file_id for upload in uploads)
    columns = st.session_state.setdefault(f"import-columns-{files}", {})
    options = _options(store) | {"columns": dict(columns)}
    request = (files, options)
    if st.session_state.get(_READ, (None,))[0] != request:
        st.session_state[_READ] = (request, _read(uploads, options))
    reading: ImportedRows | RafError = st.session_state[_READ][1]
    if isinstance(reading, ColumnsError):
        st.warning(md(reading), icon=":material/view_column:")
        _map_columns(reading.table, columns, expanded=True)
    elif isinstance(reading, RafError):
        show_error(reading)
        if columns:
            st.button("Forget my choice of columns", on_click=columns.clear)
    else:
        if st.session_state.get(_PREVIEW, (None,))[0] != (request, store.revision()):
            with progress_bar("comparing") as on_progress:
                st.session_state[_PREVIEW] = ((request, store.revision()), preview_import(store, reading, on_progress))
        report: ImportReport = st.session_state[_PREVIEW][1]
        show_totals(reading, report)
        if reading.tables:
            _map_columns(reading.tables[0], columns, expanded=bool(columns))
        _commit(store, reading, report)
        show_details(reading, report)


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


def _read(uploads: Sequence[UploadedFile], options: dict[str, Any]) -> ImportedRows | RafError:
    with TemporaryDirectory() as folder, progress_bar("reading") as on_progress:
        try:
            return read_paths(_save(uploads, Path(folder)), **options, on_progress=on_progress)
        except RafError as error:
            return error.with_traceback(None)


def _save(uploads: Sequence[UploadedFile], folder: Path) -> list[Path]:
    """Write the uploads under their own names, which readers use, and together, unless two share a name."""
    seen: Counter[str] = Counter()
    paths = []
    for upload in uploads:
        name = PureWindowsPath(upload.name).name.lstrip(".") or "upload"
        paths.append(folder / str(seen[name.casefold()]) / name)
        seen[name.casefold()] += 1
        try:
            paths[-1].parent.mkdir(exist_ok=True)
            paths[-1].write_bytes(upload.getvalue())
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise FormatError(f"{name} cannot be kept for reading ({reason}). Rename it, or free some space.") from None
    return paths


def _map_columns(table: Table, columns: dict[str, str], *, expanded: bool) -> None:
    def choose(role: str, key: str) -> None:
        columns[role] = st.session_state[key] or ""

    with st.expander("Columns", expanded=expanded, icon=":material/view_column:"):
        with st.grid(4):
            for role, meaning in COLUMN_ROLES.items():
                current = columns.get(role, table.mapping.get(role))
                names = list(dict.fromkeys([*table.columns, *([current] if current else [])]))
                key = f"column-{role}-{hash((table.columns, current))}"
                st.session_state.setdefault(key, current or None)
                st.selectbox(
                    f"{role.capitalize()} column",
                    names,
                    None,
                    help=meaning,
                    placeholder="None",
                    key=key,
                    on_change=choose,
                    args=(role, key),
                )
        note(f"The first rows of {table.file}:")
        rows = [[h(row.get(name, "")[:120]) for name in table.columns] for row in table.sample]
        st.html(table_html([f" {name}" for name in table.columns], rows))


def _commit(store: Store, reading: ImportedRows, report: ImportReport) -> None:
    has_more = report.described or reading.contents.scenarios or reading.contents.extras
    with st.container(horizontal=True, vertical_alignment="center"):
        button = st.container(width="content")
        skip = bool(reading.rejected) and st.checkbox(f"Leave out the {plural(len(reading.rejected), 'rejected row')}")
        blocked = bool(reading.rejected) and not skip
        if not (report.added or has_more):
            note("There is nothing new to add.")
        elif blocked:
            note("Or correct them in the file, and upload it again.")
        pressed = button.button(
            f"Import {plural(report.added, 'example')}" if report.added else "Import",
            type="primary",
            disabled=blocked or not (report.added or has_more),
        )
    if pressed:
        with showing_errors():
            with progress_bar("importing") as on_progress:
                done = import_reading(store, reading, skip_invalid=skip, on_progress=on_progress)
                confirm(done.change)
            _start_afresh()
            go("data")


def _start_afresh() -> None:
    """Empty the uploader, and let go of what was read."""
    st.session_state[_ROUND] = st.session_state.get(_ROUND, 0) + 1
    for key in (_READ, _PREVIEW):
        st.session_state.pop(key, None)
