"""Where a slot's list and its annotations are out of step."""

from __future__ import annotations

import json
from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.clickable import button_html, clickable
from raf_app.ui.components.examples import paged
from raf_app.ui.components.layout import section
from raf_app.ui.components.notices import acting, confirm, doing
from raf_app.ui.components.shown import as_last_seen
from raf_app.ui.components.text import note
from raf_app.ui.markup import div_html, row_html, typed_html
from raf_app.ui.navigation import link_html
from raf_core.wording import plural, quoted
from raf_workspace.data.labels import LabelInfo
from raf_workspace.data.value_upkeep import SharedPhrase, Unlisted, outside_closed_lists, shared_phrases, suggest_values
from raf_workspace.data.values import Value, add_values, remove_values
from raf_workspace.storage.store import Store

_SHOWN = 6
_CHECKED_UNASKED = 5000  # Checking a longer list takes seconds, after every edit.


def show_upkeep(store: Store, info: LabelInfo) -> None:
    if info.phrases > _CHECKED_UNASKED and not st.toggle("Look for conflicts and missing phrases"):
        return
    seen = as_last_seen(store, "value-upkeep")
    shared, outside, suggested = _check(store, str(store.folder), info.label, store.revision())
    if shared:
        section("Phrases with two meanings", "Such a phrase resolves to no value. Keep one meaning.")
        _list(seen, info, "shared", [_shared_html(phrase) for phrase in shared])
    if outside:
        section("Outside the closed list", "No parser will find these annotated words. List them, or correct the rows.")
        _list(seen, info, "outside", [_unlisted_html(span) for span in outside])
    if suggested := [span for span in suggested if span.phrase not in {other.phrase for other in outside}]:
        section("Suggested", "Train examples give this slot these words, which its list lacks.")
        _list(seen, info, "suggested", [_unlisted_html(span) for span in suggested])
        values = [Value(span.phrase, span.canonical) for span in suggested]
        add = doing(lambda: confirm(add_values(seen, info.label, values)))
        st.button(f"Add all {len(values):,}", on_click=add, icon=":material/playlist_add:")
    if info.phrases and not (shared or outside or suggested):
        note("No phrase has two meanings, and the train examples need no other.")


@st.cache_resource(show_spinner="Checking the list…", max_entries=4)
def _check(
    _store: Store, folder: str, slot: str, revision: int
) -> tuple[list[SharedPhrase], list[Unlisted], list[Unlisted]]:
    return shared_phrases(_store, slot), outside_closed_lists(_store, slot), suggest_values(_store, slot)


def _list(store: Store, info: LabelInfo, name: str, rows: Sequence[Markup]) -> None:
    with paged(rows, f"values-{name}-{info.label}", _SHOWN) as page:
        click = clickable(div_html("raf-rows", *page), f"values-{name}")
    if click:
        values = [Value(*pair) for pair in json.loads(click.value)]
        with acting():
            confirm((add_values if click.action == "add" else remove_values)(store, info.label, values))


def _shared_html(shared: SharedPhrase) -> Markup:
    buttons = [
        _button(f"Keep {quoted(kept, 24)}", "remove", [value for value in shared.values if value.canonical != kept])
        for kept in dict.fromkeys(value.canonical for value in shared.values)
    ]
    return _row(shared.phrase, "", buttons)


def _unlisted_html(span: Unlisted) -> Markup:
    uses = link_html(plural(span.examples, "example"), "data", ids=",".join(span.ids[:200]))
    buttons = [_button(f"Add as {quoted(span.near, 24)}", "add", [Value(span.phrase, span.near)])] if span.near else []
    return _row(span.phrase, uses, [*buttons, _button("Add", "add", [Value(span.phrase, span.canonical)])])


def _button(label: str, action: str, values: Sequence[Value]) -> Markup:
    return button_html(label, action, json.dumps([[value.phrase, value.canonical] for value in values]))


def _row(phrase: str, remark: str, buttons: Sequence[Markup]) -> Markup:
    main = typed_html(phrase) + Markup(" <small>{}</small>").format(remark)
    return row_html(main, Markup("<span>{}</span>").format(Markup().join(buttons)))
