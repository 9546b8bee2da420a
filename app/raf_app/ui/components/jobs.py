"""A job's progress, with Cancel while it runs and Retry if it stops short."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import set_in_address
from raf_app.ui.components.layout import show_error, showing_errors, updating_html
from raf_app.ui.components.live import again_soon
from raf_app.ui.components.notices import close_popovers, confirm, doing, tell
from raf_app.ui.components.text import duration
from raf_app.ui.markup import muted_html, show_html
from raf_core.wording import listed
from raf_workspace.jobs.queue import Job, cancel_job, find_job, get_job, retry_job
from raf_workspace.storage.history import get_change
from raf_workspace.storage.store import Store

UPLOADER = "uploader"
"""Where the session keeps a part of the uploader's key. Changing it empties the uploader, once a job has its files."""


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
            show_html(Markup("<b>{} {}</b>").format(title, "failed" if job.state == "failed" else "was cancelled"))
            again = doing(retry_job, store, job.id)
            st.button(retry_label, icon=":material/replay:", key=f"retry-{job.id}", on_click=again)
        if job.state == "failed":
            show_error(job.error)


@st.fragment
def background_job(store: Store, job: Job, title: str) -> None:
    """As ``job_panel``, for an active job that nobody asked for. It takes up no room on the page."""
    with showing_errors():
        if not (job := get_job(store, job.id)).active:
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="center", width="content", key=f"raf-updating-{job.id}"):
            show_html(updating_html(title, _stage(job, title)), width="content")
            st.button("Stop", type="tertiary", key=f"stop-{job.id}", on_click=doing(cancel_job, store, job.id))
        again_soon(f"job-{job.id}")


def following(queue: Callable[[], Job]) -> Callable[[], None]:
    """A button's callback that queues a job, and puts it in the address for ``follow_edit``."""

    def start() -> None:
        set_in_address("job", queue().id)
        close_popovers()

    return doing(start)


def follow_edit(store: Store, title: str) -> Job | None:
    """Draw the job that the address names, or its retry. Once it is done, confirm it; the caller then reruns."""
    if "job" not in st.query_params:
        return None
    first = get_job(store, st.query_params["job"])
    job = find_job(store, first.kind, first.params) or first
    job_panel(store, job, title)
    if job.state == "done":
        confirm_addition(store, job.result or {})
        set_in_address("job", None)
        st.session_state[UPLOADER] = job.id
    return job


def confirm_addition(store: Store, result: Mapping[str, Any]) -> None:
    """``result`` has the id of the ``change``, if any; and a ``note``, or counts of what was ``left_out`` by reason."""
    left_out = listed([f"{count:,} {reason}" for reason, count in result.get("left_out", {}).items() if count])
    remark = f". Left out {left_out}." if left_out else f". {result['note']}" if result.get("note") else ""
    if result.get("change"):
        change = get_change(store, result["change"])
        confirm(change, change.summary + remark)
    else:
        tell(f"Nothing was added{remark or '.'}")


@st.fragment(run_every=0.5)
def _watch(store: Store, job_id: str, title: str, detail: Callable[[Job], None] | None) -> None:
    with showing_errors():
        job = get_job(store, job_id)
        if not job.active:
            st.rerun()
        with st.container(border=True, key=f"raf-job-{job.id}"):
            with st.container(horizontal=True, vertical_alignment="center"):
                stage = muted_html(_stage(job, title))
                show_html(Markup('<div class="raf-job"><b>{}</b>{}</div>').format(title, stage))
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
