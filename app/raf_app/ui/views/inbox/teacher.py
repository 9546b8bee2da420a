"""Have a language model write and label utterances. Nothing is sent until the button is pressed."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import address_select
from raf_app.ui.components.frames import scenario_name
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, section, showing_errors
from raf_app.ui.components.notices import doing, tell
from raf_app.ui.components.shown import tab_memory
from raf_app.ui.components.text import md, note
from raf_app.ui.navigation import go
from raf_core.teacher.language_model import KEY_VARIABLE, URL_VARIABLE, Drafter, trusted_address
from raf_core.wording import listed, plural
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.jobs.queue import Job, latest_job
from raf_workspace.storage.store import Store
from raf_workspace.teacher.planning import DEFAULT_BUDGET, MOST_ROWS, Plan, plan_teaching
from raf_workspace.teacher.running import Taught, queue_teaching
from raf_workspace.teacher.settings import get_teacher, set_teacher

_WATCHED = "teaching-job"
_COUNTS = {
    "write": ("Write", "New utterances with their frames, for the scenarios that have the fewest."),
    "label": ("Label", "The inbox rows that the parser is least sure of."),
    "audit": ("Second opinions", "The rows that the audit doubts most. The answers are shown there."),
}


def follow_teaching(store: Store, view: str) -> Job | None:
    """Draw the latest job: on every view while it runs, and its end to whoever saw it running."""
    if (job := latest_job(store, "teaching")) is None:
        return None
    if job.active:
        tab_memory()[_WATCHED] = job.id
    is_watched = tab_memory().get(_WATCHED) == job.id
    if is_watched and job.state == "done":
        del tab_memory()[_WATCHED]
        tell(str(done := Taught(**job.result)))
        if view == "teacher" and done.rows:
            go("inbox" if done.changes else "audit")
        st.rerun()
    if view == "teacher" or job.active or (is_watched and job.state == "failed"):
        job_panel(store, job, "Teaching", retry_label="Send it again")
    if view == "teacher" and job.state == "cancelled":
        note("Whatever came before then is under Review.")
    elif view == "teacher" and job.state == "done":
        note(f"Last time: {Taught(**job.result)}")
    return job


def show_teacher(store: Store, job: Job | None) -> None:
    teacher = get_teacher(store)
    left, right = st.columns([2, 1], gap="large")
    with right:
        _settings(store, teacher)
    with left:
        if teacher is None:
            advice = (
                "A language model of your choice can write examples, and label the rows that the parser is unsure of. "
                "Its frames wait in the inbox until you accept them. Give its address to turn this on."
            )
            empty_state("There is no teacher", advice, icon="auto_awesome")
        elif not (scenarios := find_scenarios(store, order="fewest", limit=None).items):
            advice = "The teacher needs intents to choose among."
            empty_state("No scenarios yet", advice, ("Build a scenario", "scenarios?view=new"), icon="account_tree")
        else:
            with showing_errors():
                _request(store, {info.scenario: scenario_name(info.scenario) for info in scenarios}, job)


def _request(store: Store, names: dict[str, str], job: Job | None) -> None:
    section("What to ask for", "Its frames wait in the inbox until you accept them. It never sees a test row.")
    only = "audit" if st.query_params.get("ask") == "audit" else "write" if "scenario" in st.query_params else None
    with st.container(horizontal=True, gap="xsmall"):
        counts = {
            kind: st.number_input(title, 0, MOST_ROWS, 20 * (kind == only if only else kind != "audit"), 10, help=hint)
            for kind, (title, hint) in _COUNTS.items()
        }
        budget = st.number_input("Budget, in tokens", 1, None, DEFAULT_BUDGET, 10_000)
    with st.container(horizontal=True, gap="xsmall"):
        scenario = address_select("Scenario", "scenario", names, "Write for the neediest scenarios", width=290)
        hint = "Further instructions, such as: keep them short"
        wishes = st.text_input("Further instructions", placeholder=hint, label_visibility="collapsed")
    plan = plan_teaching(store, scenario=scenario, budget=budget, wishes=wishes, **counts)

    def send(shown: Plan) -> None:
        tab_memory()[_WATCHED] = queue_teaching(store, shown).id

    with st.container(horizontal=True, vertical_alignment="center"):
        is_idle = not plan.questions or bool(job and job.active)
        st.button("Send", type="primary", icon=":material/send:", disabled=is_idle, on_click=doing(send, plan))
        note(_summary(plan))
    if plan.questions:
        with st.expander(f"What will be sent to {md(plan.teacher.address)}", expanded=True):
            st.code(
                "\n\n———\n\n".join(each.prompt for each in plan.questions), language=None, wrap_lines=True, height=250
            )


def _summary(plan: Plan) -> str:
    rest = f" The budget leaves out {plural(plan.left_out, 'question')}." if plan.left_out else ""
    if not plan.questions:
        return rest.strip() or "There is nothing to ask for."
    nouns = {"write": "new utterance", "label": "label", "audit": "second opinion"}
    asked = listed([plural(plan.rows(kind), noun) for kind, noun in nouns.items() if plan.rows(kind)])
    return f"{asked}: about {plural(round(plan.tokens, -2), 'token')}, replies included.{rest}"


def _settings(store: Store, teacher: Drafter | None) -> None:
    section("The model", "Any OpenAI-compatible server.")
    with st.form("teacher", border=False):
        address = teacher.address if teacher else trusted_address()
        address = st.text_input("Address", address, placeholder="http://localhost:11434/v1")
        model = st.text_input("Model", teacher.model if teacher else "", placeholder="llama3.2")
        note(f"{_about_the_key(teacher)} An empty address turns the teacher off.")
        if st.form_submit_button("Save"):
            with showing_errors():
                set_teacher(store, address, model)
                tell("The teacher is on." if get_teacher(store) else "The teacher is off.")
                st.rerun()


def _about_the_key(teacher: Drafter | None) -> str:
    if teacher and teacher.key:
        return f"This address gets the key in {KEY_VARIABLE}, since {URL_VARIABLE} names it."
    return (
        f"{'This address gets no key. ' if teacher else ''}If the server wants one, start the workbench with its "
        f"address in {URL_VARIABLE} and the key in {KEY_VARIABLE}."
    )
