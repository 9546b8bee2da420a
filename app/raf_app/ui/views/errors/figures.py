"""The Errors page's figures: causes, weak slices, confusions and rates."""

from __future__ import annotations

import json
from collections.abc import Mapping

import streamlit as st
from markupsafe import Markup, escape

from raf_app.ui.charts.colouring import OUTCOMES
from raf_app.ui.components.address import address_segments, kept
from raf_app.ui.components.examples import paged
from raf_app.ui.components.frames import label_html, scenario_html
from raf_app.ui.components.layout import meter_html, section, table_html
from raf_app.ui.components.text import note, percent
from raf_app.ui.markup import div_html, muted_html, show_html
from raf_app.ui.navigation import link_html
from raf_core.wording import plural
from raf_workspace.evaluation.metrics import counted
from raf_workspace.evaluation.mistakes import Mismatch, Mistakes, count_causes, count_confusions, count_mismatches
from raf_workspace.evaluation.outcomes import rates_by
from raf_workspace.storage.derived import digest

MISMATCHES = {
    "intent": "{gold} taken for {predicted}",
    "wrong_slot": "{gold} taken for {predicted}",
    "extra_slot": "{gold} missed",
    "missing_slot": "{predicted} added",
    "boundary": "{gold} with the wrong words",
    "wrong_value": "{gold} with the wrong implied value",
    "structure": "{gold} nested wrongly",
}
_CAUSES = {
    "right": ("Exact match", "right in every label, span and implied value", OUTCOMES["right"][1]),
    "retrieval": ("Retrieval mistakes", "another scenario won", OUTCOMES["retrieval"][1]),
    "filling": ("Filling mistakes", "right scenario, wrong span or implied value", OUTCOMES["filling"][1]),
    "bank": ("Not in the bank", "no train row has the scenario", "#7c3aed"),
}
_VIEWS = {"scenario": "Scenario", "intent": "Intent", "slot": "Slot"}
_ROWS, _COMMONEST = 10, 6


def figure_link(content: str, style: str = "", **figure: str | None) -> Markup:
    return link_html(content, "errors", style=style, **kept("run", "domain", "split", "by"), **figure)


def causes_of(mistakes: Mistakes) -> Mapping[str, tuple[str, str, str]]:
    """Each cause's name, meaning and colour."""
    if mistakes.retrieves:
        return _CAUSES
    wrong = ("Wrong scenario", "this parser has no bank to retrieve from", _CAUSES["retrieval"][2])
    return {"right": _CAUSES["right"], "retrieval": wrong, "filling": _CAUSES["filling"]}


def mismatch_html(mismatch: Mismatch) -> Markup:
    kind, gold, predicted = mismatch
    words = escape(MISMATCHES[kind]).format(
        gold=gold and label_html(gold), predicted=predicted and label_html(predicted)
    )
    return muted_html(words)


def show_causes(mistakes: Mistakes) -> None:
    counts, tiles, bar = count_causes(mistakes.cases), "", ""
    for cause, (name, meaning, colour) in causes_of(mistakes).items():
        size = counted(sum(case.cause == cause for case in mistakes.cases), counts[cause])
        share = percent(counts[cause] / counts.total())
        tile = Markup('<span><i style="--c:{}"></i>{}</span><b>{}</b><small>{}: {}</small>').format(
            colour, name, share, size, meaning
        )
        tiles += figure_link(div_html("raf-stat score", tile), "figure", cause=cause)
        bar += Markup('<i style="--c:{};flex:{}"></i>').format(colour, counts[cause]) if counts[cause] else ""
    show_html(div_html("raf-stats", tiles))
    show_html(div_html("raf-split", bar))
    outcomes = [case.outcome for case in mistakes.cases]
    declined = sum(one.example.count for one in outcomes if one.declined)
    served = percent(sum(one.example.count for one in outcomes if one.passes) / counts.total())
    said = f"It declines {plural(declined, 'row')}, judged above by their best frame. Exact match as served: {served}."
    note(said if declined else "It declines none of these rows.")


def show_slices(mistakes: Mistakes) -> None:
    with st.spinner("Looking for weak spots…"):
        slices = mistakes.slices
    rows = []
    for weak in slices:
        low, high = weak.interval
        cells = weak.title, f"{len(weak.rows):,}", meter_html(weak.exact_match, "auto")
        rest = f"{low:.0%} to {high:.0%}", f"{weak.rest:.0%}"
        rows.append([*(figure_link(cell, slice=weak.title) for cell in cells), *rest])
    if rows:
        show_html(table_html(["Slice", ">Examples", ">Exact match", ">95% interval", ">The rest"], rows))
    else:
        size = plural(len(mistakes.cases), "example")
        note(f"None. Among these {size}, no word, length, depth, unseen value or cluster does clearly worse.")


def show_confusions(mistakes: Mistakes) -> None:
    pairs, mismatches = count_confusions(mistakes.cases)[:_COMMONEST], count_mismatches(mistakes.cases)[:_COMMONEST]
    if not pairs and not mismatches:
        return
    left, right = st.columns([1.6, 1], gap="medium")
    with left:
        section("Commonest confusions", "One scenario taken for another. Rows count with their repeats.")
        rows = []
        for (gold, predicted), n in pairs:
            cells = scenario_html(gold), scenario_html(predicted) if predicted else "No frame", f"{n:,}"
            rows.append([figure_link(cell, scenario=gold, predicted=predicted or "none") for cell in cells])
        if rows:
            show_html(table_html(["Gold", "Predicted", ">Rows"], rows))
        else:
            note("None: every row got its own scenario.")
    with right:
        section("Commonest mismatches", "The same mistakes, label by label.")
        rows = [
            [figure_link(cell, mismatch=json.dumps(mismatch)) for cell in (mismatch_html(mismatch), f"{n:,}")]
            for mismatch, n in mismatches
        ]
        show_html(table_html(["Mismatch", ">Rows"], rows))


def show_rates(mistakes: Mistakes) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        section("Exact match", "The most mistakes first. A label's figures are over the rows that use it.")
        by = address_segments("By", "by", _VIEWS)
    ranked, rows = rates_by((case.outcome for case in mistakes.cases), by), []
    with paged(ranked, f"errors-rates-{digest(st.query_params.to_dict())}", _ROWS) as page:
        for name, rate in page:
            cells = [scenario_html(name) if by == "scenario" else label_html(name), f"{rate.n:,}"]
            cells += [f"{rate.mistakes:,}", meter_html(rate.exact_match, "auto")]
            cells.append(meter_html(rate.scenario_match, "auto"))
            rows.append([figure_link(cell, **{"scenario" if by == "scenario" else "label": name}) for cell in cells])
        show_html(table_html([_VIEWS[by], ">Rows", ">Mistakes", ">Exact match", ">Scenario match"], rows))
