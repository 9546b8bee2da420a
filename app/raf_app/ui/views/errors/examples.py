"""The examples behind one of the Errors page's figures."""

from __future__ import annotations

import json
from contextlib import suppress

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import kept
from raf_app.ui.components.correction import correction, start_correcting
from raf_app.ui.components.differences import other_html
from raf_app.ui.components.examples import PAGE_SIZE, example_rows, page_start, pager
from raf_app.ui.components.frames import label_html, scenario_html
from raf_app.ui.components.predictions import STALE, refresh_visible
from raf_app.ui.components.text import note, tag_html
from raf_app.ui.markup import bold_html, div_html, muted_html, show_html
from raf_app.ui.navigation import link_html
from raf_app.ui.views.errors.figures import MISMATCHES, causes_of, figure_link, mismatch_html
from raf_app.ui.views.why import WHY, show_why
from raf_core.data.examples import Example
from raf_workspace.evaluation.metrics import counted
from raf_workspace.evaluation.mistakes import Mismatch, Mistakes, count_causes, select_cases
from raf_workspace.evaluation.outcomes import outcomes_of
from raf_workspace.evaluation.predictions import is_held_out
from raf_workspace.runs.records import Run
from raf_workspace.storage.derived import digest
from raf_workspace.storage.store import Store


def show_examples(store: Store, run: Run | None, split: str, mistakes: Mistakes) -> None:
    asked = {name: st.query_params.get(name) for name in ("cause", "scenario", "label", "predicted")}
    mismatch, trait = _read_mismatch(st.query_params.get("mismatch")), st.query_params.get("slice")
    cases = mistakes.having(trait) if trait else mistakes.cases
    chosen = select_cases(cases, **asked, mismatch=mismatch)
    cause = causes_of(mistakes).get(asked["cause"] or "")
    title: list[str] = [bold_html(name) for name in (cause and cause[0], trait) if name]
    title += [scenario_html(asked["scenario"])] if asked["scenario"] else []
    title += [label_html(asked["label"])] if asked["label"] else []
    title += [mismatch_html(mismatch)] if mismatch else []
    if predicted := asked["predicted"]:
        title += ["taken for", "no frame" if predicted == "none" else scenario_html(predicted)]
    size, wrong = counted(len(chosen), count_causes(chosen).total()), sum(case.cause != "right" for case in chosen)
    title.append(muted_html(f"{size}, {wrong:,} wrong"))
    if asked["scenario"] and not (run and run.imported):
        place = {"view": "scenario", "scenario": asked["scenario"], "split": split, **kept("domain")}
        title.append(link_html("Show on the map", "map", run=run and run.id, **place))
    show_html(div_html("raf-line raf-large", figure_link("← All figures", "button"), *title))
    if not chosen:
        note("No example is behind this figure.")
        return
    key = f"errors-list-{digest(st.query_params.to_dict())}"
    correction(store, key)
    page = [case.outcome for case in chosen[page_start(len(chosen), key) :][:PAGE_SIZE]]
    examples = [outcome.example for outcome in page]
    if run is None:
        refresh_visible(store, examples, "errors")
    outcomes = {outcome.example.id: outcome for outcome in (*page, *outcomes_of(store, run, examples))}

    def detail(example: Example) -> Markup:
        outcome = outcomes[str(example.id)]
        return Markup() if outcome.exact else other_html("Predicted", example.text, example.gold, outcome.frame)

    def tags(example: Example) -> Markup:
        outcome = outcomes[str(example.id)]
        marks = (STALE if outcome.stale and not run else "") + (
            tag_html("declined", "warn") if outcome.declined else ""
        )
        return marks + tag_html(f"{outcome.confidence:.0%} sure", "good" if outcome.exact else "bad")

    actions = [("Edit", "edit"), *([] if run else [WHY])]
    click = example_rows(examples, key, actions=actions, detail=detail, tags=tags)
    pager(len(chosen), key)
    if click and click.action == "Edit":
        start_correcting(key, click.value)
        st.rerun()
    elif click and click.value in outcomes:
        example = outcomes[click.value].example
        show_why(store, example.text, held_out=is_held_out(example))


def _read_mismatch(written: str | None) -> Mismatch | None:
    with suppress(ValueError, TypeError):
        kind, gold, predicted = map(str, json.loads(written or ""))
        return (kind, gold, predicted) if kind in MISMATCHES else None
    return None
