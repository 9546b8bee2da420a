"""The boxes for a label's description, which save on Enter and never overwrite another tab's edit unasked."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.choices import known_labels
from raf_app.ui.components.clickable import script
from raf_app.ui.components.frames import label_name
from raf_app.ui.components.notices import confirm, doing
from raf_app.ui.components.text import md
from raf_app.ui.components.what_if import show_what_if
from raf_workspace.data.labels import LabelInfo, set_label
from raf_workspace.errors import StaleEdit
from raf_workspace.live.what_if import Description
from raf_workspace.storage.store import Store

_REFUSED = "description-refused"


def description_box(store: Store, info: LabelInfo, placeholder: str) -> None:
    key, handled = f"description-{info.label}-{info.version}", {info.description}

    def save() -> None:
        # A browser may send a box's text again after a new box has taken its place, which is no new edit.
        if (typed := st.session_state[key]) not in handled:
            handled.add(typed)
            _describe(store, info, typed)

    st.text_input(
        f"Description of {md(label_name(info.label))}",
        info.description,
        placeholder=placeholder,
        label_visibility="collapsed",
        autocomplete="off",
        key=key,
        on_change=doing(save),
    )


def description_editor(store: Store, info: LabelInfo) -> None:
    """A box that shows, as one types, which utterances the description would attract."""
    key = f"description-editor-{info.label}-{info.version}"
    with st.container(horizontal=True, gap="xsmall"):
        typed = st.text_input(
            f"Description of {md(label_name(info.label))}",
            info.description,
            placeholder=info.automatic,
            label_visibility="collapsed",
            autocomplete="off",
            live="0.4s",
            key=key,
        )
        save = doing(lambda: _describe(store, info, st.session_state[key]))
        st.button("Save", type="primary", key=f"save-{key}", on_click=save)
        script("enter")(key="raf-enter", data=0)
    if typed.strip() != info.description:
        show_what_if(store, Description(info.label, typed), "description")


def description_conflict(store: Store, info: LabelInfo) -> None:
    label, typed = st.session_state.get(_REFUSED, (None, ""))
    if label == info.label:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(f"It was changed elsewhere, to what stands above. Yours was not saved: {md(typed)}")
            st.button("Save mine", on_click=doing(_describe, store, info, typed))
            st.button("Keep theirs", on_click=lambda: st.session_state.pop(_REFUSED, None))


def _describe(store: Store, info: LabelInfo, description: str) -> None:
    st.session_state.pop(_REFUSED, None)
    try:
        confirm(set_label(store, info.label, description=description, version=info.version))
    except StaleEdit:
        if info.label not in known_labels(store):
            raise
        st.session_state[_REFUSED] = (info.label, description)
