"""What pages say of the live parser: that it is behind, and what a save did to it. Neither makes a page wait."""

from __future__ import annotations

import time
from concurrent.futures import Future
from contextlib import suppress

import streamlit as st
from markupsafe import Markup, escape

from raf_app.ui.components.clickable import script
from raf_app.ui.components.frames import frame_html
from raf_app.ui.components.layout import banner_html, empty_state, show_error, updating_html
from raf_app.ui.components.text import for_page, tag_html
from raf_app.ui.markup import div_html, named_html, row_html, show_html
from raf_app.ui.navigation import link_html
from raf_core.errors import RafError
from raf_core.wording import listed, plural, quoted
from raf_workspace.live.effects import Effect, Reparsed
from raf_workspace.live.parser import Live, NothingToParse, live_inputs, live_now, live_stamp
from raf_workspace.storage.store import Store

_SHOWN = 20
_LOOK_EVERY = 3  # seconds


def live_status(store: Store) -> Live | None:
    """The live parser, under a line that says so while it is behind. None if there is nothing to parse with yet.

    Raises what keeps it from being fitted, such as an encoder that cannot be had.
    """
    try:
        live = live_now(store)
    except NothingToParse:
        return None
    if live.behind:
        rerun_when_fitted(store, "behind", banner=True)
    return live


def follow_training(store: Store) -> None:
    """Run the page again when the live parser gets other weights, as it does when training ends in any process."""
    _watch_weights(store, live_stamp(store).weights)


@st.fragment(run_every=_LOOK_EVERY)
def _watch_weights(store: Store, weights: str | None) -> None:
    with suppress(RafError):  # The next run of the page says what is wrong with the workspace.
        if live_stamp(store).weights != weights:
            st.rerun()


def lacks_parser(store: Store, title: str, icon: str) -> bool:
    """Whether there is nothing to parse with yet. If so, this says how to begin."""
    if is_empty := live_inputs(store).is_empty:
        advice = (
            "Build a scenario and say in a few words what its intent and slots mean. "
            "That is enough to parse with: examples, values and phrasings then make it better."
        )
        links = ("Build a scenario", "scenarios?view=new"), ("Import files", "data?view=import")
        empty_state(title, advice, *links, icon=icon)
    return is_empty


@st.fragment
def show_effect(effect: Future[Effect]) -> None:
    """The notice's second line. It is there from the start, so that Undo does not move from under the pointer."""
    is_done = effect.done() and not effect.cancelled()
    said = "The parser is taking this in…"
    changed: tuple[Reparsed, ...] = ()
    try:
        if is_done:
            said, changed = _effect_html(effect.result()), effect.result().changed
    except NothingToParse:
        said = "Add a scenario, and the parser starts working."
    except RafError as error:
        said = f"The parser cannot take this in. {for_page(error)}"
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="raf-effect"):
        show_html(Markup('<div class="raf-notice" role="status">{}</div>').format(said))
        if changed:
            with st.popover("Show", type="tertiary"), st.container(width=620):
                show_html(div_html("raf-rows scrolls", *map(reparsed_html, changed[:_SHOWN])))
                show_html(link_html("Open them in Data", "data", ids=",".join(row.example.id for row in changed)))
    if not is_done:
        again_soon("effect")


@st.fragment
def rerun_when_fitted(store: Store, key: str, title: str = "", *, banner: bool = False) -> None:
    """Run the page again once the live parser has caught up.

    Meanwhile a ``banner`` says how far behind it is, or a ``title`` stands at the top of the window.
    """
    try:
        live = live_now(store, patience=0)
    except NothingToParse:
        st.rerun()
    except RafError as error:
        show_error(error)
        return
    if not live.behind:
        st.rerun()
    again_soon(key)
    progress = live.progress
    stage = progress.stage + (f" · {progress.done:,} of {progress.total:,}" if progress.total else "")
    if banner:
        edits = store.revision() - live.revision
        state = f"{plural(edits, 'change')} behind" if edits else "taking in a new run"
        said = f"The parser is {state if live.parser else 'getting ready'}"
        show_html(banner_html("hourglass_top", said, f"{stage}. You can go on working."))
    elif title:
        with st.container(width="content", key=f"raf-updating-{key}"):
            show_html(updating_html(title, stage), width="content")


def again_soon(key: str) -> None:
    """Run the fragment that this is in once more. Unlike ``run_every``, that can end without a run of the page."""
    script("later")(key=f"later-{key}", data=time.monotonic(), on_due_change=lambda: None)


def _effect_html(effect: Effect) -> Markup:
    changed, pins, watched = effect.changed, effect.broken_pins, plural(effect.watched, "row")
    if not changed:
        return escape(f"No parse changed, of {watched} checked." if effect.watched else "The parser has taken this in.")
    counts = {"mended": sum(row.mended for row in changed), "broken": sum(row.broken for row in changed)}
    how = listed([f"{count:,} {name}" for name, count in counts.items() if count])
    said = f"{len(changed):,} of {watched} now {'parse' if changed[1:] else 'parses'} differently{how and ': '}{how}."
    if pins:
        broke = f"{len(pins):,} pins broke." if pins[1:] else f"A pin broke: {quoted(pins[0].example.text, 40)}."
        return Markup("<b>{}</b> {}").format(broke, said)
    return escape(said)


def reparsed_html(row: Reparsed, after: str = "Now") -> Markup:
    text, declined = row.example.text, tag_html("declined")
    frames = {"Before": row.before, after: row.after}
    sides = {name: div_html("raf-line", frame_html(text, one), "" if one else declined) for name, one in frames.items()}
    tags = tag_html("pinned", "primary") if row.example.pinned else ""
    tags += tag_html("mended", "good") if row.mended else tag_html("broken", "bad") if row.broken else ""
    return row_html(named_html(sides), div_html("side", tags))
