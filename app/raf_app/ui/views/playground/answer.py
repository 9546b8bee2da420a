"""The parse, with its resolved values and runners-up, and saving it as an example."""

from __future__ import annotations

from dataclasses import replace

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.choices import choose_domain
from raf_app.ui.components.editor import Action, edit_example
from raf_app.ui.components.frames import frame_html, label_html, scenario_html
from raf_app.ui.components.layout import meter_html, section, showing_errors, table_html
from raf_app.ui.components.notices import confirm
from raf_app.ui.components.scenarios import scenario_link
from raf_app.ui.components.text import note, tag_html
from raf_app.ui.components.why import phrasing_html, show_why
from raf_app.ui.markup import div_html, muted_html, show_html
from raf_app.ui.navigation import link_html
from raf_core.data.bank import Bank
from raf_core.data.examples import DEFAULT_DOMAIN
from raf_core.data.expectations import Expectation
from raf_core.data.frames import Frame, value_text, worded
from raf_core.data.notation import write_frame
from raf_core.pipeline.predictions import Parse
from raf_core.pipeline.remarks import PROBLEMS
from raf_workspace.data.drafts import Edited, add_edited, same_text
from raf_workspace.data.scenarios import add_scenarios
from raf_workspace.evaluation.predictions import evaluation_context
from raf_workspace.inbox.actions import intent_domain
from raf_workspace.inbox.drafts import drafted
from raf_workspace.runs.records import Run
from raf_workspace.storage.store import Store

_SAVING = "playground-saving"
_RUNNERS_UP = 5


def show_answer(store: Store, parse: Parse, expected: Expectation, *, run: Run | None, has_bank: bool) -> None:
    is_single, is_example = len(parse.frames) < 2, parse.source == "example"
    is_saved = is_example and is_single and run is None
    with st.container(border=True, key="raf-answer"):
        if len(parse.frames) > 1:
            note(f"{len(parse.frames)} requests, in the order that they were said:")
        for frame in parse.frames or [None]:
            show_html(frame_html(parse.text, frame, large=True) + _values_html(parse.text, frame))
        for call in parse.calls:
            show_html(div_html("raf-line", tag_html("call"), Markup('<code class="raf-call">{}</code>').format(call)))
        for problem in parse.problems:
            said = tag_html("problem", "warn"), label_html(problem.slot), f"{PROBLEMS[problem.kind]}."
            show_html(div_html("raf-line raf-problem", *said))
        if parse.frame and parse.phrasing:
            matched = tag_html("matches a phrasing", "good") if parse.source == "phrasing" else ""
            show_html(div_html("raf-line", matched, phrasing_html(parse, len(parse.frames))))
        if parse.frame and is_example and is_single:
            facts = tag_html("matches an example", "good") + _example_html(store, parse.text, run)
        elif parse.frame:
            facts = tag_html("from the model") if parse.source == "model" else Markup()
            facts += muted_html("Confidence") + meter_html(parse.confidence, "auto")
            if parse.is_new:
                facts += tag_html("new scenario", "primary")
                facts += muted_html("No scenario of yours has this shape; the parser composed it.")
        elif parse.confirmed is not None:
            facts = muted_html("It gives no slot a value.")
        else:
            why = "The request is too unlike its train data." if parse.candidates else "It found no well-formed frame."
            if (
                parse.candidates
                and (intent := parse.candidates[0].frame.label) in evaluation_context(store, run).bank.off_topic
            ):
                why = Markup("It takes this for {}, which is off-topic.").format(label_html(intent))
            facts = tag_html("no frame", "warn") + muted_html("The parser abstains. " + why)
        if parse.confirmed is not None:
            facts = tag_html(f"says {'yes' if parse.confirmed else 'no'}", "primary") + facts
        if parse.frame:
            verdict = tag_html("sure", "good") if parse.sure else tag_html("not sure", "warn")
            facts = link_html(verdict, "abstaining") + facts
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            show_html(div_html("raf-line", facts))
            if parse.frame:
                with st.popover("Brackets and JSON", type="tertiary"):
                    brackets = "\n".join(write_frame(frame, parse.text) for frame in parse.frames)
                    st.code(brackets, language=None, wrap_lines=True)
                    st.json(parse.to_dict())
            add = parse.is_new and has_bank and st.button("Add this scenario", icon=":material/add:")
            # An example has one frame, so saving several requests as one would teach the parser to drop the rest.
            if is_single and not is_saved and st.button("Save as an example", icon=":material/bookmark_add:"):
                st.session_state[_SAVING] = parse.text
            if is_saved and st.button("Parse without it", icon=":material/help:"):
                show_why(store, parse.text, held_out=True)
        if add and parse.frame:
            with showing_errors():
                confirm(add_scenarios(store, [worded(parse.frame).scenario], _likely_domain(store, parse)))
                st.rerun()
    if st.session_state.get(_SAVING) == parse.text:
        _save(store, parse, expected)


