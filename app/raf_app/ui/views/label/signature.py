"""The slots that an intent takes in any order, those that it needs, and its tool."""

from __future__ import annotations

import json
from collections.abc import Mapping

import streamlit as st

from raf_app.ui.components.frames import label_html, label_name
from raf_app.ui.components.layout import section, showing_errors, table_html
from raf_app.ui.components.notices import confirm, doing
from raf_app.ui.components.text import tag_html
from raf_app.ui.markup import show_html, typed_html
from raf_app.ui.navigation import link_html
from raf_core.data.tools import tool_definition
from raf_workspace.data.bank import read_bank
from raf_workspace.data.intents import set_intent
from raf_workspace.data.labels import LabelInfo
from raf_workspace.storage.store import Store


def show_signature(store: Store, info: LabelInfo, labels: Mapping[str, LabelInfo]) -> None:
    signature, seen = info.signature, store.as_seen(store.revision())
    section(
        "Slots",
        "It takes these in any order and number, with no scenario for each. A parse names any that it needs and lacks.",
    )
    stored = {"slots": list(signature.by_slot), "required": signature.required}
    keys = {name: f"intent-{name}-{info.label}-{stored}" for name in stored}

    def save(name: str) -> None:
        confirm(set_intent(seen, info.label, **{name: st.session_state[keys[name]]}))

    options = {"slots": [label for label, each in labels.items() if not each.is_intent], "required": stored["slots"]}
    for column, name, title in zip(st.columns([3, 2]), stored, ("Takes", "Needs"), strict=True):
        column.multiselect(
            title,
            options[name],
            stored[name],
            lambda label: label_name(label) if label in labels else label,
            key=keys[name],
            on_change=doing(save, name),
            placeholder="Choose a slot, or name a new one" if name == "slots" else "None",
            accept_new_options=name == "slots",
        )
    rows = [
        [
            link_html(label_html(each.slot), "label", label=each.slot),
            typed_html(each.name),
            tag_html("choice" if slot.closed and slot.phrases else slot.type)
            + (" " + tag_html("required", "primary")) * each.required,
            slot.description or slot.automatic,
        ]
        for each in signature.arguments
        if (slot := labels.get(each.slot))
    ]
    if rows:
        show_html(table_html(["Slot", "In a call", "Holds", "Meaning"], rows))
    if rows or signature.tool:
        with st.expander("As a tool"), showing_errors():
            st.code(json.dumps(tool_definition(read_bank(store), info.label), ensure_ascii=False, indent=2), "json")
