"""The confirmation that follows an edit, with its Undo and what it did to the parser; or why an edit was refused."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, replace

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.clickable import script
from raf_app.ui.components.frames import summary_html
from raf_app.ui.components.layout import icon_html
from raf_app.ui.components.live import show_effect
from raf_app.ui.components.shown import tab_memory
from raf_app.ui.components.text import for_page
from raf_app.ui.markup import show_html
from raf_app.ui.navigation import go_later
from raf_core.errors import RafError
from raf_workspace.live.effects import Effect, watch_change
from raf_workspace.storage.history import Change, undo
from raf_workspace.storage.store import Store

_KEY, _CLOSINGS = "notice", "popover-closings"
_STAYS_SECONDS = 60
# A change's summary begins with a verb. These do not simply take -ed.
_PAST = {
    **{verb: verb for verb in ("Put", "Set", "Split", "Let")},
    **{verb: f"{verb}{verb[-1]}ed" for verb in ("Pin", "Unpin", "Label", "Relabel", "Swap", "Drop", "Trim")},
    **{"Undo": "Undone", "Redo": "Redone", "Hold": "Held", "Keep": "Kept", "Make": "Made", "Give": "Gave"},
    "Have": "Had",
    **{"Take": "Took", "Apply": "Applied", "Copy": "Copied", "Unify": "Unified", "Leave": "Left", "Send": "Sent"},
}


@dataclass
class _Notice:
    message: str = ""
    change_id: str | None = None
    undo_to: tuple[str, dict[str, str]] | None = None
    refusal: str = ""
    effect: Future[Effect] | None = None
    page: str | None = None
    shown: float = 0


def confirm(
    change: Change | None, message: str | None = None, undo_to: tuple[str, dict[str, str]] | None = None
) -> None:
    """Confirm an edit from the next run on, with an Undo button. Outside a callback, follow it with ``st.rerun()``.

    ``undo_to`` is a page, with its parameters, to open after an undo that would leave this one with nothing to show.
    """
    if change is None:
        refuse("Nothing changed.")
    else:
        said = (message or change.summary).replace(change.summary, _in_the_past(change.summary), 1)
        _dismiss()
        _post(_Notice(said, change.id, undo_to))


def tell(message: str) -> None:
    """As ``confirm``, for something that has no undo. ``message`` is plain text."""
    _dismiss()
    _post(_Notice(message))


def refuse(reason: object) -> None:
    """Say why something was not done. The last edit's Undo stays."""
    last: _Notice = tab_memory().get(_KEY, _Notice())
    _post(replace(last if last.change_id else _Notice(), refusal=for_page(reason), page=None))


def has_news() -> bool:
    """Whether a notice waits to be drawn, which a run of a fragment alone would not do."""
    return (notice := tab_memory().get(_KEY)) is not None and notice.page is None


def close_popovers() -> None:
    """Close any open popover at the next run, since it would cover the outcome of what was done in it."""
    tab_memory()[_CLOSINGS] = tab_memory().get(_CLOSINGS, 0) + 1


def place_popover_closer() -> None:
    """Make ``close_popovers`` work. The shell calls this."""
    script("close_popovers")(key="raf-close-popovers", data=tab_memory().get(_CLOSINGS, 0))


@contextmanager
def refusals() -> Iterator[None]:
    """If the work in the block is refused, as on a full disk, a notice says why, however far down the page it was."""
    try:
        yield
    except RafError as error:
        refuse(error)


@contextmanager
def acting() -> Iterator[None]:
    """``refusals`` for a click that the script handles. The page then runs again, to show the result or the refusal."""
    with refusals():
        yield
    st.rerun()


def doing(work: Callable[..., object], *arguments: object, **options: object) -> Callable[[], None]:
    """A button's callback, with ``refusals``."""

    def callback() -> None:
        with refusals():
            work(*arguments, **options)

    return callback


def show_notice(store: Store, page: str) -> None:
    """Draw the notice. It goes at the first run on another page, or on this one once it has had its time."""
    notice: _Notice | None = tab_memory().get(_KEY)
    if notice is None:
        return
    if notice.page is None:
        notice.page, notice.shown = page, time.monotonic()
    elif notice.page != page or time.monotonic() - notice.shown > _STAYS_SECONDS:
        _dismiss()
        return
    with st.container(key="raf-notice", gap=None):
        if notice.refusal and notice.message:
            alert = Markup('<div class="raf-notice" role="alert" style="padding-top:0.5rem">{}</div>')
            show_html(alert.format(notice.refusal))
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            done = icon_html("check_circle") if notice.change_id else ""
            said = summary_html(notice.message or notice.refusal)
            show_html(Markup('<div class="raf-notice" role="status">{}{}</div>').format(done, said))
            if notice.change_id:
                st.button("Undo", type="tertiary", key="notice-undo", on_click=doing(_undo, store, notice))
            st.button("Close", type="tertiary", key="notice-close", on_click=_dismiss)
        if notice.change_id:
            notice.effect = notice.effect or watch_change(store, notice.change_id)
            show_effect(notice.effect)


def _post(notice: _Notice) -> None:
    tab_memory()[_KEY] = notice
    close_popovers()


def _in_the_past(summary: str) -> str:
    """``Deleted 18 examples`` for ``Delete 18 examples``, which would read as an order."""
    return re.sub(r"^[A-Z][a-z]+", lambda verb: _PAST.get(verb[0], verb[0].removesuffix("e") + "ed"), summary)


def _undo(store: Store, notice: _Notice) -> None:
    undo(store, str(notice.change_id))
    tell("Undone.")
    if notice.undo_to:
        go_later(notice.undo_to[0], **notice.undo_to[1])


def _dismiss() -> None:
    if effect := tab_memory().pop(_KEY, _Notice()).effect:
        effect.cancel()
