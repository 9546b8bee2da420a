"""The examples behind one of the Errors page's figures."""

from __future__ import annotations

import json
from contextlib import suppress

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import kept
from raf_app.ui.components.correction import correction, start_correcting
from raf_app.ui.components.differences import other_html
from raf_app.ui.components.examples import example_list
from raf_app.ui.components.frames import label_html, scenario_html
from raf_app.ui.components.text import note, tag_html
from raf_app.ui.markup import bold_html, div_html, muted_html, show_html
from raf_app.ui.navigation import link_html
from raf_app.ui.views.errors.figures import SLIPS, causes_of, figure_link, slip_html
from raf_app.ui.views.why import WHY, show_why
from raf_core.data.examples import Example
from raf_workspace.audit.held_out import stored_guesses
from raf_workspace.evaluation.mistakes import Mistakes, Slip, count_causes, select_cases
from raf_workspace.runs.records import Run
from raf_workspace.runs.standing import counted
from raf_workspace.storage.derived import digest
from raf_workspace.storage.store import Store


def show_examples(store: Store, run: Run | None, split: str, mistakes: Mistakes) -> None:
    asked = {name: st.query_params.get(name) for name in ("cause", "scenario", "label", "predicted")}
    slip, trait = _read_slip(st.query_params.get("slip")), st.query_params.get("slice")
    cases = mistakes.having(trait, stored_guesses(store)) if trait else mistakes.cases
    chosen = select_cases(cases, **asked, slip=slip)
    cause = causes_of(mistakes).get(asked["cause"] or "")
    title: list[str] = [bold_html(name) for name in (cause and cause[0], trait) if name]
    title += [scenario_html(asked["scenario"])] if asked["scenario"] else []
    title += [label_html(asked["label"])] if asked["label"] else []
    title += [slip_html(slip)] if slip else []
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
    outcomes = {case.outcome.example.id: case.outcome for case in chosen}

    def detail(example: Example) -> Markup:
        outcome = outcomes[str(example.id)]
        return Markup() if outcome.exact else other_html("Predicted", example.text, example.gold, outcome.frame)

    def tags(example: Example) -> Markup:
        outcome = outcomes[str(example.id)]
        return tag_html(f"{outcome.confidence:.0%} sure", "good" if outcome.exact else "bad")

    examples = [outcome.example for outcome in outcomes.values()]
    actions = [("Edit", "edit"), *([] if run else [WHY])]
    click = example_list(examples, key, actions=actions, detail=detail, tags=tags)
    if click and click.action == "Edit":
        start_correcting(key, click.value)
        st.rerun()
    elif click and click.value in outcomes:
        show_why(store, outcomes[click.value].example.text)


def _read_slip(written: str | None) -> Slip | None:
    with suppress(ValueError, TypeError):
        kind, gold, predicted = map(str, json.loads(written or ""))
        return (kind, gold, predicted) if kind in SLIPS else None
    return None
