"""An intent's phrasings, with what each one teaches."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import address_search
from raf_app.ui.components.clickable import Click, clickable
from raf_app.ui.components.examples import paged
from raf_app.ui.components.frames import label_name
from raf_app.ui.components.layout import section
from raf_app.ui.components.notices import confirm, refusals
from raf_app.ui.components.shown import warn_before_leaving
from raf_app.ui.components.templates import PAGE, show_preview, template_box, template_html, template_row_html
from raf_app.ui.components.text import note, tag_html
from raf_app.ui.markup import bold_html, div_html
from raf_core.data.frames import SLOT
from raf_core.data.templates import Scalar, escape_template, write_scalar
from raf_workspace.data.labels import LabelInfo
from raf_workspace.data.phrasings import (
    Phrasing,
    add_phrasings,
    likely_values,
    list_phrasings,
    remove_phrasings,
    replace_phrasing,
    split_implied,
    typed_values,
)
from raf_workspace.data.previews import preview_stored, preview_typed, stored_rules
from raf_workspace.errors import StaleEdit
from raf_workspace.storage.rows import fold
from raf_workspace.storage.store import Store

_SLOTS_NAMED = 12


class _Draft(NamedTuple):
    """What the editor started with. It replaces the phrasing ``id``, if there is one."""

    turn: int = 0
    id: str | None = None
    template: str = ""


def show_phrasings(store: Store, info: LabelInfo, labels: Mapping[str, LabelInfo]) -> None:
    state = f"phrasing-{info.label}"
    draft: _Draft = st.session_state.get(state, _Draft())
    if linked := st.query_params.pop("edit", None):  # A link names the phrasing to edit by its template.
        ids = (one.id for one in list_phrasings(store, info.label) if one.template == linked)
        if id := next(ids, None):
            draft = st.session_state[state] = _Draft(draft.turn + 1, id, linked)
    section("Phrasings", "The usual ways to ask. They teach the parser at once, and are never counted as examples.")
    editor, phrasings = (
        st.container(border=True, key="raf-editing" if draft.id else "new-phrasing"),
        list_phrasings(store, info.label),
    )
    # The list comes first, since its Edit fills the box.
    if click := _listing(store, info, phrasings):
        if click.action == "remove":
            with refusals():
                confirm(remove_phrasings(store, click.values))
        elif chosen := next((one for one in phrasings if one.id == click.value), None):
            st.session_state[state] = _Draft(draft.turn + 1, chosen.id, chosen.template)
        st.rerun()
    with editor:
        _editor(store, info, labels, state, draft)


def _editor(store: Store, info: LabelInfo, labels: Mapping[str, LabelInfo], state: str, draft: _Draft) -> None:
    # Each start gets new boxes, since a browser may still send what it had in the last ones.
    seen, box = store.as_seen(store.revision()), f"{state}-{draft.turn}"
    wording, implied = split_implied(draft.template) if draft.template else ("", {})
    offered = _choices([*implied.items(), *likely_values(store)])

    def values() -> dict[str, Scalar]:
        chosen = st.session_state.get(f"implied-{box}", [])
        return typed_values(store, [offered.get(one) or one.partition("=")[::2] for one in chosen])

    def start() -> None:
        st.session_state[state] = _Draft(draft.turn + 1)

    def save() -> None:
        template = st.session_state[box]
        try:
            confirm(
                replace_phrasing(seen, draft.id, template, values())
                if draft.id
                else add_phrasings(seen, info.label, [template], values())
            )
        except StaleEdit:
            # What was typed stays. The phrasing that it would replace has gone, so the next press adds it.
            st.session_state[state] = draft._replace(id=None)
            raise
        start()

    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        action, cancel = ("Save the phrasing", start) if draft.id else ("Add the phrasing", None)
        template = template_box(box, draft.turn, wording, "(book|reserve) [a table] for {people}", action, save, cancel)
    st.multiselect(
        "Implied values",
        list(offered),
        list(_choices(implied.items())),
        placeholder="Values that it gives slots without words. Choose one, or type one like power = true",
        accept_new_options=True,
        key=f"implied-{box}",
    )
    if template.strip():
        show_preview(lambda: preview_typed(store, template, 5, implied=values()), labels)
    else:
        slots = [f"{{{escape_template(label_name(label))}}}" for label in labels if label.startswith(SLOT)]
        yours = f" Yours are {' '.join(slots[:_SLOTS_NAMED])}{' …' if slots[_SLOTS_NAMED:] else ''}" if slots else ""
        note(
            "(a|b) is a choice, [x] is optional, (a;b) is either order, and <name> is a rule. "
            f"{{1..9:name}} is a number in a range, {{*:name}} any words, and {{name}} a slot.{yours}"
        )
    warn_before_leaving(bool(template.strip()))


def _choices(pairs: Iterable[tuple[str, Scalar]]) -> dict[str, tuple[str, str]]:
    return {f"{label_name(slot)} = {write_scalar(value)}": (slot, write_scalar(value)) for slot, value in pairs}


def _listing(store: Store, info: LabelInfo, phrasings: list[Phrasing]) -> Click | None:
    search = fold(address_search("Search the phrasings")) if len(phrasings) > PAGE else ""
    found, rules = [one for one in phrasings if search in fold(one.template)], stored_rules(store)
    if phrasings and not found:
        note("No phrasing has these words.")
    with paged(found, f"phrasings-{info.label}-{search}", PAGE) as page:
        rows = [_row(store, phrasing, rules) for phrasing in page]
        return clickable(div_html("raf-rows", *rows), "phrasings") if rows else None


def _row(store: Store, phrasing: Phrasing, rules: Mapping[str, str]) -> Markup:
    wording, implied = split_implied(phrasing.template)
    tags = (" " + tag_html(choice, "primary") for choice in _choices(implied.items()))
    heading = bold_html(template_html(wording, rules)) + Markup().join(tags)
    return template_row_html(phrasing.id, heading, preview_stored(store, wording, 2))
