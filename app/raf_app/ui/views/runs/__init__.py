"""Runs: name, activate and delete them, and compare any two."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.clickable import button_html, clickable
from raf_app.ui.components.examples import page_start, pager
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, header, meter_html, showing_errors, table_html
from raf_app.ui.components.notices import tell
from raf_app.ui.components.text import ago, h, md, tag_html
from raf_app.ui.navigation import link_button, link_html
from raf_app.ui.views.runs.comparison import show_comparison
from raf_core.wording import plural
from raf_workspace.data.examples import ExampleFilter, count_examples
from raf_workspace.evaluation.outcomes import broken_pins
from raf_workspace.evaluation.scoring import queue_evaluation
from raf_workspace.jobs.queue import list_jobs
from raf_workspace.runs.records import Run, activate_run, delete_run, get_run, list_runs, rename_run
from raf_workspace.storage.store import Store

_SHOWN = 6


def show(store: Store) -> None:
    actions = header("Runs", "Every parser that you have trained, and whether a change helped.")
    runs = list_runs(store)
    if not runs:
        advice = "Each time you train, the result is kept as a run. With two, you can see what your edits changed."
        empty_state("No runs yet", advice, ("Go to Train", "train"), icon="compare_arrows")
        return
    with actions:
        link_button("Train another", "train")
    first, pins = page_start(len(runs), "runs", _SHOWN), count_examples(store, ExampleFilter(pinned=True))
    columns = ["Run", "Trained", ">Train rows", ">EM on eval", "Must-pass examples", ">"]
    click = clickable(table_html(columns, [_row(store, run, pins) for run in runs[first : first + _SHOWN]]), "runs")
    pager(len(runs), "runs", _SHOWN)
    with st.container(), showing_errors():
        if click and click.action == "activate":
            activate_run(store, click.value)
            tell(f"{get_run(store, click.value).title} is now the active run.")
            st.rerun()
        elif click and click.action == "check":
            queue_evaluation(store, click.value)
        elif click:
            (_rename if click.action == "rename" else _delete)(store, get_run(store, click.value))
    with st.container():
        # A comparison queues a job for each run, and the older of the two goes first.
        jobs = list_jobs(store, kind="evaluate", limit=2)
        job_panel(store, next((job for job in reversed(jobs) if job.active), jobs[0] if jobs else None), "Scoring")
    show_comparison(store, runs)


def _row(store: Store, run: Run, pins: int) -> list[str]:
    buttons = "" if run.active else button_html("Activate", "activate", run.id)
    buttons += button_html("Rename", "rename", run.id, icon="edit")
    buttons += button_html("Delete", "delete", run.id, icon="delete")
    return [
        f"<b><bdi>{h(run.title)}</bdi></b> {tag_html('active', 'good') if run.active else ''}",
        f'{ago(run.created)} <span class="raf-muted">· {h(run.options.recipe)}</span>',
        f"{run.train_rows:,}",
        meter_html(run.exact_match),
        _pins(store, run, pins),
        buttons,
    ]


def _pins(store: Store, run: Run, pins: int) -> str:
    if not pins:
        return '<span class="raf-muted" title="Pin examples on the Data page">None pinned</span>'
    if broken := len(broken_pins(store, run.id)):
        return link_html(tag_html(f"breaks {broken:,} of {pins:,}", "bad"), "data", pinned=1, run=run.id, correct=0)
    checked = count_examples(store, ExampleFilter(pinned=True, run=run.id))
    passed = tag_html(f"passes {checked:,}", "good") if checked else ""
    return f"{passed} {button_html(f'Check {pins - checked:,}', 'check', run.id)}" if checked < pins else passed


@st.dialog("Rename the run")
def _rename(store: Store, run: Run) -> None:
    with st.form("rename-run", border=False):
        name = st.text_input("Name", run.name or "", placeholder=f"Run {run.id}", autocomplete="off")
        if st.form_submit_button("Rename", type="primary"):
            with showing_errors():
                rename_run(store, run.id, name)
                st.rerun()


@st.dialog("Delete the run?")
def _delete(store: Store, run: Run) -> None:
    st.markdown(
        f"This deletes the weights and scores of **{md(run.title)}**, which was trained on "
        f"{plural(run.train_rows, 'row')}. It cannot be undone. Your examples stay as they are."
    )
    if run.active:
        st.warning(
            "This is the active run. It can be deleted only if it is the last; otherwise activate another first."
        )
    with st.container(horizontal=True):
        delete, keep = st.button("Delete it", type="primary"), st.button("Keep it")
    with showing_errors():
        if delete:
            delete_run(store, run.id)
            tell(f"Deleted {run.title}.")
        if delete or keep:
            st.rerun()
