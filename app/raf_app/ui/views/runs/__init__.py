"""Runs: name, activate and delete them, and compare any two."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import set_in_address
from raf_app.ui.components.clickable import Click
from raf_app.ui.components.examples import paged
from raf_app.ui.components.layout import agrees, empty_state, header, showing_errors
from raf_app.ui.components.notices import tell
from raf_app.ui.components.predictions import refresh_predictions
from raf_app.ui.components.text import md
from raf_app.ui.navigation import link_button
from raf_app.ui.views.runs.comparison import show_comparison
from raf_app.ui.views.runs.importing import show_importer
from raf_app.ui.views.runs.listing import show_listing
from raf_workspace.runs.records import Run, activate_run, delete_run, get_run, list_runs, rename_run
from raf_workspace.status import status
from raf_workspace.storage.store import Store

_SHOWN = 6


def show(store: Store) -> None:
    if st.query_params.get("view") == "import":
        show_importer(store)
        return
    actions = header("Runs", "Each training is saved as a run. The live parser uses the active one's weights.")
    here, runs = status(store), list_runs(store)
    if not runs and not here.intents:
        advice = "Each time you train, the result is kept as a run. With two, you can see what your edits changed."
        empty_state("No runs yet", advice, ("Go to Train", "train"), icon="compare_arrows")
        return
    with actions:
        link_button("Import predictions", "runs", view="import")
        link_button("Train another" if runs else "Train", "train")
    with st.container():
        is_busy = refresh_predictions(store).is_busy
        for run in runs:
            if run.id == st.query_params.get("score") and not is_busy:
                is_busy = refresh_predictions(store, run).is_busy
    with paged(runs, "runs", _SHOWN) as page:
        click = show_listing(store, here, page, parsers=sum(not run.imported for run in runs))
    with st.container(), showing_errors():
        if click:
            _act(store, click)
    show_comparison(store, runs, is_busy=is_busy)


def _act(store: Store, click: Click) -> None:
    if click.action == "score":
        set_in_address("score", click.value)
        st.rerun()
    elif click.action == "activate":
        tell(f"The live parser now uses the weights of {activate_run(store, click.value).title}.")
        st.rerun()
    else:
        (_rename if click.action == "rename" else _delete)(store, get_run(store, click.value))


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
    held = "predictions" if run.imported else "weights and scores"
    st.markdown(f"This deletes the {held} of **{md(run.title)}**. It cannot be undone. Your examples stay as they are.")
    if run.active:
        st.warning("This is the active run. The live parser will go on without trained weights.")
    if agrees("Delete it", "Keep it"):
        with showing_errors():
            delete_run(store, run.id)
            tell(f"Deleted {run.title}.")
            st.rerun()
