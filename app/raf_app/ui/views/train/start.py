"""The Train button, with what it will do."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import address_segments
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import heading_html, showing_errors
from raf_app.ui.components.notices import doing
from raf_app.ui.components.text import duration, note
from raf_app.ui.markup import bold_html, show_html
from raf_app.ui.views.data.browse import hold_rows_out
from raf_app.ui.views.train.elsewhere import choose_remote, job_file_button, show_result_upload, wants_encoder
from raf_app.ui.views.train.machine import show_machine
from raf_app.ui.views.train.options import choices, choose_options, form_key
from raf_core.recipes import RECIPES
from raf_core.training.hardware import find_hardware
from raf_core.wording import listed, plural
from raf_workspace.data.phrasings import list_phrasings
from raf_workspace.jobs.queue import Job
from raf_workspace.remote.ssh import Remote
from raf_workspace.runs.options import checked, choose, count_rows, encoder_of, possible_parents, update_options
from raf_workspace.runs.records import Run, TrainOptions
from raf_workspace.runs.training import latest_estimate, queue_estimate, queue_training
from raf_workspace.status import Status
from raf_workspace.storage.store import Store

_PLACES = {"here": "This machine", "ssh": "Over SSH", "file": "A job file"}


def show_start(store: Store, here: Status, runs: Sequence[Run], busy: bool) -> None:
    with st.spinner("Looking for a GPU…"):
        hardware = find_hardware()
    with st.container(border=True):
        top = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
        summary = st.container()
        place = address_segments("Where to train", "where", _PLACES)
        below, is_here = st.container(), place == "here"
        form = st.expander("Advanced options", type="compact")
        asked = options = remote = None
        reason, with_encoder = "", False
        with below, showing_errors():
            with form:
                asked = choose_options(store, here, runs, hardware if is_here else None)
            if place == "ssh":
                remote = choose_remote(store)
            with_encoder = place == "file" and wants_encoder()
            chosen, reason = choose(store, asked, elsewhere=not is_here)
            options = checked(store, chosen, elsewhere=not is_here)
        if is_here:
            show_machine(store, hardware, encoder_of(store, options) if options else None, busy)
    is_long = is_here and options is not None and RECIPES[options.recipe].estimator is not None
    estimate = latest_estimate(store, options) if options and is_long else None
    name = hardware.name if options and RECIPES[options.recipe].needs_rows else "CPU"
    device = name if is_here else remote.host if remote else "another machine"
    show_html(_plan(store, here, options, device, reason, estimate), top)
    if options and (made := choices(options)):
        with summary:
            note(f"With {' · '.join(made)}")
    with below, showing_errors():
        if place == "file":
            job_file_button(store, top, options, with_encoder)
            show_result_upload(store)
            return
        blocked = busy or options is None or (place == "ssh" and remote is None)
        with top:
            _update_button(store, here, asked, remote, blocked)
        if is_long and not (estimate and estimate.state == "done"):
            start = top.button("Train without an estimate", disabled=blocked, key=f"train-anyway-{form_key(here)}")
            waiting = blocked or (estimate is not None and estimate.active)
            if top.button("Estimate the time", type="primary", icon=":material/timer:", disabled=waiting) and options:
                queue_estimate(store, options)
                st.rerun()
        else:
            icon, key = ":material/play_arrow:", f"train-{form_key(here)}"
            start = top.button("Train", type="primary", icon=icon, size="large", disabled=blocked, key=key)
        if start and options and not blocked:
            queue_training(store, options, remote)
            st.rerun()
        job_panel(store, estimate, "Timing a few steps")
        if here.train and not here.eval and not busy:
            _offer_hold_out(store)


def _update_button(
    store: Store, here: Status, asked: TrainOptions | None, remote: Remote | None, blocked: bool
) -> None:
    if not (here.active_run and here.edits_since_run and possible_parents([here.active_run])):
        return
    options = update_options(store, here.active_run, asked) if asked else None
    hint = "A warm start from the active run's weights, which is faster after a few edits."
    if options is None:
        hint = "The advanced options, or the workspace's encoder, ask for another model than the active run's."
    icon, key, blocked = ":material/fast_forward:", f"train-update-{form_key(here)}", blocked or options is None
    if st.button("Update the active run", icon=icon, help=hint, disabled=blocked, key=key) and options and not blocked:
        queue_training(store, options, remote)
        st.rerun()


def _plan(
    store: Store, here: Status, options: TrainOptions | None, device: str, reason: str, estimate: Job | None
) -> Markup:
    what = f"{plural(here.train, 'train example')} in {plural(here.bank, 'scenario')}"
    if not here.train:
        counts = {"scenario": here.bank, "phrasing": len(list_phrasings(store))}
        what = listed([plural(count, noun) for noun, count in counts.items() if count] or ["No scenarios"])
    if options and options.domains:
        what = f"{plural(count_rows(store, options), 'train example')} of {listed(options.domains)}"
    if here.active_run:
        edits = here.edits_since_run
        what += f" · {plural(edits, 'edit') if edits else 'no edits'} since Run {here.active_run.id}"
    if options is None:
        return heading_html(what)
    seconds = estimate.result["seconds"] if estimate and estimate.state == "done" else None
    timing = "" if seconds is None else f", about {duration(seconds)} by a measured estimate"
    how = f"{options.recipe} on {device}{timing}."
    return heading_html(what, bold_html(how) + f" {reason or RECIPES[options.recipe].about}")


def _offer_hold_out(store: Store) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info("There are no eval rows, so the run will have no score.", icon=":material/info:")
        st.button("Hold out 15% for eval", on_click=doing(hold_rows_out, store))
