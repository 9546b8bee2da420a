"""Have a language model write utterances for a scenario. Nothing is sent until the button is pressed."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import address_choice
from raf_app.ui.components.frames import scenario_name
from raf_app.ui.components.jobs import follow_edit, following
from raf_app.ui.components.layout import empty_state, section, showing_errors
from raf_app.ui.components.notices import tell
from raf_app.ui.components.text import md, note
from raf_app.ui.navigation import go
from raf_core.wording import plural
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.drafting import (
    KEY_VARIABLE,
    MAX_DRAFTS,
    Drafter,
    drafting_prompt,
    get_drafter,
    queue_drafting,
    set_drafter,
)
from raf_workspace.storage.store import Store


def show_drafting(store: Store) -> None:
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
            _request(store, drafter)


def _request(store: Store, drafter: Drafter) -> None:
    names = {
        info.scenario: scenario_name(info.scenario) for info in find_scenarios(store, order="fewest", limit=None).items
    }
    if not names:
        advice = "Utterances are written for one scenario at a time."
        empty_state("No scenarios yet", advice, ("Build a scenario", "scenarios?view=new"), icon="account_tree")
        return
    section("What to write", "The utterances wait in the inbox, marked as model-written, until you accept them.")
    with st.container(horizontal=True, gap="xsmall"):
        scenario = address_choice("Scenario", "scenario", names, next(iter(names)))
        count = st.number_input("How many", 1, MAX_DRAFTS, 20, width=130)
    usual = drafting_prompt(store, scenario)
    prompt = st.text_area(f"This is sent to {md(drafter.address)}", usual, height=280, key=f"prompt-{hash(usual)}")
    job = follow_edit(store, "Drafting")
    if job and job.state == "done":
        if not job.result["added"]:
            st.rerun()
        go("inbox", order="newest")
    st.button(
        f"Send, and draft {plural(count, 'utterance')}",
        type="primary",
        icon=":material/send:",
        disabled=bool(job and job.active),
        on_click=following(lambda: queue_drafting(store, scenario, count=count, prompt=prompt)),
    )


def _settings(store: Store, drafter: Drafter | None) -> None:
    section("The model", "Any OpenAI-compatible server: Ollama, vLLM or a hosted one.")
    with st.form("drafter", border=False):
        address = st.text_input("Address", drafter.address if drafter else "", placeholder="http://localhost:11434/v1")
        model = st.text_input("Model", drafter.model if drafter else "", placeholder="llama3.2")
        key = "A key is set in" if drafter and drafter.key else "A key, if the server wants one, is read from"
        note(f"{key} the environment variable {KEY_VARIABLE}. It is never stored. An empty address turns drafting off.")
        if st.form_submit_button("Save"):
            with showing_errors():
                set_drafter(store, address, model)
                tell("Drafting is on." if get_drafter(store) else "Drafting is off.")
                st.rerun()
