"""Add an example, or correct one in its place in the list."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import set_in_address
from raf_app.ui.components.choices import choose_domain
from raf_app.ui.components.editor import Action, edit_example
from raf_app.ui.components.examples import written_html
from raf_app.ui.components.layout import show_error
from raf_app.ui.components.notices import confirm
from raf_app.ui.markup import show_html
from raf_app.ui.navigation import link_html
from raf_core.data.examples import SPLITS
from raf_core.data.frames import Frame
from raf_core.data.notation import read_scenario
from raf_workspace.data.drafts import Edited, add_again, add_edited, save_edited
from raf_workspace.data.examples import StoredExample, get_examples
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
    """In a list of one scenario or one intent, a new example starts with that intent."""
    scenario, label = st.query_params.get("scenario"), st.query_params.get("label", "")
    labels = [node.label for node in read_scenario(scenario).walk()] if scenario else [label] if label else []
    intent = Frame(labels[0]) if labels and Frame(labels[0]).is_intent else None
    with st.container(border=True, key="raf-editing"):
        place = _heading(store, Markup("<b>New example</b>"), "new", "train", st.query_params.get("domain"))
        edit_example(
            store,
            f"add-{intent and intent.label}",
            Edited("", intent),
            lambda edited: confirm(add_edited(store, edited, **place())),
            first_labels=labels,
            save_label="Add",
            actions=[Action("Close", _close, "Esc")],
        )


def show_editor(store: Store, example: StoredExample, open_next: Callable[[StoredExample], None]) -> None:
    """``open_next`` is called after a save, if the user works down the list."""
    deleted = not get_examples(store, [example.id])

    def save(edited: Edited) -> None:
        placed, onward = replace(example, **place()), st.session_state.get("edit-onward")
        if deleted:
            confirm(add_again(store, placed, edited))
        else:
            confirm(save_edited(store, placed, edited))
        if onward:
            open_next(example)
        else:
            _close()

    with st.container(border=True, key="raf-editing"):
        title = Markup("<b>Example {}</b>").format(example.id) + written_html(example)
        if example.frame:
            title += link_html("Its scenario", "scenario", scenario=example.frame.scenario)
        title += link_html("Try it", "playground", text=example.text)
        title += link_html("Find more like this", "inbox", like=example.id)
        place = _heading(store, title, example.id, example.split, example.domain)
        with st.container():
            if deleted:
                st.warning("This example was deleted elsewhere.", icon=":material/warning:")
        edit_example(
            store,
            f"example-{example.id}",
            Edited(example.text, example.frame),
            save,
            version=example.version,
            unlabelled=example.frame is None,
            save_label="Add it again" if deleted else "Save",
            actions=[Action("Cancel", _close, "Esc")],
        )
        st.checkbox("After saving, go to the next example", key="edit-onward", persist_state="session")


def _heading(store: Store, title: Markup, key: str, split: str, domain: str | None) -> Callable[[], dict[str, Any]]:
    """Returns a function for the chosen split and domain. Each box starts afresh when its stored value changes."""
    split_key, domain_key = f"split-{key}-{split}", f"domain-{key}-{domain}"
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        show_html(Markup('<div class="raf-line" style="column-gap:1.2rem">{}</div>').format(title))
        st.selectbox("Split", SPLITS, SPLITS.index(split), key=split_key, width=110)
        shown = choose_domain(store, domain_key, domain)
    return lambda: {"split": st.session_state[split_key], "domain": (st.session_state[domain_key] or shown).strip()}


def _close() -> None:
    set_in_address("edit", None)
