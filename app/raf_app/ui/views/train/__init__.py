"""Train: one button, the curves as they grow, and the newest run."""

from __future__ import annotations

from functools import partial

import streamlit as st

from raf_app.ui.components.curves import show_curves
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import header, heading_html
from raf_app.ui.components.live import lacks_parser
from raf_app.ui.components.predictions import pins_warning, refresh_predictions, scored_on
from raf_app.ui.components.text import ago, duration, percent
from raf_app.ui.markup import show_html
from raf_app.ui.navigation import link_button
from raf_app.ui.views.train.elsewhere import show_log
from raf_app.ui.views.train.start import show_start
from raf_workspace.evaluation.metrics import current_metrics
from raf_workspace.jobs.queue import SLOW, Job, latest_job
from raf_workspace.runs.records import Run, list_runs
from raf_workspace.status import status
from raf_workspace.storage.store import Store


def show(store: Store) -> None:
    header("Train", "Training makes the live parser stronger. Your saves count at once, with or without it.")
    here, job, runs = status(store), latest_job(store, "train"), list_runs(store)
    busy, trained = job is not None and job.active, [run for run in runs if not run.imported]
    # Each part keeps its place whether or not it is drawn, so that starting a job does not rebuild the form.
    with st.container():
        if trained or not lacks_parser(store, "Nothing to train on yet", "model_training"):
            show_start(store, here, trained, busy)
    with st.container():
        # Cancelling a job on another machine deletes its checkpoints with all else.
        resumes = job and job.lane == SLOW and not ("on" in job.params and job.state == "cancelled")
        job_panel(
            store, job, "Training", detail=partial(_under_way, store), retry_label="Resume" if resumes else "Retry"
        )
        if job and job.state == "failed":
            show_log(store, job)
    with st.container():
        if trained and not busy:
            _newest(store, trained[0], trained[1] if len(trained) > 1 else None)


def _under_way(store: Store, job: Job) -> None:
    show_curves(job.curve, "live")
    show_log(store, job)


def _newest(store: Store, run: Run, before: Run | None) -> None:
    refresh_predictions(store, run)
    now = current_metrics(store, run)
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            score = "" if now.exact_match is None else f": {percent(now.exact_match)} exact match"
            facts = f"Finished {ago(run.created)}, in {duration(run.seconds)}, on {run.device} · {scored_on(now)}"
            show_html(heading_html(run.title + score, facts))
            if before:
                link_button("Compare with the run before", "runs", first=before.id, second=run.id)
            link_button("All runs", "runs")
            link_button("See the map", "map", run=None if run.active else run.id)
            link_button("Try it", "playground", run=run.id)
        pins_warning(now)
        show_curves(run.curve, "newest")
