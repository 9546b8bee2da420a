"""The examples behind one of the Errors page's figures."""

from __future__ import annotations

import json
from contextlib import suppress

import streamlit as st

from raf_app.ui.components.address import kept
from raf_app.ui.components.frames import label_html, scenario_html
from raf_app.ui.components.prediction_rows import prediction_rows
from raf_app.ui.components.text import note
from raf_app.ui.markup import bold_html, div_html, muted_html, show_html
from raf_app.ui.navigation import link_html
from raf_app.ui.views.errors.figures import MISMATCHES, causes_of, figure_link, mismatch_html
from raf_workspace.evaluation.metrics import counted
from raf_workspace.evaluation.mistakes import Mismatch, Mistakes, count_causes, select_cases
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
    prediction_rows(store, run, [case.outcome.example for case in chosen], key)


def _read_mismatch(written: str | None) -> Mismatch | None:
    with suppress(ValueError, TypeError):
        kind, gold, predicted = map(str, json.loads(written or ""))
        return (kind, gold, predicted) if kind in MISMATCHES else None
    return None
