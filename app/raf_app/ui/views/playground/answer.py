"""The parse, with its resolved values, and saving it as an example."""

from __future__ import annotations

import json

import streamlit as st

from raf_app.ui.components.choices import choose_domain
from raf_app.ui.components.editor import Action, edit_example
from raf_app.ui.components.frames import frame_html, label_html
from raf_app.ui.components.layout import meter_html, showing_errors
from raf_app.ui.components.notices import confirm
from raf_app.ui.components.text import h, note, tag_html
from raf_app.ui.navigation import link_html
from raf_core.data.examples import DEFAULT_DOMAIN
from raf_core.data.frames import Frame
from raf_core.data.notation import write_frame
from raf_core.pipeline.predictions import Parse
from raf_workspace.data.drafts import Edited, add_edited, same_text
from raf_workspace.data.phrasings import off_topic_intents
from raf_workspace.data.scenarios import add_scenarios
from raf_workspace.inbox.actions import intent_domain
from raf_workspace.storage.store import Store

_SAVING = "playground-saving"


def show_answer(store: Store, parse: Parse, *, has_bank: bool) -> None:
    with st.container(border=True, key="raf-answer"):
        if len(parse.frames) > 1:
            note(f"{len(parse.frames)} requests, in the order that they were said:")
        for frame in parse.frames or [None]:
            st.html(frame_html(parse.text, frame, large=True) + _values_html(parse.text, frame))
        if parse.frame:
            facts = f'<span class="raf-muted">Confidence</span>{meter_html(parse.confidence, "auto")}'
            if parse.is_new:
                facts += tag_html("new scenario", "primary")
                facts += '<span class="raf-muted">No scenario of yours has this shape; the parser composed it.</span>'
        else:
            why = "It is too unlike all that it knows." if parse.candidates else "It found no well-formed frame."
            if parse.candidates and (intent := parse.candidates[0].frame.label) in off_topic_intents(store):
                why = f"It takes this for {label_html(intent)}, which is off-topic."
            facts = f'{tag_html("no frame", "warn")}<span class="raf-muted">The parser abstains. {why}</span>'
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.html(f'<div class="raf-line">{facts}</div>')
            if parse.frame:
                with st.popover("Brackets and JSON", type="tertiary"):
                    brackets = "\n".join(write_frame(frame, parse.text) for frame in parse.frames)
                    st.code(brackets, language=None, wrap_lines=True)
                    st.json(parse.to_dict())
            add = parse.is_new and has_bank and st.button("Add this scenario", icon=":material/add:")
            # An example has one frame, so saving several requests as one would teach the parser to drop the rest.
            if len(parse.frames) < 2 and st.button("Save as an example", icon=":material/bookmark_add:"):
                st.session_state[_SAVING] = parse.text
        if add and parse.scenario:
            with showing_errors():
                confirm(add_scenarios(store, [parse.scenario], _likely_domain(store, parse)))
                st.rerun()
    if st.session_state.get(_SAVING) == parse.text:
        _save(store, parse)


def _values_html(text: str, frame: Frame | None) -> str:
    values = [
        f'<span class="raf-value">{label_html(leaf.label)} <bdi>{h(leaf.text_in(text))}</bdi> → '
        f"<b><bdi>{h(json.dumps(leaf.value, ensure_ascii=False))}</bdi></b></span>"
        for leaf in (frame.leaves() if frame else ())
        if leaf.value is not None
    ]
    return f'<div class="raf-line" style="column-gap:1.4rem">{"".join(values)}</div>' if values else ""


def _likely_domain(store: Store, parse: Parse) -> str:
    return intent_domain(store, parse.candidates[0].frame.label) if parse.candidates else DEFAULT_DOMAIN


def _save(store: Store, parse: Parse) -> None:
    twins = same_text(store, parse.text)
    key = f"playground-domain-{parse.text}"

    def save(edited: Edited) -> None:
        confirm(add_edited(store, edited, domain=(st.session_state[key] or domain).strip()))
        st.session_state.pop(_SAVING, None)

    with st.container(border=True, key="raf-editing"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.html("<b>Check the frame, and correct it if need be</b>")
            domain = choose_domain(store, key, _likely_domain(store, parse))
        with st.container():
            for twin in twins[:3]:
                place = "in the inbox" if twin.frame is None else f"in {twin.split}"
                link = link_html(f"Edit example {h(twin.id)}", "data", edit=twin.id)
                leak = ", so it cannot be saved as a train example too" if twin.split != "train" else ""
                st.html(f'<div class="raf-line">{tag_html(place, "warn")}This text is here already{leak}. {link}</div>')
        # A candidate's frame has no resolved values, which would be wrong on another day.
        start = Edited(parse.text, None)
        if parse.frame:
            start = Edited(parse.text, parse.candidates[0].frame, "accepted", parse.confidence)
        cancel = Action("Cancel", lambda: st.session_state.pop(_SAVING, None), "Esc")
        edit_example(store, f"playground-{parse.text}", start, save, actions=[cancel])
