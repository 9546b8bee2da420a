"""What may fill a slot: its settings, and its phrases with the values that they mean."""

from __future__ import annotations

import json

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import address_search, set_in_address
from raf_app.ui.components.clickable import button_html, clickable
from raf_app.ui.components.examples import PAGE_SIZE, bulk_bar, page_start, pager
from raf_app.ui.components.layout import section
from raf_app.ui.components.notices import acting, confirm, doing
from raf_app.ui.components.shown import as_last_seen
from raf_app.ui.components.text import note
from raf_app.ui.markup import div_html, muted_html, typed_html
from raf_app.ui.views.data.importing import show_values_import
from raf_app.ui.views.label.settings import show_settings
from raf_app.ui.views.label.upkeep import show_upkeep
from raf_core.errors import RafError
from raf_core.wording import plural
from raf_workspace.data.labels import LabelInfo
from raf_workspace.data.values import Value, add_values, find_values, remove_values
from raf_workspace.storage.store import Store


def show_values(store: Store, info: LabelInfo) -> None:
    seen = store.as_seen(store.revision())
    if "importing" in st.query_params:
        with st.container(horizontal=True, vertical_alignment="center"):
            section("Import phrases", "You see a preview before anything is written.")
            st.button("Back to the values", on_click=set_in_address, args=("importing", None))
        show_values_import(seen, info.label)
        return
    show_settings(seen, info)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        section("Phrases", "A listed phrase is evidence for this slot, and a parse returns the value that it means.")
        with st.container(horizontal=True, gap="xsmall"):
            search = address_search("Search phrases and values")
            st.button("Import", icon=":material/upload:", on_click=set_in_address, args=("importing", "phrases"))
            if info.phrases:
                with st.popover("Remove all"):
                    remove = doing(lambda: confirm(remove_values(seen, info.label, None)))
                    st.button(f"Remove {plural(info.phrases, 'phrase')}", on_click=remove, icon=":material/delete:")
        _phrases(store, info, search)
    with right:
        _adding(seen, info)
        show_upkeep(store, info)


def _adding(store: Store, info: LabelInfo) -> None:
    def add() -> None:
        lines, canonical = st.session_state["new-phrases"].splitlines(), st.session_state["new-canonical"]
        if not (values := [Value(line, canonical) for line in lines if line.strip()]):
            raise RafError("Type a phrase first.")
        confirm(add_values(store, info.label, values))
        st.session_state.update({"new-phrases": "", "new-canonical": ""})

    section("Add phrases")
    with st.form("add-phrases", border=False):
        st.text_area("Phrases, one a line", placeholder="peppers\ncapsicum", height=100, key="new-phrases")
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            st.text_input("They mean", placeholder="Each one itself", autocomplete="off", key="new-canonical")
            st.form_submit_button("Add", type="primary", on_click=doing(add))


def _phrases(store: Store, info: LabelInfo, search: str) -> None:
    key, seen = f"values-{hash((info.label, search))}", as_last_seen(store, "values")
    if not (total := find_values(store, info.label, search=search, limit=0).total):
        note("No phrase or value has these words." if search else "None yet. Add or import the ones that you know.")
        return
    rows = [bulk_bar(["Remove"])]
    for value in find_values(store, info.label, search=search, offset=page_start(total, key), limit=PAGE_SIZE).items:
        id = json.dumps([value.phrase, value.canonical])
        box = Markup('<input type="checkbox" data-pick="{}" aria-label="Select this phrase">').format(id)
        means = "" if value.canonical == value.phrase else muted_html(" → " + typed_html(value.canonical))
        remove = button_html("Remove this phrase", "Remove", id, icon="delete")
        rows.append(div_html("raf-row", box, div_html("main", typed_html(value.phrase), means), remove))
    if click := clickable(div_html("raf-rows", *rows), "values"):
        with acting():
            confirm(remove_values(seen, info.label, [Value(*json.loads(id)) for id in click.values]))
    pager(total, key)
