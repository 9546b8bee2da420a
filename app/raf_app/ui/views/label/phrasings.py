"""An intent's phrasings, with what each one teaches."""

from __future__ import annotations

from collections.abc import Mapping

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.clickable import button_html, clickable, script
from raf_app.ui.components.examples import page_start, pager
from raf_app.ui.components.frames import frame_html, label_html, label_name
from raf_app.ui.components.layout import section
from raf_app.ui.components.notices import confirm, doing, refusals
from raf_app.ui.components.shown import warn_before_leaving
from raf_app.ui.components.text import note, placed_error
from raf_app.ui.markup import bold_html, div_html, row_html, show_html, typed_html
from raf_core.data.frames import SLOT
from raf_core.data.templates import escape_template
from raf_core.errors import RafError, TemplateError
from raf_core.wording import plural
from raf_workspace.data.drafts import preview_phrasing
from raf_workspace.data.labels import LabelInfo
from raf_workspace.data.phrasings import add_phrasings, list_phrasings, remove_phrasings, replace_phrasing
from raf_workspace.storage.store import Store

_SHOWN, _SLOTS_NAMED = 10, 12


def show_phrasings(store: Store, info: LabelInfo, labels: Mapping[str, LabelInfo]) -> None:
    seen, state = store.as_seen(store.revision()), f"phrasing-{info.label}"
    # Each start gets a new box, since a browser may still send what it had in the last one.
    old, initial, turn = st.session_state.get(state, (None, "", 0))
    box = f"{state}-{turn}"

    def start(id: str | None = None, template: str = "") -> None:
        st.session_state[state] = id, template, turn + 1

    def save() -> None:
        template = st.session_state[box]
        try:
            confirm(replace_phrasing(seen, old, template) if old else add_phrasings(seen, info.label, [template]))
        except RafError as error:
            # What was typed stays. If the phrasing that it would replace has gone, the next press adds it.
            st.session_state[state] = old if isinstance(error, TemplateError) else None, initial, turn
            raise
        start()

    section("Phrasings", "The usual ways to ask. They teach the parser at once, and are never counted as examples.")
    editor, listing = st.container(border=True, key="raf-editing" if old else "new-phrasing"), st.container()
    # The list comes first, since its Edit fills the box.
    with listing:
        phrasings, key = list_phrasings(store, info.label), f"phrasings-{info.label}"
        shown = {one.id: one.template for one in phrasings[page_start(len(phrasings), key, _SHOWN) :][:_SHOWN]}
        rows = Markup().join(_row(store, id, template) for id, template in shown.items())
        if rows and (click := clickable(div_html("raf-rows", rows), "phrasings")):
            if click.action == "remove":
                with refusals():
                    confirm(remove_phrasings(store, click.values))
            elif click.value in shown:
                start(click.value, shown[click.value])
            st.rerun()
        pager(len(phrasings), key, _SHOWN)
    with editor:
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            template = st.text_input(
                "Template",
                initial,
                placeholder="(book|reserve) [a table] for {people}",
                autocomplete="off",
                live=True,
                key=box,
            )
            action = "Save the phrasing" if old else "Add the phrasing"
            st.button(action, type="primary", key=f"save-{box}", on_click=doing(save))
            if old:
                st.button("Cancel", on_click=start)
            script("enter")(key="raf-enter", data=turn)  # A form would hold back the text that the preview needs.
        if template.strip():
            _preview(store, template, labels)
        else:
            slots = [f"{{{escape_template(label_name(label))}}}" for label in labels if label.startswith(SLOT)]
            yours = (
                f" Yours are {' '.join(slots[:_SLOTS_NAMED])}{' …' if slots[_SLOTS_NAMED:] else ''}" if slots else ""
            )
            note(f"(a|b) is a choice, [x] is optional, (a;b) is either order, and {{name}} is a slot.{yours}")
    warn_before_leaving(bool(template.strip()))


def _preview(store: Store, template: str, labels: Mapping[str, LabelInfo]) -> None:
    try:
        examples = preview_phrasing(store, template, 5)
    except TemplateError as error:
        placed_error(error)
        return
    show_html(div_html("raf-expansions", *(frame_html(e.text, e.frame, intent=False) for e in examples)))
    if new := sorted({leaf.label for example in examples for leaf in example.gold.leaves()} - labels.keys()):
        advice = f"This would add {plural(len(new), 'new slot')}, to be given values or a type:"
        show_html(div_html("raf-line raf-note", advice, *map(label_html, new)))


def _row(store: Store, id: str, template: str) -> Markup:
    examples = (frame_html(one.text, one.frame, intent=False) for one in preview_phrasing(store, template, 2))
    buttons = button_html("Edit", "edit", id, icon="edit") + button_html("Remove", "remove", id, icon="delete")
    return row_html(
        bold_html(typed_html(template)) + div_html("detail", *examples), Markup("<span>{}</span>").format(buttons)
    )
