"""Paste or upload utterances."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from raf_app.ui.components.layout import showing_errors
from raf_app.ui.components.notices import confirm
from raf_app.ui.components.text import md, note
from raf_app.ui.navigation import go
from raf_core.data.examples import DEFAULT_DOMAIN
from raf_core.formats import ColumnsError, ImportedRows, read_paths
from raf_core.wording import plural
from raf_workspace.data.domains import list_domains
from raf_workspace.inbox.actions import Delivery, add_utterances, count_lines
from raf_workspace.storage.store import Store


def show_adding(store: Store) -> None:
    left, right = st.columns([3, 2], gap="medium")
    pasted = left.text_area("Utterances, one a line", height=300, placeholder="will it rain tomorrow\nwake me at seven")
    uploaded: Counter[str] = Counter()
    with right:
        file = st.file_uploader("Or a file: plain text, CSV, Excel or JSON Lines")
        with showing_errors():
            uploaded = _utterances_in(file) if file else uploaded
        domain = st.selectbox(
            "Domain",
            list(list_domains(store)),
            index=None,
            accept_new_options=True,
            placeholder="Automatic, from each one's intent",
        )
    if st.button("Add to the inbox", type="primary", icon=":material/move_to_inbox:"):
        with showing_errors():
            if not (counts := count_lines(pasted) + uploaded):
                st.info("There is nothing to add yet. Paste some utterances, or choose a file.")
                return
            delivery = add_utterances(store, counts, (domain or "").strip() or DEFAULT_DOMAIN)
            if delivery.change is None:
                st.info(_report(delivery))
                return
            confirm(delivery.change, _report(delivery))
            go("inbox")


def _utterances_in(file: UploadedFile) -> Counter[str]:
    try:
        reading = _read(file.file_id, None, file)
    except ColumnsError as error:
        column = st.selectbox("Which column holds the utterances?", error.table.columns, index=None)
        if column is None:
            st.dataframe(error.table.sample, hide_index=True)
            return Counter()
        reading = _read(file.file_id, column, file)
    counts: Counter[str] = Counter()
    for example in reading.contents.examples:
        counts[example.text] += example.count
    framed = any(example.frame for example in reading.contents.examples)
    ignored = " Their annotations are left out here; the Data page imports those." if framed else ""
    note(f"{plural(len(counts), 'different utterance')} in this file.{ignored}")
    if reading.rejected:
        st.warning(f"{plural(len(reading.rejected), 'row')} will be left out. {md(reading.rejected[0])}")
    return counts


@st.cache_resource(max_entries=2, ttl=600, show_spinner="Reading the file…")
def _read(file_id: str, column: str | None, _file: UploadedFile) -> ImportedRows:
    with TemporaryDirectory() as folder:
        path = Path(folder, Path(_file.name).name.lstrip(".")[-60:] or "utterances.txt")
        path.write_bytes(_file.getvalue())
        return read_paths([path], columns={"text": column} if column else None)


def _report(delivery: Delivery) -> str:
    known = {"waiting": delivery.waiting, "annotated": delivery.annotated}
    left_out = " and ".join(f"{count:,} already {state}" for state, count in known.items() if count)
    return f"Added {plural(delivery.added, 'utterance')}." + (f" Left out {left_out}." if left_out else "")
