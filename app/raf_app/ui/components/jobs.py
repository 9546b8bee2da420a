"""A job's progress, with Cancel while it runs and Retry if it stops short."""

from __future__ import annotations

from collections.abc import Callable

import streamlit as st

from raf_app.ui.components.layout import show_error, showing_errors
from raf_app.ui.components.text import duration, h
from raf_workspace.jobs.queue import Job, cancel_job, get_job, retry_job
from raf_workspace.storage.store import Store


def job_panel(
    store: Store,
    job: Job | None,
    title: str,
    *,
    detail: Callable[[Job], None] | None = None,
    retry_label: str = "Retry",
) -> None:
    """Draw a job, such as ``latest_job(store, kind)``; nothing if it is None or done.

    ``title`` names the work: "Training". ``detail`` draws more at each poll. The whole page runs again when the
    job ends. This polls from a fragment, so do not call it inside another fragment or a dialog.
    """
    if job is None or job.state == "done":
        return
    if job.active:
        _watch(store, job.id, title, detail)
        return
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.html(f"<b>{h(title)} {'failed' if job.state == 'failed' else 'was cancelled'}</b>")
            again = st.button(retry_label, icon=":material/replay:", key=f"retry-{job.id}")
        if job.state == "failed":
            show_error(job.error)
        if again:
            with showing_errors():
                retry_job(store, job.id)
                st.rerun()


@st.fragment(run_every=1.0)
def _watch(store: Store, job_id: str, title: str, detail: Callable[[Job], None] | None) -> None:
    with showing_errors():
        job = get_job(store, job_id)
        if not job.active:
            st.rerun()
        with st.container(border=True, key=f"raf-job-{job.id}"):
            with st.container(horizontal=True, vertical_alignment="center"):
                stage = f'<span class="raf-muted">{h(_stage(job, title))}</span>'
                st.html(f'<div class="raf-job"><b>{h(title)}</b>{stage}</div>')
                if st.button("Cancel", key=f"cancel-{job.id}", disabled=job.cancelling):
                    cancel_job(store, job.id)
                    st.rerun()
            st.progress(min(1.0, max(0.0, job.fraction or 0.0)))
            if detail:
                detail(job)


def _stage(job: Job, title: str) -> str:
    if job.cancelling:
        return "Stopping…"
    parts = [] if job.stage == title else [job.stage or "Starting…"]
    if job.total:
        parts.append(f"{job.done:,} of {job.total:,}")
    if job.seconds_left is not None:
        parts.append(f"about {duration(max(1, job.seconds_left))} left")
    return " · ".join(parts)
