"""Ship: package the active run, download it, and see how to use it."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, header, section, showing_errors
from raf_app.ui.components.text import ago, h, percent
from raf_app.ui.navigation import link_html
from raf_core.wording import plural
from raf_workspace.evaluation.outcomes import broken_pins
from raf_workspace.jobs.queue import Job, latest_job
from raf_workspace.release.packaging import package_path, queue_package
from raf_workspace.runs.records import Run
from raf_workspace.status import status
from raf_workspace.storage.settings import parser_settings, set_parser_settings
from raf_workspace.storage.store import Store

_USES = {
    "Python": ("python", 'from raf_core import Parser\n\nParser.load("model").parse("an utterance").frame'),
    "HTTP": (
        "sh",
        "raf serve --model model\n"
        """curl http://127.0.0.1:8000/parse -H 'Content-Type: application/json' -d '{"text": "an utterance"}'""",
    ),
    "Rasa": (
        "yaml",
        "# In the bot's endpoints.yml, with `raf serve --model model` running\nnlu:\n  url: http://127.0.0.1:8000",
    ),
}


def show(store: Store) -> None:
    header("Ship", "A self-contained model folder, for an assistant to use offline.")
    here = status(store)
    if here.active_run is None:
        advice = "Train a parser, then package it here."
        empty_state("Nothing to ship yet", advice, ("Go to Train", "train"), icon="deployed_code")
        return
    job = latest_job(store, "package")
    _start(store, here.active_run, here.edits_since_run, busy=job is not None and job.active)
    with st.container():
        job_panel(store, job, "Packaging")
        if job:
            _download(store, job)
    section("Using it", "Unzip the download. Its README.md is a card of its data, scores and limits.")
    for tab, (language, code) in zip(st.tabs(list(_USES)), _USES.values(), strict=True):
        tab.code(code, language=language, wrap_lines=True)


def _start(store: Store, run: Run, edits: int, busy: bool) -> None:
    settings, is_onnx = parser_settings(store), bool(run.recipe.exporter)
    score = "" if run.exact_match is None else f", {percent(run.exact_match)} exact match"
    threshold = link_html(f"a threshold of {percent(settings.threshold)}", "abstaining")
    facts = f"Its weights, with today's scenarios and descriptions and {threshold}. "
    facts += "It runs on ONNX Runtime, without torch." if is_onnx else f"A {run.recipe.name} model needs torch to run."
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.html(f'<div class="raf-section flush"><h2>{h(run.title + score)}</h2><p>{facts}</p></div>')
            start = st.button("Package", type="primary", icon=":material/deployed_code:", size="large", disabled=busy)
        with st.container(horizontal=True, gap="large"):
            hint = "A quarter of the size and faster, at the cost of a few different parses."
            int8 = st.toggle("int8 weights", help=hint, disabled=not is_onnx)
            hint = "Never compose a scenario that the bank lacks. This holds for the whole workspace, scores included."
            if st.toggle("Keep to the bank", settings.strict, help=hint) != settings.strict:
                set_parser_settings(store, strict=not settings.strict)
                st.rerun()
        if edits:
            st.info(f"{plural(edits, 'edit')} came after this run. Train again for it to learn from changed examples.")
        if broken := broken_pins(store, run.id):
            st.warning(f"It gets {plural(len(broken), 'pinned example')} wrong.", icon=":material/keep:")
        if start:
            with showing_errors():
                queue_package(store, int8=int8 and is_onnx)
                st.rerun()


def _download(store: Store, job: Job) -> None:
    if (path := package_path(store, job)) is None:
        return
    facts = f"Run {job.result['run']}, packaged {ago(job.created)}; {job.result['size'] / 1e6:,.0f} MB unzipped."
    if job.result["agreement"] is not None:
        facts += f" It parses {percent(job.result['agreement'])} of a sample exactly as the run does."
    if job.revision != store.revision():
        facts += " The workspace has been edited since."
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.html(f'<div class="raf-section flush"><h2>{h(path.name)}</h2><p>{h(facts)}</p></div>')
        st.download_button(
            "Download", path.read_bytes, path.name, "application/zip", icon=":material/download:", on_click="ignore"
        )
