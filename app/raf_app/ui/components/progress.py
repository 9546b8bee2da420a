"""Progress of work that runs in the page itself, such as an import."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from raf_app.ui.components.text import md
from raf_core.progress import OnProgress, Progress

_EVERY_SECONDS = 0.4


@contextmanager
def progress_bar(key: str) -> Iterator[OnProgress]:
    """A callback that draws a bar once the work has taken a moment.

    Cancel only starts a new run: Streamlit then stops this one at its next report, which rolls back any write.
    ``was_cancelled(key)`` is true in that new run.
    """
    place, due = st.empty(), time.monotonic() + _EVERY_SECONDS
    bar = None

    def report(progress: Progress) -> None:
        nonlocal bar, due
        if time.monotonic() < due:
            return
        due = time.monotonic() + _EVERY_SECONDS
        if bar is None:
            with place.container(horizontal=True, vertical_alignment="bottom"):
                bar = st.progress(0.0)
                st.button("Cancel", key=f"{key}-cancel")
        bar.progress(min(1.0, progress.done / progress.total) if progress.total else 0.0, md(progress.stage))

    try:
        yield report
    finally:
        place.empty()


def was_cancelled(key: str) -> bool:
    return bool(st.session_state.get(f"{key}-cancel"))
