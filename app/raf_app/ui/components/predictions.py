"""Stored predictions on a page: whose they are, and whether they are still being brought up to date."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import kept
from raf_app.ui.components.jobs import background_job, job_panel
from raf_app.ui.components.layout import banner_html, showing_errors
from raf_app.ui.components.live import rerun_when_fitted
from raf_app.ui.components.text import ago, note, tag_html
from raf_app.ui.markup import show_html
from raf_app.ui.navigation import link_html
from raf_core.data.examples import Example
from raf_core.errors import RafError
from raf_core.wording import plural
from raf_workspace.evaluation.metrics import Metrics
from raf_workspace.evaluation.predictions import parser_key, predictions_key
from raf_workspace.evaluation.refreshing import Backlog, Wanted, keep_current, keep_rows_current
from raf_workspace.runs.records import Run, list_runs
from raf_workspace.storage.store import Store

HELD_OUT = (
    "A held-out prediction is what the parser would say if it had never seen the row. It comes from the ridge "
    "regression with that row left out, and uses no trained weights, since those have seen the train rows."
)
HELD_OUT_HTML = Markup('<abbr title="{}">held-out predictions</abbr>').format(HELD_OUT)
STALE = Markup('<span title="This prediction is from before the last change">{}</span>').format(tag_html("updating"))
_LINKED = 200


def named_run(store: Store, page: str, keep: Sequence[str] = ()) -> Run | None:
    """The run that the address names, under a banner with the way back. None, as usual, is the live parser.

    The parameters in ``keep`` stay in the address on the way back.
    """
    wanted = st.query_params.get("run", "live")
    run = next((run for run in list_runs(store) if run.id == wanted), None)
    with st.container():
        if run:
            what = "Another parser's predictions, imported" if run.imported else "As it was saved"
            back = link_html("Back to the live parser", page, style="button", **kept(*keep))
            show_html(banner_html("history", f"You are looking at {run.title}", f"{what} {ago(run.created)}.", back))
        elif wanted != "live":
            note(f"There is no run {wanted} any more, so this is the live parser.")
    return run


def refresh_predictions(store: Store, run: Run | None = None, split: str | None = "eval") -> Backlog:
    """Have a split's stale predictions made again, and say so meanwhile. The page runs again when they are."""
    backlog = Backlog()
    with st.container(), showing_errors():
        backlog = keep_current(store, run, split)
        show_backlog(store, backlog, run)
    return backlog


def show_backlog(store: Store, backlog: Backlog, run: Run | None = None) -> None:
    title = f"Scoring {run.title}" if run else "Updating predictions"
    if backlog.is_busy and backlog.job:
        background_job(store, backlog.job, title)
    elif backlog.is_busy:
        rerun_when_fitted(store, "backlog", title)
    elif backlog.waiting:
        job_panel(store, backlog.job, title)
        note(f"The predictions for {plural(backlog.waiting, 'example')} are missing or out of date.")


def refresh_visible(store: Store, rows: Sequence[Example], key: str) -> None:
    """Have the live parser parse the rows on the screen, ahead of the rest."""
    with suppress(RafError):  # ``refresh_predictions`` shows it.
        if keep_rows_current(store, Wanted.as_shown(rows)).waiting:
            rerun_when_fitted(store, key)


def cache_key(store: Store, run: Run | None, backlog: Backlog) -> str:
    """A key for what is worked out from many predictions. It holds still while a job stores them, chunk by chunk."""
    return parser_key(store, run) if backlog.is_busy else predictions_key(store, run)


def scored_on(metrics: Metrics) -> str:
    """``on 146 eval examples; 3 declined``."""
    return metrics.caption + (f"; {metrics.declined:,} declined" if metrics.examples else "")


def pins_warning(metrics: Metrics) -> None:
    """Say so if the parser breaks a pin, or may."""
    name = metrics.run.title if metrics.run else "The live parser"
    if metrics.broken_pins:
        broken, which = plural(len(metrics.broken_pins), "pinned example"), pins_link_html("See which", metrics)
        show_html(banner_html("keep", f"{name} gets {broken} wrong", "A declined one counts as wrong.", which, "warn"))
    if metrics.unchecked_pins:
        note(f"{name} has not been checked on {plural(metrics.unchecked_pins, 'pinned example')} yet.")


def pins_link_html(content: str, metrics: Metrics, style: str = "") -> Markup:
    """A link to the broken pins, each with what the parser made of it."""
    ids, run = ",".join(metrics.broken_pins[:_LINKED]), metrics.run
    return link_html(content, "data", style=style, ids=ids, only="pinned", run=run and run.id)
