"""Errors: where a parser goes wrong, on its examples and under stress. Every figure is a link to its examples."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import address_segments, view_tabs
from raf_app.ui.components.choices import domain_filter
from raf_app.ui.components.layout import empty_state, header, section
from raf_app.ui.components.live import lacks_parser
from raf_app.ui.components.predictions import HELD_OUT_HTML, cache_key, named_run, refresh_predictions
from raf_app.ui.components.text import note
from raf_app.ui.views.errors.examples import show_examples
from raf_app.ui.views.errors.figures import show_causes, show_confusions, show_rates, show_slices
from raf_app.ui.views.errors.stress import show_stress
from raf_core.wording import plural
from raf_workspace.data.examples import ExampleFilter, count_examples
from raf_workspace.evaluation.mistakes import Mistakes, read_mistakes
from raf_workspace.runs.records import Run
from raf_workspace.status import status
from raf_workspace.storage.store import Store

_VIEWS = {"mistakes": "Mistakes", "stress": "Stress tests"}


def show(store: Store) -> None:
    actions = header("Errors", "Where the parser goes wrong on rows it has not seen. Each figure opens its examples.")
    here = status(store)
    if not here.runs and lacks_parser(store, "No scenario yet", "rule"):
        return
    run = named_run(store, "errors", keep=("view", "domain", "split"))
    if view_tabs("errors", _VIEWS, keep=("run", "domain", "split")) == "stress":
        show_stress(store, run)
        return
    with actions:
        own = run and run.options.domains
        domain = domain_filter(store, "The run's domains" if own else "All domains")
        # Only the live parser can be judged on train rows, by their held-out predictions.
        splits = ["eval", "test"] if run else ["eval", "test", "train"] if here.eval else ["train", "eval", "test"]
        split = address_segments("Split", "split", {name: name for name in splits})
    _show_mistakes(store, run, split, (domain,) if domain else own or None)


def _show_mistakes(store: Store, run: Run | None, split: str, domains: tuple[str, ...] | None) -> None:
    with st.container():
        backlog = refresh_predictions(store, run, split)
        mistakes = _mistakes(cache_key(store, run, backlog), split, domains, store, run)
        _remarks(store, run, split, domains, len(mistakes.cases))
    if not mistakes.cases and backlog.is_busy:
        empty_state(f"Parsing the {split} examples", "The figures appear here when that is done.", icon="hourglass_top")
    elif not mistakes.cases:
        if not backlog.waiting:
            advice = f"Mistakes are counted on annotated {split} rows, and there are none here. Add or hold out some."
            empty_state(f"No {split} examples", advice, ("Go to Data", "data"), icon="rule")
    elif {"cause", "scenario", "label", "mismatch", "slice"} & set(st.query_params):
        show_examples(store, run, split, mistakes)
    else:
        show_causes(mistakes)
        section("Weak spots", "What the rows that go wrong have in common, where that is beyond chance.")
        slices = st.container()
        show_confusions(mistakes)
        show_rates(mistakes)
        with slices:  # Last, since it takes the longest.
            show_slices(mistakes)


@st.cache_resource(show_spinner="Reading the predictions…", max_entries=3)
def _mistakes(version: str, split: str, domains: tuple[str, ...] | None, _store: Store, _run: Run | None) -> Mistakes:
    return read_mistakes(_store, _run, split, domains)


def _remarks(store: Store, run: Run | None, split: str, domains: tuple[str, ...] | None, scored: int) -> None:
    if split == "train":
        note("Train rows are judged by their " + HELD_OUT_HTML + ".")
    elif split == "test" and scored:
        note("Tune on eval rows, and look at test rows only to report a result.")
    if run and run.imported:
        filters = (ExampleFilter(split=split, domain=domain, labelled=True) for domain in domains or [None])
        if lacking := sum(count_examples(store, wanted) for wanted in filters) - scored:
            note(f"{run.title} has no prediction for {plural(lacking, f'{split} example')}, which are left out.")
