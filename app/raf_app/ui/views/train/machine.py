"""This machine: why training does not use a GPU, and a trial of every recipe."""

from __future__ import annotations

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import showing_errors, table_html
from raf_app.ui.components.text import ago, duration, note, percent, tag_html
from raf_app.ui.markup import show_html
from raf_core.training.hardware import Hardware
from raf_workspace.doctor import Trial
from raf_workspace.jobs.queue import SLOW, latest_job, submit
from raf_workspace.storage.store import Store


def show_machine(store: Store, hardware: Hardware, encoder: str | None, busy: bool) -> None:
    job = latest_job(store, "doctor")
    with st.expander("Check the GPU" if hardware.has_gpu else "Why not a GPU?", type="compact"), showing_errors():
        for problem in hardware.problems:
            show_html(Markup("<p><b>{}</b> {}</p>").format(problem.cause, problem.cure))
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.button("Try every recipe", disabled=busy or bool(job and job.active)):
                submit(store, "doctor", {"encoder": encoder}, lane=SLOW)
                st.rerun()
            note(f"Trains and packages each on a few rows, on {hardware.name}. It takes minutes, and adds no run.")
        job_panel(store, job, "Trying the recipes")
        if job and job.state == "done":
            columns = [f"Recipe, tried {ago(job.created)}", "Result", "Device", ">Took", ">Package agrees"]
            show_html(table_html(columns, [_row(Trial(**trial)) for trial in job.result]))


def _row(trial: Trial) -> list[str]:
    result = tag_html("passed", "good") if trial.passed else tag_html("failed", "bad") + f" {trial.error}"
    return [trial.recipe, result, trial.device or "–", duration(trial.seconds), percent(trial.agreement)]
