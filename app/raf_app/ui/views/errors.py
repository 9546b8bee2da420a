"""Errors: where a run goes wrong. Every figure is a link to its examples."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress

import streamlit as st

from raf_app.ui.charts.colouring import OUTCOMES
from raf_app.ui.components.address import address_segments, address_select, kept
from raf_app.ui.components.correction import correction, start_correcting
from raf_app.ui.components.debugging import debugging_styles
from raf_app.ui.components.differences import other_html
from raf_app.ui.components.examples import example_list, page_start, pager
from raf_app.ui.components.frames import label_html, scenario_html
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, header, meter_html, section, table_html
from raf_app.ui.components.notices import doing
from raf_app.ui.components.text import h, note, percent, tag_html
from raf_app.ui.navigation import link_html
from raf_core.data.examples import Example
from raf_core.wording import plural
from raf_workspace.data.domains import list_domains
from raf_workspace.evaluation.mistakes import (
    Case,
    Slip,
    count_causes,
    count_slips,
    most_missed,
    read_cases,
    select_cases,
)
from raf_workspace.evaluation.outcomes import Rate, confusions, match_by_label, match_by_scenario, unscored
from raf_workspace.evaluation.scoring import queue_evaluation
from raf_workspace.jobs.queue import list_jobs
from raf_workspace.runs.records import Run, active_run, list_runs
from raf_workspace.storage.derived import digest
from raf_workspace.storage.store import Store

_CAUSES = {
    "right": ("Exact match", "right in every label and span", OUTCOMES["right"][1]),
    "retrieval": ("Retrieval mistakes", "another scenario won", OUTCOMES["retrieval"][1]),
    "filling": ("Filling mistakes", "right scenario, wrong span", OUTCOMES["filling"][1]),
    "bank": ("Not in the bank", "no train row has the scenario", "#7c3aed"),
}
_VIEWS = {"scenario": "Scenario", "intent": "Intent", "slot": "Slot"}
_SLIPS = {
    "intent": "{gold} taken for {predicted}",
    "wrong_slot": "{gold} taken for {predicted}",
    "extra_slot": "{gold} missed",
    "missing_slot": "{predicted} added",
    "boundary": "{gold} with the wrong words",
    "structure": "{gold} nested wrongly",
}
_ROWS, _COMMONEST = 10, 6


def show(store: Store) -> None:
    actions = header(
        "Errors", "Where the parser goes wrong on rows it was not trained on. Each figure opens its examples."
    )
    debugging_styles()
    runs = {run.id: run for run in list_runs(store)}
    if not runs:
        advice = "This page breaks a trained parser's mistakes down. Train one, then come back."
        empty_state("No parser to judge yet", advice, ("Train a parser", "train"), icon="rule")
        return
    run, domain, domains = active_run(store) or next(iter(runs.values())), None, list_domains(store)
    with actions:
        if len(runs) > 1:
            titles = {id: each.title for id, each in runs.items()}
            run = runs.get(address_select("Run", "run", titles, f"{run.title} (active)") or "", run)
        if len(domains) > 1:
            domain = address_select("Domain", "domain", {name: name for name in domains}, "All domains", 150)
        split = address_segments("Split", "split", {"eval": "eval", "test": "test"})
    waiting = _offer_scoring(store, run, split)
    cases = _cases(str(run.folder), split, domain, (store.revision(), waiting), store, run)
    if not cases:
        if not waiting:
            advice = f"Mistakes are counted on annotated {split} rows, and there are none here. Hold some out first."
            empty_state(f"No {split} examples", advice, ("Go to Data", "data"), icon="rule")
    elif {"cause", "scenario", "label", "slip"} & set(st.query_params):
        _show_examples(store, run, split, cases)
    else:
        _show_causes(run, cases)
        _show_confusions(store, run, split, domain, cases)
        _show_rates(store, run, split, domain)


@st.cache_resource(show_spinner="Reading the predictions…", max_entries=3)
def _cases(folder: str, split: str, domain: str | None, version: object, _store: Store, _run: Run) -> list[Case]:
    return read_cases(_store, _run, split, domain)


def _offer_scoring(store: Store, run: Run, split: str) -> int:
    if waiting := unscored(store, run.id, split):
        job = next((job for job in list_jobs(store, "evaluate") if job.params == {"run": run.id, "split": split}), None)
        job_panel(store, job, f"Scoring the {split} rows")
        if job is None or job.state == "done":
            with st.container(border=True, horizontal=True, vertical_alignment="center"):
                care = " Tune on eval, and look at test only to report a result." if split == "test" else ""
                note(f"{run.title} has not been scored on {plural(waiting, f'{split} example')}.{care}")
                st.button("Score them", type="primary", on_click=doing(queue_evaluation, store, run.id, split))
    return waiting


def _link(inner_html: str, style: str = "", **figure: str | None) -> str:
    return link_html(inner_html, "errors", style=style, **kept("run", "domain", "split", "by"), **figure)


def _causes(run: Run) -> Mapping[str, tuple[str, str, str]]:
    if run.recipe.retrieves:
        return _CAUSES
    wrong = ("Wrong scenario", "this run has no bank to retrieve from", _CAUSES["retrieval"][2])
    return {"right": _CAUSES["right"], "retrieval": wrong, "filling": _CAUSES["filling"]}


def _show_causes(run: Run, cases: Sequence[Case]) -> None:
    counts, tiles, bar = count_causes(cases), "", ""
    for cause, (name, meaning, colour) in _causes(run).items():
        share, rows = percent(counts[cause] / counts.total()), plural(counts[cause], "row")
        tile = f'<span><i style="--c:{colour}"></i>{name}</span><b>{share}</b><small>{rows}: {meaning}</small>'
        tiles += _link(f'<div class="raf-stat">{tile}</div>', "figure", cause=cause)
        bar += f'<i style="--c:{colour};flex:{counts[cause]}"></i>' if counts[cause] else ""
    st.html(f'<div class="raf-stats">{tiles}</div>')
    st.html(f'<div class="raf-split">{bar}</div>')


def _show_confusions(store: Store, run: Run, split: str, domain: str | None, cases: Sequence[Case]) -> None:
    pairs = confusions(store, run.id, split=split, domain=domain, limit=_COMMONEST)
    slips = count_slips(cases)[:_COMMONEST]
    if not pairs and not slips:
        return
    left, right = st.columns([1.6, 1], gap="medium")
    with left:
        section("Commonest confusions", "One scenario taken for another.")
        rows = []
        for pair in pairs:
            figure = {"scenario": pair.gold, "predicted": pair.predicted or "none"}
            cells = (
                scenario_html(pair.gold),
                scenario_html(pair.predicted) if pair.predicted else "No frame",
                f"{pair.n:,}",
            )
            rows.append([_link(cell, **figure) for cell in cells])
        if rows:
            st.html(table_html(["Gold", "Predicted", ">Rows"], rows))
        else:
            note("None: every row got its own scenario.")
    with right:
        section("Commonest slips", "The same mistakes, label by label.")
        rows = [[_link(cell, slip=json.dumps(slip)) for cell in (_slip_html(slip), f"{n:,}")] for slip, n in slips]
        st.html(table_html(["Slip", ">Rows"], rows))


def _slip_html(slip: Slip) -> str:
    kind, gold, predicted = slip
    words = _SLIPS[kind].format(gold=gold and label_html(gold), predicted=predicted and label_html(predicted))
    return f'<span class="raf-muted">{words}</span>'


def _show_rates(store: Store, run: Run, split: str, domain: str | None) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        section("Exact match", "The most mistakes first. A label's figures are over the rows that use it.")
        by = address_segments("By", "by", _VIEWS)
    rates: Mapping[str, Rate]
    if by == "scenario":
        rates = match_by_scenario(store, run.id, split=split, domain=domain)
    else:
        by_label = match_by_label(store, run.id, split=split, domain=domain)
        rates = {
            label: rate for label, rate in by_label.items() if label.startswith("IN:" if by == "intent" else "SL:")
        }
    ranked = most_missed(rates)
    key = f"errors-rates-{digest(run.id, split, domain, by)}"
    first, rows = page_start(len(ranked), key, _ROWS), []
    for name, rate in ranked[first : first + _ROWS]:
        cells = [
            scenario_html(name) if by == "scenario" else label_html(name),
            f"{rate.n:,}",
            f"{rate.n - rate.exact:,}",
        ]
        cells += [meter_html(rate.exact_match, "auto"), meter_html(rate.scenario_match / rate.n, "auto")]
        rows.append([_link(cell, **{"scenario" if by == "scenario" else "label": name}) for cell in cells])
    st.html(table_html([_VIEWS[by], ">Rows", ">Mistakes", ">Exact match", ">Scenario match"], rows))
    pager(len(ranked), key, _ROWS)


def _show_examples(store: Store, run: Run, split: str, cases: Sequence[Case]) -> None:
    asked = {name: st.query_params.get(name) for name in ("cause", "scenario", "label", "predicted")}
    slip = _read_slip(st.query_params.get("slip"))
    chosen = select_cases(cases, **asked, slip=slip)
    cause = _causes(run).get(asked["cause"] or "")
    title = [f"<b>{h(cause[0])}</b>"] if cause else []
    title += [scenario_html(asked["scenario"])] if asked["scenario"] else []
    title += [label_html(asked["label"])] if asked["label"] else []
    title += [_slip_html(slip)] if slip else []
    if predicted := asked["predicted"]:
        title += ["taken for", "no frame" if predicted == "none" else scenario_html(predicted)]
    counts = count_causes(chosen)
    title.append(
        f'<span class="raf-muted">{plural(counts.total(), "row")}, {counts.total() - counts["right"]:,} wrong</span>'
    )
    if asked["scenario"]:
        place = {"view": "scenario", "scenario": asked["scenario"], "run": run.id, "split": split, **kept("domain")}
        title.append(link_html("Show on the map", "map", **place))
    st.html(f'<div class="raf-line raf-large">{_link("← All figures", "button")}{"".join(title)}</div>')
    if not chosen:
        note("No example is behind this figure.")
        return
    key = f"errors-list-{digest(st.query_params.to_dict())}"
    correction(store, key)
    outcomes = {case.outcome.example.id: case.outcome for case in chosen}

    def detail(example: Example) -> str:
        outcome = outcomes[str(example.id)]
        return "" if outcome.exact else other_html("Predicted", example.text, example.gold, outcome.frame)

    def tags(example: Example) -> str:
        outcome = outcomes[str(example.id)]
        return tag_html(f"{outcome.confidence:.0%} sure", "good" if outcome.exact else "bad")

    examples = [outcome.example for outcome in outcomes.values()]
    if click := example_list(examples, key, actions=[("Edit", "edit")], detail=detail, tags=tags):
        start_correcting(key, click.value)
        st.rerun()


def _read_slip(written: str | None) -> Slip | None:
    with suppress(ValueError, TypeError):
        kind, gold, predicted = map(str, json.loads(written or ""))
        return (kind, gold, predicted) if kind in _SLIPS else None
    return None
