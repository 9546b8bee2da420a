"""Ship: package the live parser, download it, and see how to use it."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import download_button, header, heading_html, section, stats
from raf_app.ui.components.live import lacks_parser
from raf_app.ui.components.notices import doing
from raf_app.ui.components.predictions import pins_warning, refresh_predictions
from raf_app.ui.components.text import ago, md, note, percent
from raf_app.ui.markup import show_html, typed_html
from raf_app.ui.navigation import link_html
from raf_core.held_words import HeldWords
from raf_core.papers.span_pointer.recipe import SPAN_POINTER
from raf_core.wording import plural
from raf_workspace.evaluation.metrics import current_metrics
from raf_workspace.jobs.queue import latest_job, submit
from raf_workspace.release.packaging import Download, last_download, stale_weights
from raf_workspace.runs.records import Run, active_run
from raf_workspace.storage.settings import parser_settings, set_parser_settings
from raf_workspace.storage.store import Store
from raf_workspace.upkeep.caches import size_text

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
    if lacks_parser(store, "Nothing to ship yet", "deployed_code"):
        return
    job, download = latest_job(store, "package"), last_download(store)
    refresh_predictions(store)
    st.session_state.setdefault("ship-int8", bool(job and job.params["int8"]))
    int8 = _start(store, active_run(store), busy=job is not None and job.active)
    with st.container():
        job_panel(store, job, "Packaging")
    with st.container():
        if download:
            _download(download, int8)
    section("Using it", "Unzip the download. Its README.md is a card of its data, scores and limits.")
    for tab, (language, code) in zip(st.tabs(list(_USES)), _USES.values(), strict=True):
        tab.code(code, language=language, wrap_lines=True)


def _start(store: Store, run: Run | None, busy: bool) -> bool:
    """Returns whether int8 is chosen."""
    settings, now = parser_settings(store), current_metrics(store)
    is_onnx = run is None or run.recipe is not SPAN_POINTER
    weights = f"and the trained weights of {run.title}" if run else "with no trained weights"
    runtime = "It runs on ONNX Runtime, without torch." if is_onnx else "A span-pointer model needs torch to run."
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            made = f"Today's examples, scenarios, descriptions and values, {weights}."
            show_html(heading_html("The live parser", made, runtime))
            button = st.container(width="content")
        threshold = "at " + link_html(f"a threshold of {percent(settings.threshold)}", "abstaining", view="declining")
        stats(
            ("Exact match as served", percent(now.exact_match_served), now.caption),
            ("Declined", f"{now.declined:,} of {now.rows:,}" if now.rows else "–", threshold),
            ("Exact match if it never declined", percent(now.exact_match), "as Errors and Runs give it"),
        )
        with st.container(horizontal=True, gap="medium"):
            hint = "A quarter of the size and faster, at the cost of a few different parses."
            int8 = st.toggle("int8 weights", help=hint, disabled=not is_onnx, key="ship-int8") and is_onnx
            hint = "Never compose a scenario that the bank lacks. This holds for the whole workspace, scores included."
            switch = doing(lambda: set_parser_settings(store, strict=not settings.strict))
            st.toggle("Keep to the bank", settings.strict, help=hint, on_change=switch)
        pins_warning(now)
        if why := stale_weights(store):
            st.info(f"{md(why)} Packaging will train again first, so that the package holds nothing deleted.")
    start = doing(submit, store, "package", {"int8": int8})
    button.button(
        "Package", type="primary", icon=":material/deployed_code:", size="large", disabled=busy, on_click=start
    )
    return int8


def _download(download: Download, int8: bool) -> None:
    path, job = download.path, download.job
    if not download.is_current or job.params["int8"] != int8:
        st.info(
            f"The package made {ago(job.created)} is out of date: the active run, the settings or the data have "
            "changed since. Package again to download.",
            icon=":material/update:",
        )
        return
    facts = f"Packaged {ago(job.created)}; {size_text(job.result['size'])} unzipped."
    if job.result["agreement"] is not None:
        facts += f" It parses {percent(job.result['agreement'])} of a sample exactly as the workbench does."
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        show_html(heading_html(typed_html(path.name), facts, job.result.get("retrained", "")))
        download_button("Download", path.read_bytes, path.name)
    if words := download.words:
        _held_words(words)


def _held_words(words: HeldWords) -> None:
    with st.expander(f"It holds {plural(len(words.spelled) + len(words.hashed), 'word')} of your train examples"):
        note("It spells out no example, but some could be recovered with work. Share it as you would the data.")
        kinds = (
            ("Spelled out", "Anyone can read these. Most come from descriptions, values and templates.", words.spelled),
            ("As hashes", "These cannot be read, but a guess at one can be confirmed.", words.hashed),
        )
        for title, meaning, listed in kinds:
            show_html(heading_html(f"{title} ({len(listed):,})", meaning))
            if listed:
                st.code(" ".join(listed), language=None, wrap_lines=True, height=140 if listed[200:] else "content")
        if words.vectors:
            meaning = "The encoder's vectors of words in their sentences, from which those sentences can be rebuilt."
            show_html(heading_html(f"As vectors ({words.vectors:,})", meaning))
