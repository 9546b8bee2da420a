"""The box for a label's description, which saves on Enter and never overwrites another tab's edit unasked."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.choices import known_labels
from raf_app.ui.components.frames import label_name
from raf_app.ui.components.notices import confirm, doing
from raf_app.ui.components.text import md
from raf_workspace.data.labels import LabelInfo, set_label
from raf_workspace.errors import StaleEdit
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
