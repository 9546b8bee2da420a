"""Overview: what is here, how good the active run is, and what to do next."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.frames import frame_html, summary_html
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, header, icon_html, meter_html, section, stats, table_html
from raf_app.ui.components.scenarios import scenario_link, scenario_rates
from raf_app.ui.components.text import ago, h, note, percent
from raf_app.ui.navigation import link_html
from raf_core.wording import plural
from raf_workspace.advice import Step, next_step
from raf_workspace.data.examples import ExampleFilter
from raf_workspace.evaluation.mistakes import most_missed
from raf_workspace.evaluation.outcomes import find_outcomes
from raf_workspace.jobs.queue import latest_job
from raf_workspace.runs.records import Run
from raf_workspace.status import Status, status
from raf_workspace.storage.history import list_changes
from raf_workspace.storage.store import Store

_SHOWN = 5
_PLACES = {
    "inbox": ("Open the Inbox", "inbox"),
    "editor": ("Write one", "data?edit=new"),
    "train": ("Go to Train", "train"),
    "pins": ("See them", "data?pinned=1&correct=0"),
    "playground": ("Open the Playground", "playground"),
    "audit": ("Open the audit", "audit"),
}


def show(store: Store) -> None:
    header("Overview", "Author, train, look, fix, and train again.")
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
            job_panel(store, job, "Training" if here.runs else "Training the first parser")
        else:
            _next_step(next_step(store, here))
    _figures(here)
    left, right = st.columns([3, 2], gap="medium")
    if here.active_run and here.active_run.scores:
        with left:
            _mistakes(store, here.active_run)
        with right:
            _weakest(store)
            _domains(here)
        _recent(store)
    else:
        with left:
            _recent(store)
        with right:
            _domains(here)


def _next_step(step: Step) -> None:
    st.html(
        f'<div class="raf-banner">{icon_html("arrow_circle_right")}<div><b>Next: {h(step.title)}</b>'
        f"<p>{h(step.reason)}</p></div>{link_html(*_PLACES[step.place], style='button primary')}</div>"
    )


def _figures(here: Status) -> None:
    run = here.active_run
    if run and run.scores:
        scored = f"{run.title}, on {plural(run.scores['n'], 'eval row')}"
    else:
        scored = f"{run.title} had no eval rows" if run else "no run yet"
    splits = f"{here.train:,} train · {here.eval:,} eval · {here.test:,} test"
    if here.unlabelled:
        splits += f" · {here.unlabelled:,} unlabelled"
    stats(
        [
            ("Exact match", percent(run.exact_match if run else None), scored),
            ("Examples", f"{here.examples:,}", splits),
            ("Scenarios", f"{here.scenarios:,}", f"{plural(here.intents, 'intent')} · {plural(here.slots, 'slot')}"),
            (
                "Unseen edits",
                f"{here.edits_since_run:,}" if run else "–",
                f"since {run.title}" if run else "no run yet",
            ),
        ]
    )


def _mistakes(store: Store, run: Run) -> None:
    wrong = find_outcomes(store, run.id, ExampleFilter(split="eval", run=run.id, correct=False), limit=_SHOWN)
    section("Where it goes wrong", "Eval rows that the active run parses differently from their annotation.")
    if not wrong.items:
        note("None: it gets every scored eval row right.")
        return
    rows = "".join(
        f'<div class="raf-row"><div class="main raf-pair">'
        f"<span>Gold</span>{frame_html(row.example.text, row.example.frame)}"
        f"<span>Parsed</span>{frame_html(row.example.text, row.frame)}</div></div>"
        for row in wrong.items
    )
    more = link_html(f"All {plural(wrong.total, 'mistake')}", "data", split="eval", only="wrong")
    st.html(f'<div class="raf-rows">{rows}</div><p class="raf-more">{more}</p>')


def _weakest(store: Store) -> None:
    missed = [(scenario, rate) for scenario, rate in most_missed(scenario_rates(store))[:_SHOWN] if rate.exact < rate.n]
    if missed:
        section("Weakest scenarios", "By the number of eval rows missed.")
        rows = [[scenario_link(scenario), f"{rate.n - rate.exact:,} of {rate.n:,}"] for scenario, rate in missed]
        st.html(table_html(["Scenario", ">Missed"], rows))


def _domains(here: Status) -> None:
    section("Domains")
    largest = sorted(here.domains.items(), key=lambda pair: -pair[1])[: 2 * _SHOWN]
    total = sum(here.domains.values()) or 1
    rows = [[link_html(h(name), "data", domain=name), f"{n:,}", meter_html(n / total)] for name, n in largest]
    st.html(table_html(["Domain", ">Examples", ">Share"], rows))


def _recent(store: Store) -> None:
    section("Latest changes")
    rows = [[summary_html(change.summary), ago(change.at)] for change in list_changes(store, limit=_SHOWN).items]
    st.html(
        table_html(["Change", ">When"], rows) + f'<p class="raf-more">{link_html("The whole history", "history")}</p>'
    )
