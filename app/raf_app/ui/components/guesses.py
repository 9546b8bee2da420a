"""The live parser's held-out predictions, for the pages that show them."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.live import live_status
from raf_app.ui.components.notices import doing
from raf_app.ui.components.text import note
from raf_core.wording import plural
from raf_workspace.audit.held_out import AT_ONCE, Guesses, guesses_stamp, queue_guesses, stored_guesses, update_guesses
from raf_workspace.data.examples import count_examples
from raf_workspace.jobs.queue import latest_job
from raf_workspace.storage.store import Store


def current_guesses(store: Store, *, needed: bool = True) -> Guesses | None:
    """Bring them up to date, or say here why they are behind. None until there are any.

    A large workspace's are made by a job, which starts unasked only if there are none and they are ``needed``.
    """
    guesses = stored_guesses(store)
    with st.container():
        if guesses.stamp == guesses_stamp(store):
            return guesses
        if (size := count_examples(store)) <= AT_ONCE:
            if (live := live_status(store)) and not live.behind:
                with st.spinner("Parsing the examples…"):
                    guesses = update_guesses(store)
            return guesses if guesses.stamp else None
        job = latest_job(store, "held_out")
        if needed and not guesses.stamp and (job is None or job.state == "done"):
            job = queue_guesses(store)
        job_panel(store, job, "Parsing the examples")
        if job is None or job.state == "done":
            changes = plural(store.revision() - guesses.revision, "change")
            behind = f"The live parser's predictions here are from {changes} ago."
            with st.container(horizontal=True, vertical_alignment="center"):
                note(behind if guesses.stamp else f"The live parser has not parsed these {size:,} examples yet.")
                st.button("Parse them now", icon=":material/refresh:", on_click=doing(queue_guesses, store))
    return guesses if guesses.stamp else None
