"""Erasing a name, a number or a sentence for good."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.layout import agrees, section, showing_errors, table_html
from raf_app.ui.components.notices import tell
from raf_app.ui.components.text import md, note, tag_html
from raf_app.ui.markup import show_html, typed_html
from raf_core.wording import listed, plural, quoted
from raf_workspace.storage.store import Store
from raf_workspace.upkeep.erasing import Erasure, erase, preview_erasure

_SHOWN = 20


def show_erase(store: Store) -> None:
    section("Erase a text", "Deleting keeps a row in the history. Erasing leaves no copy of it in the workspace.")
    # The box is not part of the address, so the text stays out of the browser's history.
    key = f"erase-{st.session_state.get('erased', 0)}"
    text = st.text_input(
        "Text to erase", placeholder="A name, a number or a sentence; then Enter", autocomplete="off", key=key
    )
    if not text.strip():
        return
    erasure = preview_erasure(store, text)
    rows = [[typed_html(each.text), each.kind, tag_html("deleted") if each.deleted else ""] for each in erasure.found]
    if rows:
        show_html(table_html(["Contains the text", "What", ""], rows[:_SHOWN]))
    if rows[_SHOWN:]:
        note(f"And {len(rows) - _SHOWN:,} more.")
    elif not rows:
        note("No example or value has this text, now or in the history. A kept backup still may.")
    if st.button("Erase for good…", type="primary"):
        _confirm(store, text, erasure)


@st.dialog("Erase it for good?")
def _confirm(store: Store, text: str, erasure: Erasure) -> None:
    st.markdown(
        f"This removes {plural(len(erasure.found), 'item')} with **{md(quoted(text))}**, clears the caches, and "
        "rewrites the kept backups that have it. It cannot be undone."
    )
    if erasure.runs:
        titles = md(listed([run.title for run in erasure.runs]))
        st.warning(f"Weights cannot forget, so it also deletes {titles}. Train again afterwards.")
    st.markdown("\n".join(["It cannot reach:", *(f"- {md(place)}" for place in erasure.unreached)]))
    if agrees("Erase it", "Keep it"):
        with showing_errors(), st.spinner("Erasing…"):
            done = erase(store, text)
            missed = (f"Not reached: {place}" for place in done.unreached if place not in erasure.unreached)
            said = f"Erased {plural(len(done.found), 'item')}, and rewrote {plural(len(done.backups), 'backup')}."
            tell(" ".join([said, *missed]))
            st.session_state["erased"] = st.session_state.get("erased", 0) + 1
            st.rerun()
