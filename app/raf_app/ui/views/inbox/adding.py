"""Paste or upload utterances."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import set_in_address
from raf_app.ui.components.jobs import confirm_addition, follow_edit
from raf_app.ui.components.layout import showing_errors
from raf_app.ui.components.shown import warn_before_leaving
from raf_app.ui.components.text import for_page, md, note
from raf_app.ui.components.uploads import choose_columns, chosen_columns, previewed, upload_files
from raf_app.ui.navigation import go
from raf_core.data.examples import DEFAULT_DOMAIN
from raf_core.formats.tables.columns import COLUMN_ROLES
from raf_core.wording import plural
from raf_workspace.data.domains import list_domains
from raf_workspace.inbox.actions import add_utterances, count_lines
from raf_workspace.inbox.arrivals import queue_utterances
from raf_workspace.storage.store import Store


def show_adding(store: Store) -> None:
    left, right = st.columns([3, 2], gap="medium")
    pasted = left.text_area("Utterances, one a line", height=300, placeholder="will it rain tomorrow\nwake me at seven")
    with right:
        upload = upload_files(store, "Or a file: plain text, CSV, Excel, JSON Lines or the service's log")
        options = {"table_columns": chosen_columns(upload)} if upload else {}
        domain = st.selectbox(
            "Domain",
            list(list_domains(store)),
            index=None,
            accept_new_options=True,
            placeholder="Automatic, from each one's intent",
        )
        domain = (domain or "").strip() or DEFAULT_DOMAIN
    with st.container():
        job = follow_edit(store, "Adding to the inbox")
        if job and job.state == "done":
            go("inbox")
        is_busy = bool(job and job.active) or (upload is not None and not _is_readable(store, upload, options))
    add = st.button("Add to the inbox", type="primary", icon=":material/move_to_inbox:", disabled=is_busy)
    problems = st.container()
    warn_before_leaving(bool(pasted.strip()))
    if not add:
        return
    with problems, showing_errors():
        if upload:
            set_in_address("job", queue_utterances(store, upload, options, pasted, domain).id)
            st.rerun()
        elif counts := count_lines(pasted):
            confirm_addition(store, add_utterances(store, counts, domain).to_dict())
            go("inbox")
        else:
            st.info("There is nothing to add yet. Paste some utterances, or choose a file.")


def _is_readable(store: Store, upload: str, options: dict[str, dict[str, dict[str, str]]]) -> bool:
    if (preview := previewed(store, upload, options)) is None:
        return False
    choose_columns(upload, preview.tables, {"text": COLUMN_ROLES["text"]}, expanded=not preview.report)
    if preview.report:
        ignored = " Their annotations are left out here; the Data page imports those." if preview.is_annotated else ""
        note(f"{plural(preview.texts, 'different utterance')} in this file.{ignored}")
        for first in preview.report.rejected[:1]:
            st.warning(f"{plural(preview.rejected, 'row')} will be left out. {md(for_page(first))}")
    return preview.report is not None
