"""Training on another machine: over SSH, or with a job file that is carried there and a result that is brought back."""

from __future__ import annotations

import shlex

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import download_button
from raf_app.ui.components.notices import doing
from raf_app.ui.components.text import note
from raf_workspace.jobs.queue import Job, latest_job
from raf_workspace.remote.ssh import Remote
from raf_workspace.runs.job_files import job_file_path, latest_job_file, queue_job_file, queue_result
from raf_workspace.runs.records import TrainOptions
from raf_workspace.runs.training import latest_remote, remote_log
from raf_workspace.storage.store import Store

_LARGEST_RESULT = 4000  # MB
_LOG_LINES = 200


def choose_remote(store: Store) -> Remote | None:
    """The machine last used, until another is typed. Raises ``RafError`` for a name that cannot be one."""
    last = latest_remote(store)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hint = "Anything that ssh reaches without a password, with your own config and keys."
        host = st.text_input("Host", last.host if last else "", placeholder="user@gpu-box", help=hint).strip()
        hint = "The path of a Python there that has torch and transformers, such as ~/venv/bin/python."
        python = st.text_input("Its Python", last.python if last else "python3", help=hint).strip()
        with_encoder = wants_encoder(bool(last and last.with_encoder))
    return Remote(host, python or "python3", with_encoder) if host else None


def wants_encoder(default: bool = False) -> bool:
    return st.checkbox("Send the encoder too", default, help="For a machine that cannot download it.")


def show_log(store: Store, job: Job | None) -> None:
    """What a job on another machine has printed there."""
    if job and (path := remote_log(store, job)).is_file() and path.stat().st_size:
        lines = path.read_text(encoding="utf-8", errors="replace").splitlines()[-_LOG_LINES:]
        with st.expander("Log", type="compact"):
            st.code("\n".join(lines), language=None, wrap_lines=True, height=240)


def job_file_button(store: Store, place: DeltaGenerator, options: TrainOptions | None, with_encoder: bool) -> None:
    """A button in ``place`` that makes the job file, and then downloads it."""
    job = latest_job_file(store, options, with_encoder=with_encoder) if options else None
    with place:
        if job and (path := job_file_path(store, job)):
            label = f"Download the job ({job.result['size'] / 1e6:,.1f} MB)"
            download_button(label, path.read_bytes, "job.zip", primary=True)
        else:
            start = doing(queue_job_file, store, options, with_encoder=with_encoder)
            st.button(
                "Make the job file", type="primary", disabled=not options or bool(job and job.active), on_click=start
            )
    job_panel(store, job, "Making the job file")
    note("It holds the train and eval rows, the settings and the code. Run it on the other machine:")
    install = f"pip install {shlex.join(job.result['requirements'])}\n" if job and job.state == "done" else ""
    st.code(f"{install}python job.zip result.zip", language="sh", wrap_lines=True)


def show_result_upload(store: Store) -> None:
    job = latest_job(store, "result-file")
    # A new key for each job empties the uploader, so that no file is taken in twice.
    key, label = f"train-result-{job and job.id}", "Then bring the result back, to make it a run"
    if file := st.file_uploader(label, type="zip", max_upload_size=_LARGEST_RESULT, key=key):
        queue_result(store, file.name, file.getvalue())
        st.rerun()
    job_panel(store, job, "Taking in the result")
    if job and job.state == "done" and job.result.get("is_new") is False:
        note(f"{job.params['title']} was here already, as run {job.result['run']}, so nothing changed.")
