"""Train: one button, the live curves, and the runs so far."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from raf_app.ui.components.curves import show_curves
from raf_app.ui.components.examples import page_start, pager
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, header, meter_html, section, table_html
from raf_app.ui.components.text import ago, duration, h, md, percent, tag_html
from raf_app.ui.navigation import link_button, link_html
from raf_app.ui.views.train.start import show_start
from raf_core.wording import plural
from raf_workspace.evaluation.outcomes import broken_pins
from raf_workspace.jobs.queue import SLOW, latest_job
from raf_workspace.runs.records import Run, list_runs
from raf_workspace.status import status
from raf_workspace.storage.store import Store

_SHOWN = 10


def show(store: Store) -> None:
    header("Train", "Make a parser from today's examples, scenarios and descriptions.")
    here, job, runs = status(store), latest_job(store, "train"), list_runs(store)
    busy = job is not None and job.active
    # Each part keeps its place whether or not it is drawn, so that starting a job does not rebuild the form.
    with st.container():
        if here.train or runs:
            show_start(store, here, runs, busy)
        else:
            empty_state(
                "Nothing to train on yet",
                "Training needs annotated train examples. A dozen for each scenario is enough to begin.",
                ("Import files", "data?view=import"),
                ("Write an example", "data?edit=new"),
                icon="model_training",
            )
    with st.container():
        job_panel(
            store,
            job,
            "Training",
            detail=lambda live: show_curves(live.curve, "live"),
            retry_label="Resume" if job and job.lane == SLOW else "Retry",
        )
    with st.container():
        if runs and not busy:
            _newest(store, runs[0], runs[1] if len(runs) > 1 else None)
    if runs:
        _runs(runs)


def _newest(store: Store, run: Run, before: Run | None) -> None:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            score = "" if run.exact_match is None else f": {percent(run.exact_match)} exact match"
            facts = f"Finished {ago(run.created)}, in {duration(run.seconds)}, on {run.device}"
            st.html(f'<div class="raf-section flush"><h2>{h(run.title)}{score}</h2><p>{h(facts)}</p></div>')
            if before:
                link_button("Compare with the run before", "runs", first=before.id, second=run.id)
            link_button("See the map", "map", run=run.id)
            if run.active:
                link_button("Try it", "playground")
        if broken := broken_pins(store, run.id):
            st.warning(f"{md(run.title)} gets {plural(len(broken), 'pinned example')} wrong.", icon=":material/keep:")
            st.html(link_html("See which", "data", pinned=1, run=run.id, correct=0))
        show_curves(run.curve, "newest")


def _runs(runs: Sequence[Run]) -> None:
    section("Runs", "Each was scored on the eval rows of its day. The Runs page compares two on the same rows.")
    first, rows = page_start(len(runs), "train-runs", _SHOWN), []
    for run in runs[first : first + _SHOWN]:
        recipe = run.options.recipe + (f", from run {run.options.parent}" if run.options.parent else "")
        rows.append(
            [
                f"<b>{h(run.title)}</b> {tag_html('active', 'good') if run.active else ''}",
                h(recipe),
                ago(run.created),
                f"{run.train_rows:,}",
                f"{run.scenarios:,}",
                duration(run.seconds),
                meter_html(run.exact_match),
            ]
        )
    st.html(table_html(["Run", "Recipe", "Trained", ">Train rows", ">Scenarios", ">Took", ">EM on eval"], rows))
    pager(len(runs), "train-runs", _SHOWN)
