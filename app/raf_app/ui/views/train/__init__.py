"""Train: one button, the live curves, and the runs so far."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.curves import show_curves
from raf_app.ui.components.examples import page_start, pager
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, header, meter_html, section, table_html
from raf_app.ui.components.standing import pins_warning, scoring_panel
from raf_app.ui.components.text import ago, duration, percent, tag_html
from raf_app.ui.markup import div_html, show_html
from raf_app.ui.navigation import link_button
from raf_app.ui.views.train.elsewhere import show_log
from raf_app.ui.views.train.start import show_start
from raf_workspace.data.phrasings import list_phrasings
from raf_workspace.jobs.queue import SLOW, Job, latest_job
from raf_workspace.runs.records import Run, list_runs
from raf_workspace.runs.standing import standing
from raf_workspace.status import status
from raf_workspace.storage.store import Store

_SHOWN = 10


def show(store: Store) -> None:
    header("Train", "Make a parser from today's examples, scenarios and descriptions.")
    here, job, runs = status(store), latest_job(store, "train"), list_runs(store)
    busy, trained = job is not None and job.active, [run for run in runs if not run.imported]
    # Each part keeps its place whether or not it is drawn, so that starting a job does not rebuild the form.
    with st.container():
        if here.bank or trained or list_phrasings(store):
            show_start(store, here, trained, busy)
        else:
            empty_state(
                "Nothing to train on yet",
                "Training needs a scenario or a phrasing. Annotated examples make it better.",
                ("Add a scenario", "scenarios"),
                ("Import files", "data?view=import"),
                icon="model_training",
            )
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
    if trained:
        _runs(store, trained)


def _under_way(store: Store, job: Job) -> None:
    show_curves(job.curve, "live")
    show_log(store, job)


def _newest(store: Store, run: Run, before: Run | None) -> None:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            now = standing(store, run)
            score = "" if now.exact_match is None else f": {percent(now.exact_match)} exact match"
            facts = f"Finished {ago(run.created)}, in {duration(run.seconds)}, on {run.device} · {now.caption}"
            show_html(div_html("raf-section flush", Markup("<h2>{}</h2><p>{}</p>").format(run.title + score, facts)))
            if before:
                link_button("Compare with the run before", "runs", first=before.id, second=run.id)
            link_button("See the map", "map", run=run.id)
            if run.active:
                link_button("Try it", "playground")
        pins_warning(store, run)
        scoring_panel(store, run)
        show_curves(run.curve, "newest")


def _runs(store: Store, runs: Sequence[Run]) -> None:
    section(
        "Runs", "Each on the eval examples of today that it has parsed. The Runs page compares two on the same rows."
    )
    first, rows = page_start(len(runs), "train-runs", _SHOWN), []
    for run in runs[first : first + _SHOWN]:
        recipe = run.options.recipe + (f", from run {run.options.parent}" if run.options.parent else "")
        rows.append(
            [
                Markup("<b>{}</b> {}").format(run.title, tag_html("active", "good") if run.active else ""),
                recipe,
                ago(run.created),
                f"{run.train_rows:,}",
                f"{run.scenarios:,}",
                duration(run.seconds),
                meter_html(standing(store, run).exact_match),
            ]
        )
    show_html(table_html(["Run", "Recipe", "Trained", ">Train rows", ">Scenarios", ">Took", ">EM on eval"], rows))
    pager(len(runs), "train-runs", _SHOWN)
