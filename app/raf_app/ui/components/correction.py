"""Correcting an example without leaving the page that shows its fault."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from raf_app.ui.components.editor import Action, edit_example
from raf_app.ui.components.layout import showing_errors
from raf_app.ui.components.notices import confirm
from raf_app.ui.components.text import note
from raf_core.data.frames import Frame
from raf_workspace.data.drafts import Edited, save_edited
from raf_workspace.data.examples import StoredExample, get_example
from raf_workspace.storage.history import Change
from raf_workspace.storage.store import Store

_OPEN = "correcting"


def start_correcting(place: str, id: str, frame: Frame | None = None) -> None:
    """Open the editor that ``correction`` draws with the same ``place``, starting from ``frame`` if given."""
    st.session_state[_OPEN] = (place, id, frame)


def is_correcting(place: str) -> bool:
    return bool(st.session_state.get(_OPEN, (None,))[0] == place)


def stop_correcting() -> None:
    st.session_state.pop(_OPEN, None)


def correction(store: Store, place: str, save: Callable[[StoredExample], Change | None] | None = None) -> bool:
    """Draw the editor if it is open here, and say whether it is. ``save`` stands in for a plain update."""
    open_at, id, frame = st.session_state.get(_OPEN, (None, "", None))
    if open_at != place:
        return False

    def correct(edited: Edited) -> None:
        corrected = replace(example, text=edited.text, frame=edited.frame)
        confirm(save(corrected) if save else save_edited(store, example, edited))
        stop_correcting()

    with st.container(border=True, key="raf-editing"), showing_errors():
        example = get_example(store, id)
        if example.split == "test":
            note("This is a test row. Changing it to suit a model flatters that model's score.")
        start, cancel = Edited(example.text, frame or example.frame), Action("Cancel", stop_correcting, "Esc")
        edit_example(
            store,
            f"example-{id}{(frame and '-parsed') or ''}",
            start,
            correct,
            version=example.version,
            actions=[cancel],
        )
        return True
    return False