def show_runners_up(parse: Parse, bank: Bank, *, has_bank: bool) -> None:
    if len(parse.candidates) <= (1 if parse.frame else 0):
        return
    answer = "The first request" if len(parse.frames) > 1 else "The answer"
    section(
        f"{answer} and its runners-up" if parse.frame else "The closest readings",
        "Share is a reading's probability among those that were tried; score is its log score.",
    )
    rows = []
    for candidate in parse.candidates[: _RUNNERS_UP + 1]:
        chips = scenario_html(candidate.frame)
        if candidate.is_new:
            chips += " " + tag_html("new", "primary")
        elif has_bank and not bank.is_signed(candidate.frame):  # A signature's scenarios have no pages.
            chips = scenario_link(candidate.scenario)
        reading = frame_html(parse.text, candidate.frame, intent=False)
        rows.append([chips, reading, meter_html(candidate.probability), f"{candidate.score:.2f}"])
    show_html(table_html(["Scenario", "Reading", ">Share", ">Score"], rows))


def _example_html(store: Store, text: str, run: Run | None) -> Markup:
    twin = next((row for row in same_text(store, text) if row.split == "train" and row.frame), None)
    if run or not twin:
        return muted_html("A train example had this text, so it gets that example's frame.")
    return muted_html("The frame is that of train " + link_html(f"example {twin.id}", "data", edit=twin.id) + ".")


def _values_html(text: str, frame: Frame | None) -> Markup:
    values = []
    for leaf in frame.leaves() if frame else ():
        if not leaf.is_implied and (said := value_text(leaf)):
            likeliest = value_text(replace(leaf, alternatives=()))
            values.append(
                Markup('<span class="raf-value">{} <bdi>{}</bdi> → <b><bdi>{}</bdi></b>{}</span>').format(
                    label_html(leaf.label), leaf.text_in(text), likeliest, muted_html(said.removeprefix(likeliest))
                )
            )
    line = Markup('<div class="raf-line" style="column-gap:1.4rem">{}</div>')
    return line.format(Markup().join(values)) if values else Markup()


def _likely_domain(store: Store, parse: Parse) -> str:
    return intent_domain(store, parse.candidates[0].frame.label) if parse.candidates else DEFAULT_DOMAIN


def _save(store: Store, parse: Parse, expected: Expectation) -> None:
    twins = same_text(store, parse.text)
    key = f"playground-domain-{parse.text}"

    def save(edited: Edited) -> None:
        confirm(add_edited(store, edited, domain=(st.session_state[key] or domain).strip(), expected=expected))
        st.session_state.pop(_SAVING, None)

    with st.container(border=True, key="raf-editing"):
        with st.container(horizontal=True, vertical_alignment="center"):
            show_html(Markup("<b>Check the frame, and correct it if need be</b>"))
            domain = choose_domain(store, key, _likely_domain(store, parse))
        with st.container():
            for twin in twins[:3]:
                place = "in the inbox" if twin.frame is None else f"in {twin.split}"
                link = link_html(f"Edit example {twin.id}", "data", edit=twin.id)
                leak = ", so it cannot be saved as a train example too" if twin.split != "train" else ""
                show_html(div_html("raf-line", tag_html(place, "warn"), f"This text is here already{leak}. ", link))
        start = drafted(parse.text, parse.frame, parse.confidence)
        cancel = Action("Cancel", lambda: st.session_state.pop(_SAVING, None), "Esc")
        edit_example(store, f"playground-{parse.text}", start, save, actions=[cancel])
