"""Have a language model write utterances for a scenario. Nothing is sent until the button is pressed."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import address_choice
from raf_app.ui.components.frames import scenario_name
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, section, showing_errors
from raf_app.ui.components.notices import confirm, doing, tell
from raf_app.ui.components.shown import tab_memory
from raf_app.ui.components.text import md, note
from raf_app.ui.navigation import go
from raf_core.knowledge.drafting import MAX_DRAFTS
from raf_core.knowledge.language_model import KEY_VARIABLE, URL_VARIABLE, Drafter, trusted_address
from raf_core.wording import plural
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.drafting import drafting_prompt, get_drafter, queue_drafting, set_drafter
from raf_workspace.jobs.queue import Job, latest_job
from raf_workspace.storage.history import get_change
from raf_workspace.storage.store import Store

_WATCHED = "drafting-job"


def follow_drafting(store: Store, view: str) -> Job | None:
    """Draw the latest drafting job: on every view while it runs, and its end to whoever saw it running."""
    if (job := latest_job(store, "drafting")) is None:
        return None
    if job.active:
        tab_memory()[_WATCHED] = job.id
    is_watched = tab_memory().get(_WATCHED) == job.id
    if is_watched and job.state == "done":
        del tab_memory()[_WATCHED]
        _announce(store, job)
        if view == "draft":
            go("inbox", order="newest")
        st.rerun()
    if view == "draft" or job.active or (is_watched and job.state == "failed"):
        job_panel(store, job, "Drafting", retry_label="Send it again")
    if view == "draft" and job.state == "cancelled":
        note("Any drafts that came before then are under Review.")
    elif view == "draft" and job.state == "done" and job.result["note"]:
        st.warning(md(job.result["note"]))
    return job


def _announce(store: Store, job: Job) -> None:
    remark, changes = job.result["note"] and f". {job.result['note']}", job.result["changes"]
    if len(changes) == 1:
        change = get_change(store, changes[0])
        confirm(change, change.summary + remark)
    else:
        tell(f"Drafted {plural(job.result['added'], 'utterance')}{remark or '.'}")


def show_drafting(store: Store, job: Job | None) -> None:
    drafter = get_drafter(store)
    left, right = st.columns([3, 2], gap="large")
    with right:
        _settings(store, drafter)
    with left:
        if drafter is None:
            advice = (
                "A language model of your choice can write varied utterances for a scenario. They arrive in the "
                "inbox, marked as model-written, for you to accept or discard. Give its address to turn this on."
            )
            empty_state("Drafting is off", advice, icon="auto_awesome")
        else:
            _request(store, drafter, job)


def _request(store: Store, drafter: Drafter, job: Job | None) -> None:
    names = {
        info.scenario: scenario_name(info.scenario) for info in find_scenarios(store, order="fewest", limit=None).items
    }
    if not names:
        advice = "Utterances are written for one scenario at a time."
        empty_state("No scenarios yet", advice, ("Build a scenario", "scenarios?view=new"), icon="account_tree")
        return
    section("What to write", "The utterances wait in the inbox, marked as model-written, until you accept them.")
    with st.container(horizontal=True, gap="xsmall"):
        last = job.params["scenario"] if job else ""
        scenario = address_choice("Scenario", "scenario", names, last if last in names else next(iter(names)))
        count = st.number_input("How many", 1, MAX_DRAFTS, 20, width=130)
    usual = drafting_prompt(store, scenario)
    prompt = st.text_area(f"This is sent to {md(drafter.address)}", usual, height=280, key=f"prompt-{hash(usual)}")

    def send() -> None:
        tab_memory()[_WATCHED] = queue_drafting(store, scenario, count=count, prompt=prompt).id

    st.button(
        f"Send, and draft {plural(count, 'utterance')}",
        type="primary",
        icon=":material/send:",
        disabled=bool(job and job.active),
        on_click=doing(send),
    )


def _settings(store: Store, drafter: Drafter | None) -> None:
    section("The model", "Any OpenAI-compatible server: Ollama, vLLM or a hosted one.")
    with st.form("drafter", border=False):
        address = drafter.address if drafter else trusted_address()
        address = st.text_input("Address", address, placeholder="http://localhost:11434/v1")
        model = st.text_input("Model", drafter.model if drafter else "", placeholder="llama3.2")
        note(f"{_about_the_key(drafter)} An empty address turns drafting off.")
        if st.form_submit_button("Save"):
            with showing_errors():
                set_drafter(store, address, model)
                tell("Drafting is on." if get_drafter(store) else "Drafting is off.")
                st.rerun()


def _about_the_key(drafter: Drafter | None) -> str:
    if drafter and drafter.key:
        return f"This address gets the key in {KEY_VARIABLE}, since {URL_VARIABLE} names it."
    return (
        f"{'This address gets no key. ' if drafter else ''}If the server wants one, start the workbench with its "
        f"address in {URL_VARIABLE} and the key in {KEY_VARIABLE}."
    )
