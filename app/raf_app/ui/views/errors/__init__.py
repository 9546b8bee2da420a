"""Errors: where a parser goes wrong, on its examples and under stress. Every figure is a link to its examples."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import address_segments, address_select, view_tabs
from raf_app.ui.components.debugging import debugging_styles
from raf_app.ui.components.guesses import current_guesses
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, header, section
from raf_app.ui.components.notices import doing
from raf_app.ui.components.text import note
from raf_app.ui.views.errors.examples import show_examples
from raf_app.ui.views.errors.figures import show_causes, show_confusions, show_rates, show_slices
from raf_app.ui.views.errors.stress import show_stress
from raf_core.wording import plural
from raf_workspace.audit.held_out import Guesses
from raf_workspace.data.domains import list_domains
from raf_workspace.evaluation.mistakes import Mistakes, read_mistakes
from raf_workspace.evaluation.outcomes import unscored
from raf_workspace.evaluation.scoring import queue_evaluation
from raf_workspace.jobs.queue import find_job
from raf_workspace.runs.records import Run, list_runs
from raf_workspace.runs.standing import parser_key, standing
from raf_workspace.status import status
from raf_workspace.storage.store import Store

_VIEWS = {"mistakes": "Mistakes", "stress": "Stress tests"}


def show(store: Store) -> None:
    actions = header("Errors", "Where the parser goes wrong on rows it has not seen. Each figure opens its examples.")
    debugging_styles()
    here, runs = status(store), {run.id: run for run in list_runs(store)}
    if not here.bank and not runs:
        advice = "This page breaks the parser's mistakes down, and the parser needs a scenario to begin with."
        empty_state("No scenario yet", advice, ("Build a scenario", "scenarios?view=new"), icon="rule")
        return
    view, run = view_tabs("errors", _VIEWS, keep=("run", "domain", "split")), here.active_run
    if runs:
        with actions:
            titles = {"live": "Live parser"} | {id: each.title for id, each in runs.items()}
            chosen = address_select("Parser", "run", titles, f"{run.title} (active)" if run else "Live parser")
            run = runs.get(chosen) if chosen else run
    if view == "stress":
        show_stress(store, run)
        return
    with actions:
        domains, own = {name: name for name in list_domains(store)}, run and run.options.domains
        usual = "The run's domains" if own else "All domains"
        domain = address_select("Domain", "domain", domains, usual, 170) if len(domains) > 1 else None
        # Only the live parser can be judged on train rows, by leaving each one out.
        splits = ["eval", "test"] if run else ["eval", "test", "train"] if here.eval else ["train", "eval", "test"]
        split = address_segments("Split", "split", {name: name for name in splits})
    _show_mistakes(store, run, split, (domain,) if domain else own or None)


def _show_mistakes(store: Store, run: Run | None, split: str, domains: tuple[str, ...] | None) -> None:
    waiting = _offer_scoring(store, run, split) if run else 0
    guesses = Guesses() if run else current_guesses(store)
    if guesses is None:
        return
    version = (standing(store, run).key, waiting) if run else (parser_key(store, None), guesses.stamp)
    mistakes = _mistakes(version, split, domains, store, run, guesses)
    if not mistakes.cases:
        if not waiting:
            advice = f"Mistakes are counted on annotated {split} rows, and there are none here. Add or hold out some."
            empty_state(f"No {split} examples", advice, ("Go to Data", "data"), icon="rule")
    elif {"cause", "scenario", "label", "slip", "slice"} & set(st.query_params):
        show_examples(store, run, split, mistakes)
    else:
        if split == "train":
            note("Each train row is parsed with that row left out, so these figures need no eval rows.")
        show_causes(mistakes)
        section("Weak spots", "What the rows that go wrong have in common, where that is beyond chance.")
        slices = st.container()
        show_confusions(mistakes)
        show_rates(mistakes)
        with slices:  # Last, since it takes the longest.
            show_slices(mistakes, current_guesses(store) if run and status(store).bank else guesses)


@st.cache_resource(show_spinner="Reading the predictions…", max_entries=3)
def _mistakes(
    version: object, split: str, domains: tuple[str, ...] | None, _store: Store, _run: Run | None, _guesses: Guesses
) -> Mistakes:
    return read_mistakes(_store, _run or _guesses, split, domains)


def _offer_scoring(store: Store, run: Run, split: str) -> int:
    waiting = unscored(store, run.id, split)
    if waiting and run.imported:
        note(f"{run.title} has no prediction for {plural(waiting, f'{split} example')}, which are left out.")
        return 0
    if waiting:
        job = find_job(store, "evaluate", {"run": run.id, "split": split})
        job_panel(store, job, f"Scoring the {split} rows")
        if job is None or job.state == "done":
            with st.container(border=True, horizontal=True, vertical_alignment="center"):
                care = " Tune on eval, and look at test only to report a result." if split == "test" else ""
                note(f"{run.title} has not been scored on {plural(waiting, f'{split} example')}.{care}")
                st.button("Score them", type="primary", on_click=doing(queue_evaluation, store, run.id, split))
    return waiting
