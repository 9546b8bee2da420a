"""Upkeep: what the workspace takes on disk, its backups, and its jobs."""

from __future__ import annotations

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import (
    agrees,
    download_button,
    empty_state,
    header,
    section,
    showing_errors,
    stats,
    table_html,
)
from raf_app.ui.components.notices import doing, tell
from raf_app.ui.components.text import ago, md, note, tag_html
from raf_app.ui.markup import show_html
from raf_core.wording import plural
from raf_workspace.jobs.queue import FILES, Job, latest_job, list_jobs, submit
from raf_workspace.storage.store import Store
from raf_workspace.upkeep.backups import list_backups, restore
from raf_workspace.upkeep.caches import clear_caches, folder_size, list_caches, size_text
from raf_workspace.upkeep.shrinking import database_size

_TONES = {"done": "good", "failed": "bad", "running": "primary"}
_JOBS = 8


def show(store: Store) -> None:
    header("Upkeep", "What the workspace takes on disk, its backups, and its long work.")
    if not store.revision() and not list_backups(store):
        advice = "Once it holds examples or scenarios, you can back it up and shrink it here."
        empty_state("The workspace is empty", advice, ("Import files", "data?view=import"), icon="database")
        return
    caches = sum(each.size for each in list_caches(store) if not each.shared)
    stats(
        ("Database", size_text(database_size(store)), "your data, and its history"),
        ("Runs", size_text(folder_size(store.runs)), "their weights"),
        ("Caches", size_text(caches), "can be made again"),
        ("Backups", size_text(folder_size(store.backups)), plural(len(list_backups(store)), "file")),
    )
    _room(store)
    _backups(store)
    _jobs(store)


def _room(store: Store) -> None:
    section("Make room", "Shrinking gives the database's free room back to the disk, and loses nothing that you wrote.")
    job = latest_job(store, "shrink")
    busy = job is not None and job.active
    with st.container(horizontal=True, gap="xsmall"):
        st.button("Shrink the database", disabled=busy, on_click=doing(_shrink, store, False))
        forget = st.button("Forget the history…", disabled=busy)
        st.button("Clear the caches", on_click=doing(_clear, store))
    if forget:
        _forget(store)
    with st.container():
        job_panel(store, job, "Shrinking")
        if job and job.state == "done":
            sizes = f"from {size_text(job.result['before'])} to {size_text(job.result['after'])}"
            note(f"Shrunk {ago(job.created)}, {sizes}.")


def _backups(store: Store) -> None:
    section("Backups", "They are kept inside the workspace's folder. Download one to keep it safe elsewhere.")
    job, files = latest_job(store, "backup"), {path.name: path for path in list_backups(store)}
    with st.container(horizontal=True, vertical_alignment="center"):
        place, runs = st.container(width="content"), st.toggle("With the runs' weights", True)
        start = doing(submit, store, "backup", {"runs": runs}, lane=FILES)
        place.button("Back up", type="primary", disabled=job is not None and job.active, on_click=start)
    with st.container():
        job_panel(store, job, "Backing up")
        for problem in job.result["problems"] if job and job.state == "done" else ():
            st.warning(md(problem))
    if files:
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            path = files.get(st.selectbox("Backup", list(files), width=420)) or next(iter(files.values()))
            download_button("Download", path.read_bytes, path.name)
            if st.button("Restore…"):
                _restore(store, path.name)


def _jobs(store: Store) -> None:
    if jobs := list_jobs(store, limit=_JOBS):
        section("Latest jobs", "Each can be cancelled or retried on the page that started it.")
        show_html(table_html([">Job", "Kind", "State", ">Queued"], list(map(_job_row, jobs))))


def _job_row(job: Job) -> list[str]:
    detail = Markup('<span class="raf-muted raf-typed">{}</span>').format(job.stage if job.active else job.error or "")
    return [job.id, job.kind, tag_html(job.state, _TONES.get(job.state, "")) + " " + detail, ago(job.created)]


def _shrink(store: Store, forget_history: bool) -> None:
    submit(store, "shrink", {"forget_history": forget_history}, lane=FILES)


def _clear(store: Store) -> None:
    tell(f"Cleared the caches, which freed {size_text(clear_caches(store))}.")


@st.dialog("Forget the history?")
def _forget(store: Store) -> None:
    st.markdown(
        "No change made so far can then be seen or undone, and the database shrinks by all that those replaced. "
        "Your examples, scenarios and runs stay as they are. Back up first if you may want the history."
    )
    if agrees("Forget it", "Keep it"):
        with showing_errors():
            _shrink(store, True)
            st.rerun()


@st.dialog("Restore this backup?")
def _restore(store: Store, name: str) -> None:
    st.markdown(
        f"The workspace becomes what **{md(name)}** holds, and its jobs are cancelled. What it holds now is kept as "
        "another backup, so you can go back."
    )
    if agrees("Restore it", "Not now"):
        with showing_errors(), st.spinner("Restoring…"):
            tell(" ".join([f"Restored {name}.", *restore(store.folder, store.backups / name).problems]))
            st.rerun()
