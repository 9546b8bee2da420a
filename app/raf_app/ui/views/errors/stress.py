"""Stress tests: how a parser copes with small changes to examples that it gets right."""

from __future__ import annotations

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import kept
from raf_app.ui.components.clickable import button_html, clickable
from raf_app.ui.components.differences import pair_html
from raf_app.ui.components.examples import paged, split_html
from raf_app.ui.components.frames import frame_html
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, meter_html, section, table_html
from raf_app.ui.components.notices import acting, confirm, doing
from raf_app.ui.components.text import note, tag_html
from raf_app.ui.markup import bold_html, div_html, muted_html, named_html, row_html, show_html
from raf_app.ui.navigation import link_html
from raf_core.analysis.stress import TESTS, Failure, StressResult
from raf_workspace.audit.stress import keep_failure, last_stress, outdated, saved_texts
from raf_workspace.jobs.queue import find_job, submit
from raf_workspace.runs.records import Run
from raf_workspace.storage.store import Store


def show_stress(store: Store, run: Run | None) -> None:
    if run and run.imported:
        advice = f"{run.title} holds only another parser's predictions, so it cannot be asked anything new."
        empty_state("This run cannot be stressed", advice, icon="science")
        return
    params = {"run": run and run.id}
    (results, is_current), job = last_stress(store, run), find_job(store, "stress", params)
    busy = bool(job and job.active)
    if not is_current:
        with st.container(horizontal=True, vertical_alignment="center"):
            label, start = "Test again" if results else "Run the tests", doing(submit, store, "stress", params)
            st.button(label, type="primary", icon=":material/science:", disabled=busy, on_click=start)
            if results:
                note("The workspace has changed since these tests.")
    job_panel(store, job, "Testing")
    if results:
        _show_results(store, results)
    elif not busy:
        advice = (
            "These tests take train and eval examples that the parser gets right, add typos and fillers, change their "
            "case, their values and their meaning, and list those that it then gets wrong."
        )
        empty_state("Does it cope with real wording?", advice, icon="science")


def _show_results(store: Store, results: list[StressResult]) -> None:
    worst = max(results, key=lambda result: len(result.failures))
    chosen = next((result for result in results if result.test == st.query_params.get("test")), worst)
    rows = []
    for result in results:
        title, meaning = TESTS[result.test]
        name = link_html(bold_html(title), "errors", view="stress", test=result.test, **kept("run"))
        passed = meter_html(1 - len(result.failures) / result.n if result.n else None, "auto")
        rows.append([name, muted_html(meaning), str(result.n), str(len(result.failures)), passed])
    show_html(table_html(["Test", "Change", ">Tried", ">Failed", ">Passed"], rows))
    hint = "A failure is saved in the split of the example that it was made from, so no held-out row leaks into train."
    section(f"Failures: {TESTS[chosen.test][0].lower()}", hint if chosen.failures else "None.")
    if not chosen.failures:
        return
    key = f"stress-{chosen.test}"
    with paged(chosen.failures, key) as page:
        saved, stale = saved_texts(store, page), outdated(store, page)
        lines = (_row(one, is_saved=one.changed.text in saved, is_stale=one in stale) for one in page)
        click = clickable(div_html("raf-rows", *lines), key)
    if click and (failure := next((each for each in page if each.changed.id == click.value), None)):
        with acting():
            confirm(keep_failure(store, failure, pin=click.action == "pin"))


def _row(failure: Failure, *, is_saved: bool, is_stale: bool) -> Markup:
    changed = failure.changed
    if changed.frame:
        pair = pair_html(changed.text, changed.frame, failure.predicted, ("Expected", "Parsed"))
        buttons = button_html("Add as an example", "add", changed.id) + button_html("Pin", "pin", changed.id)
    else:
        pair = named_html({"Sure of": frame_html(changed.text, failure.predicted)})
        buttons = button_html("Send to the Inbox", "add", changed.id)
    state = tag_html("saved", "good") if is_saved else tag_html("its example has changed") if is_stale else buttons
    side = div_html("side", split_html(changed.split), state)
    return row_html(pair + div_html("detail", Markup("Made from <bdi>{}</bdi>").format(failure.original)), side)
