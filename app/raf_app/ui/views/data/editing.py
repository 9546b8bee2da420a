"""Add an example, or correct one in its place in the list."""

from __future__ import annotations

from dataclasses import replace

import streamlit as st

from raf_app.ui.components.address import set_in_address
from raf_app.ui.components.choices import choose_domain, known_labels, suggester
from raf_app.ui.components.editor import Action, edit_example
from raf_app.ui.components.layout import show_error, showing_errors
from raf_app.ui.components.notices import confirm
from raf_app.ui.components.text import h
from raf_app.ui.navigation import link_html
from raf_core.data.examples import SPLITS, make_example
from raf_workspace.data.edits import add_example, add_examples, update_examples
from raf_workspace.data.examples import StoredExample, get_examples
from raf_workspace.storage.history import get_change
from raf_workspace.storage.store import Store

_OPENED = "example-opened"


def example_to_edit(store: Store) -> StoredExample | None:
    """The example that the address names. One that is deleted while it is open stays open, to keep what was typed."""
    wanted = st.query_params.get("edit", "new")
    if wanted == "new":
        st.session_state.pop(_OPENED, None)
        return None
    if stored := get_examples(store, [wanted]):
        st.session_state[_OPENED] = stored[0]
    opened: StoredExample | None = st.session_state.get(_OPENED)
    if opened is None or opened.id != wanted:
        show_error(f"There is no example {wanted}. It may have been deleted; History can bring it back.")
        return None
    return opened


def show_adder(store: Store) -> None:
    number = st.session_state.setdefault("examples-added", 0)
    with st.container(border=True, key="raf-editing"):
        split, domain = _heading(store, "<b>New example</b>", "new", "train", st.query_params.get("domain"))
        edited = edit_example(
            f"add-{number}",
            labels=known_labels(store),
            suggest=suggester(store),
            save_label="Add",
            actions=[Action("Close", _close)],
            focus=True,
        )
        if edited:
            with showing_errors():
                added = add_example(store, make_example(edited.text, edited.frame, split=split, domain=domain))
                confirm(get_change(store, str(added.version)))
                st.session_state["examples-added"] += 1
                st.rerun()


def show_editor(store: Store, example: StoredExample, following: str | None) -> None:
    """``following`` is the id of the next row, which opens after a save if the user works down the list."""
    deleted = not get_examples(store, [str(example.id)])
    with st.container(border=True, key="raf-editing"):
        title = f"<b>Example {h(example.id)}</b>"
        if example.frame:
            title += link_html("Its scenario", "scenario", scenario=example.frame.scenario)
        title += link_html("Try it", "playground", text=example.text)
        title += link_html("Find more like this", "inbox", like=example.id)
        split, domain = _heading(store, title, f"{example.id}-{example.split}", example.split, example.domain)
        with st.container():
            if deleted:
                st.warning("This example was deleted elsewhere. Saving adds it again.", icon=":material/warning:")
        edited = edit_example(
            f"edit-{example.id}",
            example.text,
            example.frame,
            labels=known_labels(store),
            version=example.version,
            suggest=suggester(store),
            actions=[Action("Cancel", _close)],
            focus=True,
        )
        problems = st.container()
        onward = st.checkbox("After saving, go to the next example", key="edit-onward", persist_state="session")
        if edited:
            with problems, showing_errors():
                checked = make_example(edited.text, edited.frame, split=split, domain=domain)
                if deleted:
                    confirm(add_examples(store, [replace(checked, count=example.count, meta=example.meta)]))
                else:
                    version = example.version if edited.version is None else edited.version
                    saved = replace(example, version=version, text=checked.text, frame=checked.frame)
                    confirm(update_examples(store, [replace(saved, split=split, domain=domain)]))
                set_in_address("edit", following if onward else None)
                st.rerun()


def _heading(store: Store, title_html: str, key: str, split: str, domain: str | None) -> tuple[str, str]:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.html(f'<div class="raf-line" style="column-gap:1.2rem">{title_html}</div>')
        split = st.selectbox("Split", SPLITS, SPLITS.index(split), key=f"split-{key}", width=110)
        return split, choose_domain(store, f"domain-{key}", domain)


def _close() -> None:
    set_in_address("edit", None)
