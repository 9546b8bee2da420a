"""Overview: what is here, how good the parser is, and what to do next."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.differences import pair_html
from raf_app.ui.components.frames import summary_html
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, header, meter_html, section, showing_errors, stats, table_html
from raf_app.ui.components.predictions import cache_key, pins_link_html, refresh_predictions
from raf_app.ui.components.scenarios import scenario_link
from raf_app.ui.components.text import ago, note, percent, tag_html
from raf_app.ui.markup import bold_html, div_html, row_html, show_html
from raf_app.ui.navigation import link_html
from raf_core.wording import plural
from raf_workspace.advice import Outlook, Step, next_steps, read_outlook
from raf_workspace.audit.records import last_audit
from raf_workspace.audit.review import decisions_stamp
from raf_workspace.evaluation.metrics import Metrics, current_metrics
from raf_workspace.evaluation.outcomes import rates_by
from raf_workspace.jobs.queue import latest_job
from raf_workspace.status import Status, status
from raf_workspace.storage.history import list_changes
from raf_workspace.storage.store import Store

_SHOWN, _STEPS = 5, 4
_PLACES = {
    "scenario": ("Build one", "scenarios?view=new"),
    "describe": ("Describe them", "scenarios?view=labels"),
    "write": ("Write one", "data?edit=new"),
    "check": ("Review them", "audit?kind=annotation_error&split=train"),
    "audit": ("Open the audit", "audit"),
    "train": ("Go to Train", "train"),
    "playground": ("Open the Playground", "playground"),
}


def show(store: Store) -> None:
    header("Overview", "Author, look, fix. The parser learns from every save.")
    here = status(store)
    if not (here.examples or here.scenarios or here.runs):
        empty_state(
            "This workspace is empty",
            "Import what you already have (Rasa, Dialogflow, LUIS, a spreadsheet and more), or begin with the "
            "requests that you want to support.",
            ("Import files", "data?view=import"),
            ("Build a scenario", "scenarios?view=new"),
            ("Write an example", "data?edit=new"),
            icon="waving_hand",
        )
        return
    job = latest_job(store, "train")
    with st.container():
        if job and (job.active or (job.state == "failed" and not here.runs)):
            job_panel(store, job, "Training")
    outlook, figures = None, st.empty()
    with figures:  # The counts need not wait for the parser.
        _figures(here, current_metrics(store), None)
    with st.container(), showing_errors():
        backlog = refresh_predictions(store)  # The scores come first. The advice needs every row.
        backlog = backlog if backlog.waiting else refresh_predictions(store, None, None)
        if here.bank:
            outlook = _outlook(str((cache_key(store, None, backlog), last_audit(store), decisions_stamp(store))), store)
    now = current_metrics(store)
    with figures:
        _figures(here, now, None if here.eval else outlook)
    _steps(next_steps(store, here, outlook)[:_STEPS], now)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        if outlook and outlook.outcomes:
            _mistakes(outlook)
        _recent(store)
    with right:
        if outlook:
            _weakest(outlook)
        _domains(here)


@st.cache_resource(show_spinner=False, max_entries=2)
def _outlook(version: str, _store: Store) -> Outlook:
    return read_outlook(_store)


def _figures(here: Status, now: Metrics, outlook: Outlook | None) -> None:
    """With no eval rows, the score is the ``outlook``'s, on held-out train rows."""
    splits = f"{here.train:,} train · {here.eval:,} eval · {here.test:,} test"
    splits += f" · {here.unlabelled:,} unlabelled" if here.unlabelled else ""
    scored = outlook or now
    tiles = [("Exact match", percent(scored.exact_match), scored.caption)]
    if now.examples:
        tiles.append(("Exact match as served", percent(now.exact_match_served), f"{now.declined:,} declined"))
    labels = f"{plural(here.intents, 'intent')} · {plural(here.slots, 'slot')}"
    stats(*tiles, ("Examples", f"{here.examples:,}", splits), ("Scenarios", f"{here.scenarios:,}", labels))


def _steps(steps: Sequence[Step], now: Metrics) -> None:
    hint = "Ordered by the gain for each action, which is estimated from the learning curve."
    section("What to do next", hint if any(step.work for step in steps) else "")
    rows = []
    for rank, step in enumerate(steps):
        gain = tag_html(f"about +{100 * step.work.gain:.1f} EM", "good") if step.work else ""
        main = div_html("main", bold_html(step.title[0].upper() + step.title[1:]), div_html("detail", step.reason))
        side = div_html("side", gain, _button(step, now, "button" if rank else "button primary"))
        rows.append(div_html("raf-row raf-next", main, side))
    show_html(div_html("raf-rows", *rows))


def _button(step: Step, now: Metrics, style: str) -> Markup:
    work = step.work
    if step.kind == "pins":
        return pins_link_html("See them", now, style)
    if work is None or step.kind == "check":
        return link_html(*_PLACES[step.kind], style=style)
    label, page, params = {
        "label": ("Label them", "inbox", {"ids": ",".join(work.ids)}),
        "settle": ("Settle it", "audit", {"finding": work.subject}),
        "describe": ("Describe it", "label", {"label": work.subject}),
        "write": ("Write one", "data", {"edit": "new", "label": work.subject}),
    }[step.kind]
    return link_html(label, page, style=style, **params)


def _mistakes(outlook: Outlook) -> None:
    wrong = sorted((one for one in outlook.outcomes if not one.exact), key=lambda one: -one.confidence)
    section("Where it goes wrong", f"The parser's most confident mistakes on {outlook.split} rows.")
    if not wrong:
        note("None: it gets every one right.")
        return
    pairs = (pair_html(one.example.text, one.example.gold, one.frame, ("Gold", "Parsed")) for one in wrong[:_SHOWN])
    rows = Markup().join(row_html(pair) for pair in pairs)
    more = link_html(f"All {plural(len(wrong), 'mistake')}", "errors", split=outlook.split)
    show_html(Markup('<div class="raf-rows">{}</div><p class="raf-more">{}</p>').format(rows, more))


def _weakest(outlook: Outlook) -> None:
    if missed := [pair for pair in rates_by(outlook.outcomes, "scenario")[:_SHOWN] if pair[1].mistakes]:
        section("Weakest scenarios", f"By the number of {outlook.split} rows missed.")
        rows = [[scenario_link(scenario), f"{rate.mistakes:,} of {rate.n:,}"] for scenario, rate in missed]
        show_html(table_html(["Scenario", ">Missed"], rows))


def _domains(here: Status) -> None:
    section("Domains")
    largest = sorted(here.domains.items(), key=lambda pair: -pair[1])[: 2 * _SHOWN]
    total = sum(here.domains.values()) or 1
    rows = [[link_html(name, "data", domain=name), f"{n:,}", meter_html(n / total)] for name, n in largest]
    show_html(table_html(["Domain", ">Examples", ">Share"], rows))


def _recent(store: Store) -> None:
    section("Latest changes")
    rows = [[summary_html(change.summary), ago(change.at)] for change in list_changes(store, limit=_SHOWN).items]
    more = Markup('<p class="raf-more">{}</p>').format(link_html("The whole history", "history"))
    show_html(table_html(["Change", ">When"], rows) + more)
