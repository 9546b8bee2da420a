"""The confirmation that follows an edit, with its Undo."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

from raf_app.ui.components.frames import summary_html
from raf_app.ui.components.layout import icon_html
from raf_app.ui.navigation import go_later
from raf_core.errors import RafError
from raf_workspace.storage.history import Change, undo
from raf_workspace.storage.store import Store

_KEY = "notice"
_STAYS_SECONDS = 60


@dataclass
class _Notice:
    message: str
    change_id: str | None
    undo_to: tuple[str, dict[str, str]] | None = None
    page: str | None = None
    shown: float = 0


def confirm(
    change: Change | None, message: str | None = None, undo_to: tuple[str, dict[str, str]] | None = None
) -> None:
    """Confirm an edit from the next run on, with an Undo button. Outside a callback, follow it with ``st.rerun()``.

    ``undo_to`` is a page, with its parameters, to open after an undo that would leave this one with nothing to show.
    """
    if change is None:
        tell("Nothing changed.")
    else:
        st.session_state[_KEY] = _Notice(message or change.summary, change.id, undo_to)


def tell(message: str) -> None:
    """As ``confirm``, for something that has no undo. ``message`` is plain text."""
    st.session_state[_KEY] = _Notice(message, None)


def doing(work: Callable[..., object], *arguments: object) -> Callable[[], None]:
    """A button's callback. If the work is refused, as on a full disk, a notice says why."""

    def callback() -> None:
        try:
            work(*arguments)
        except RafError as error:
            tell(str(error))

    return callback


def show_notice(store: Store, page: str) -> None:
    """Draw the notice. It goes at the first run on another page, or on this one once it has had its time."""
    notice: _Notice | None = st.session_state.get(_KEY)
    if notice is None:
        return
    if notice.page is None:
        notice.page, notice.shown = page, time.monotonic()
    elif notice.page != page or time.monotonic() - notice.shown > _STAYS_SECONDS:
        _dismiss()
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="raf-notice"):
        done = icon_html("check_circle") if notice.change_id else ""
        st.html(f'<div class="raf-notice" role="status">{done}{summary_html(notice.message)}</div>')
        if notice.change_id:
            st.button("Undo", type="tertiary", key="notice-undo", on_click=_undo, args=(store, notice))
        st.button("Close", type="tertiary", key="notice-close", on_click=_dismiss)


def _undo(store: Store, notice: _Notice) -> None:
    try:
        undo(store, str(notice.change_id))
        tell("Undone.")
        if notice.undo_to:
            go_later(notice.undo_to[0], **notice.undo_to[1])
    except RafError as error:
        tell(str(error))


def _dismiss() -> None:
    st.session_state.pop(_KEY, None)
