"""The Train button, with what it will do."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import show_error, showing_errors
from raf_app.ui.components.notices import confirm, tell
from raf_app.ui.components.text import duration, h
from raf_app.ui.views.train.options import choose_options
from raf_core.errors import RafError
from raf_core.recipes.registry import RECIPES
from raf_core.training.hardware import find_hardware
from raf_core.wording import plural
from raf_workspace.data.splitting import hold_out
from raf_workspace.runs.options import update_options, with_settings
from raf_workspace.runs.records import Run, TrainOptions
from raf_workspace.runs.training import latest_estimate, queue_estimate, queue_training
from raf_workspace.status import Status
from raf_workspace.storage.store import Store


def show_start(store: Store, here: Status, runs: Sequence[Run], busy: bool) -> None:
    with st.spinner("Looking for a GPU…"):
        hardware = find_hardware()
    with st.container(border=True):
        top = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
        below = st.container()
        with st.expander("Advanced options", type="compact"):
            options, typed = choose_options(here, runs, hardware)
    with below:
        try:
            options, valid = with_settings(options, typed), True
        except RafError as error:
            show_error(error)
            valid = False
    is_long = RECIPES[options.recipe].tunes_encoder
    estimate = latest_estimate(store, options) if is_long else None
    measured = estimate.result if estimate and estimate.state == "done" else None
    updating, blocked = update_options(here.active_run, options), busy or not valid
    with top:
        st.html(_plan(here, options, hardware.name, measured["seconds"] if measured else None))
        update = False
        if updating and here.edits_since_run:
            hint = "Starts from the active run's weights, which is faster after a few edits."
            update = st.button("Update the active run", icon=":material/fast_forward:", help=hint, disabled=blocked)
        measure = False
        if is_long and not measured:
            waiting = blocked or (estimate is not None and estimate.active)
            start = st.button("Train without an estimate", disabled=blocked)
            measure = st.button("Estimate the time", type="primary", icon=":material/timer:", disabled=waiting)
        else:
            start = st.button("Train", type="primary", icon=":material/play_arrow:", size="large", disabled=blocked)
    with below, showing_errors():
        if measure:
            queue_estimate(store, options)
        elif update and updating:
            queue_training(store, updating)
        elif start:
            queue_training(store, options)
        if measure or update or start:
            st.rerun()
        job_panel(store, estimate, "Timing a few steps")
        if here.train and not here.eval and not busy:
            _offer_hold_out(store)


def _plan(here: Status, options: TrainOptions, device: str, seconds: float | None) -> str:
    what = f"{plural(here.train, 'train example')} in {plural(here.bank, 'scenario')}"
    if options.domain:
        what = f"The train examples of {options.domain}"
    if here.active_run:
        edits = here.edits_since_run
        what += f" · {plural(edits, 'edit') if edits else 'no edits'} since {here.active_run.title}"
    timing = "" if seconds is None else f", about {duration(seconds)} by a measured estimate"
    how = f"<b>{h(options.recipe)} on {h(device)}{timing}.</b> {h(RECIPES[options.recipe].about)}"
    return f'<div class="raf-section flush"><h2>{h(what)}</h2><p>{how}</p></div>'


def _offer_hold_out(store: Store) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info("There are no eval rows, so the run will have no score.", icon=":material/info:")
        if st.button("Hold out 15% for eval"):
            if change := hold_out(store):
                confirm(change)
            else:
                tell("No rows were moved: the scenarios have too few examples to spare any.")
            st.rerun()
