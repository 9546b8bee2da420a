"""Sync: merge the workspace and a folder of text files, and show what clashed."""

from __future__ import annotations

from typing import Any

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.changes import sizes_text
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import section, table_html
from raf_app.ui.components.notices import doing
from raf_app.ui.components.text import ago, note
from raf_app.ui.markup import show_html, typed_html
from raf_app.ui.navigation import link_html
from raf_core.wording import plural
from raf_workspace.jobs.queue import FILES, Job, latest_job, submit
from raf_workspace.storage.store import Store
from raf_workspace.sync.merging import SyncConflict
from raf_workspace.sync.syncing import offered_folders

_SHOWN = 50


def show_sync(store: Store) -> None:
    note(
        "A sync merges the workspace and a folder of text files both ways, deletions and renames included. "
        "Keep the folder in git to branch, review and share your domain."
    )
    job, folders = latest_job(store, "sync"), [str(folder) for folder in offered_folders(store)]
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        folder = st.selectbox("Folder", folders, width=620)
        start = doing(submit, store, "sync", {"folder": folder}, lane=FILES)
        st.button("Sync", type="primary", icon=":material/sync:", disabled=bool(job and job.active), on_click=start)
    with st.container():
        job_panel(store, job, "Syncing")
        if job and job.state == "done":
            _outcome(job)


def _outcome(job: Job) -> None:
    result = job.result
    section("The last sync", f"{ago(job.created).capitalize()}, with {job.params['folder']}")
    sizes = sizes_text(result["added"], result["changed"], result["removed"])
    taken = f"{sizes} · " + link_html("See or undo it", "history", change=result["change"]) if sizes else "no change"
    written = f"{plural(len(result['files']), 'file')} updated" if result["files"] else "no change"
    show_html(
        Markup("<div><b>In the workspace:</b> {}</div><div><b>In the folder:</b> {}</div>").format(taken, written)
    )
    if conflicts := [SyncConflict(**conflict) for conflict in result["conflicts"]]:
        section(plural(len(conflicts), "conflict"), "Nothing is lost: a version that gave way is in the history.")
        rows = [[_subject(one), _side(one.workspace), _side(one.folder)] for one in conflicts[:_SHOWN]]
        show_html(table_html(["What", "In the workspace", "In the folder"], rows))
        if len(conflicts) > _SHOWN:
            note(f"These are the first {_SHOWN}.")


def _subject(conflict: SyncConflict) -> Markup:
    name = typed_html(conflict.name)
    page, query = ("data", "search") if conflict.kind == "example" else ("label", "label")
    shown = name if conflict.kind == "renamed" else link_html(name, page, **{query: conflict.name})
    return Markup('{}<div class="raf-muted">{}</div>').format(shown, conflict.outcome)


def _side(records: list[dict[str, Any]]) -> Markup:
    lines = (
        Markup('<div><span class="raf-muted">{}</span> <bdi class="raf-typed">{}</bdi></div>').format(name, str(value))
        for record in records
        for name, value in list(record.items())[1:]
    )
    return Markup().join(lines) or (Markup("<i>nothing said</i>") if records else Markup("<i>deleted</i>"))
