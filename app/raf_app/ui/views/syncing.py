"""Sync: preview or do a merge of the workspace and a folder of text files, and show what went and what clashed."""

from __future__ import annotations

import os
from typing import Any

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.changes import sizes_text
from raf_app.ui.components.differences import differs
from raf_app.ui.components.frames import frame_html
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import banner_html, section, showing_errors, table_html
from raf_app.ui.components.notices import doing
from raf_app.ui.components.text import ago, note, tag_html
from raf_app.ui.markup import div_html, muted_html, named_html, show_html, typed_html
from raf_app.ui.navigation import link_html
from raf_core.wording import plural
from raf_workspace.jobs.queue import FILES, Job, latest_job, submit
from raf_workspace.storage.store import Store
from raf_workspace.sync.merging import SyncConflict
from raf_workspace.sync.records import Record, example_of, kind_of
from raf_workspace.sync.report import WAYS_BACK, noun_of
from raf_workspace.sync.syncing import SHOWN, offered_folders, typed_folder


def show_sync(store: Store) -> None:
    note(
        "A sync merges the workspace and a folder of text files both ways, deletions and renames included. "
        "Keep the folder in git to branch, review and share your domain."
    )
    job, folders = latest_job(store, "sync"), [str(folder) for folder in offered_folders(store)]
    is_busy = bool(job and job.active)
    st.session_state.setdefault("sync-folder", job.params["folder"] if job else folders[0])
    with st.form("sync", border=False), st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        hint = "A folder on the machine that runs the workbench. It is made if needed."
        typed = st.text_input("Folder", key="sync-folder", width=620, help=hint, autocomplete="off")
        previews = st.form_submit_button("Preview", icon=":material/visibility:", disabled=is_busy)
        syncs = st.form_submit_button("Sync", type="primary", icon=":material/sync:", disabled=is_busy)
    with st.container():
        if others := [folder for folder in folders[:-1] if folder != typed]:
            note(f"Synced before: {', '.join(others)}")
        if previews or syncs:
            with showing_errors():
                folder = typed_folder(store, typed, is_shared=bool(os.environ.get("RAF_PASSWORD")))
                submit(store, "sync", {"folder": str(folder), "dry_run": previews}, lane=FILES)
                st.rerun()
            return
        job_panel(store, job, "Previewing" if job and job.params.get("dry_run") else "Syncing")
        # The job of an older release has less to show, and its change is in the history.
        if job and job.state == "done" and "is_preview" in (job.result or {}):
            _outcome(store, job)


def _outcome(store: Store, job: Job) -> None:
    result, folder = job.result, job.params["folder"]
    is_preview = result["is_preview"]
    section(
        "What a sync would do" if is_preview else "The last sync", f"{ago(job.created).capitalize()}, with {folder}"
    )
    if is_preview and result["needs_confirmation"]:
        advice = f"Nothing was synced. {WAYS_BACK}"
        show_html(banner_html("warning", f"This would delete {result['losses']}", advice, tone="warn"))
        confirmed = doing(submit, store, "sync", {"folder": folder, "receipt": result["receipt"]}, lane=FILES)
        st.button("Delete them and sync", icon=":material/delete:", on_click=confirmed)
    show_html(named_html({"Workspace": _taken(result), "Folder": _written(result)}))
    if result["deleted"]:
        title = "Would be deleted from the workspace" if is_preview else "Deleted from the workspace"
        _listing(title, f"{result['losses']} that the folder no longer has.", result["deleted"], result["deletions"])
    if held := result["held_out"]:
        rows = [{"text": text} for text in held[:SHOWN]]
        _listing("Kept out of train", "Eval or test has the same text.", rows, len(held))
    if conflicts := [SyncConflict(**conflict) for conflict in result["conflicts"]]:
        section(plural(len(conflicts), "conflict"), "Nothing is lost: a version that gives way is in the history.")
        sides = [
            [_subject(one), _side(one.workspace, one.folder), _side(one.folder, one.workspace)]
            for one in conflicts[:SHOWN]
        ]
        show_html(table_html(["What", "In the workspace", "In the folder"], sides))
        if len(conflicts) > SHOWN:
            note(f"These are the first {SHOWN}.")
    if is_preview and (incoming := result["incoming"]):
        hint = f"The first {SHOWN} lines that are" if len(incoming) == SHOWN else "The lines that are"
        _listing("Would be taken in", f"{hint} new or edited in the folder.", incoming, len(incoming))


def _taken(result: dict[str, Any]) -> str:
    sizes = sizes_text(result["added"], result["changed"], result["removed"])
    if result["change"]:
        return f"{sizes} · " + link_html("See or undo it", "history", change=result["change"])
    return sizes or "no change"


def _written(result: dict[str, Any]) -> str:
    dropped = f", {plural(result['deleted_from_folder'], 'line')} deleted" if result["deleted_from_folder"] else ""
    return f"{plural(len(result['files']), 'file')} updated{dropped}" if result["files"] else "no change"


def _listing(title: str, hint: str, records: list[Record], total: int) -> None:
    section(title, hint)
    rows = [[noun_of(record).capitalize(), _record_html(record)] for record in records]
    show_html(table_html(["Kind", "What"], rows))
    if total > len(records):
        note(f"These are the first {len(records)} of {total:,}.")


def _subject(conflict: SyncConflict) -> Markup:
    name = typed_html(conflict.name)
    page, query = ("data", "search") if conflict.kind == "example" else ("label", "label")
    shown = name if conflict.kind in ("renamed", "rule", "setting") else link_html(name, page, **{query: conflict.name})
    return Markup('{}<div class="raf-muted">{}</div>').format(shown, conflict.outcome)


def _side(records: list[Record], others: list[Record]) -> Markup:
    other = others[0] if others else None
    return Markup().join(_record_html(record, other) for record in records) or Markup("<i>deleted</i>")


def _record_html(record: Record, other: Record | None = None) -> Markup:
    """A record. Beside an ``other`` version of it, what differs is marked."""
    kind = kind_of(record)
    if kind != "text":
        shown = record["finding"]["reason"] if kind == "dismissed" else record[kind]
        fields = [name for name in record if name not in (kind, "finding", "item")]
        said = (muted_html(f" {name} ") + typed_html(str(record[name])) for name in fields)
        return div_html("", typed_html(shown), *said)
    example, rival = example_of(record), example_of(other or record)
    is_comparable = example.text == rival.text and example.frame and rival.frame and other
    marked = differs(example.text, example.gold, rival.gold) if is_comparable else None
    usual = other or {"split": "train", "domain": example.domain, "values": record.get("values")}
    facts = [name for name in record if name not in ("text", "frame") and record[name] != usual.get(name)]
    tags = (tag_html(name if record[name] is True else f"{name} {record[name]}") for name in facts)
    return div_html("", frame_html(example.text, example.frame, marked=marked), *tags)
