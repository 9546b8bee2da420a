"""A run's standing on a page: its pins, and the scoring that keeps its figures complete."""

from __future__ import annotations

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import showing_errors
from raf_app.ui.markup import show_html
from raf_app.ui.navigation import link_html
from raf_core.wording import plural
from raf_workspace.evaluation.scoring import keep_scored
from raf_workspace.runs.records import Run
from raf_workspace.runs.standing import standing
from raf_workspace.storage.store import Store

_LINKED = 200


def scoring_panel(store: Store, run: Run) -> None:
    """Have the run parse the eval examples and pins that it lacks, and show the progress. Draws nothing otherwise."""
    with st.container(), showing_errors():
        job_panel(store, keep_scored(store, run), f"Scoring run {run.id}")


def pins_warning(store: Store, run: Run) -> None:
    """Say so if the run breaks a pin, or may."""
    now = standing(store, run)
    if now.broken_pins:
        broken = plural(len(now.broken_pins), "pinned example")
        st.warning(f"Run {run.id} gets {broken} wrong, counting any that it declines.", icon=":material/keep:")
        show_html(pins_link_html("See which", now.broken_pins, run))
    if now.unchecked_pins and not run.imported:
        unchecked = plural(now.unchecked_pins, "pinned example")
        st.warning(f"Run {run.id} has not been checked on {unchecked} yet.", icon=":material/keep:")


def pins_link_html(content: str, ids: tuple[str, ...], run: Run | None) -> Markup:
    return link_html(content, "data", ids=",".join(ids[:_LINKED]), run=run and run.id)
