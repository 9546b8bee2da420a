"""Every intent and slot, with its description to edit beside the automatic one."""

from __future__ import annotations

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import address_search, address_select
from raf_app.ui.components.choices import known_labels
from raf_app.ui.components.examples import paged
from raf_app.ui.components.frames import label_html
from raf_app.ui.components.layout import download_button, empty_state, showing_errors
from raf_app.ui.components.notices import confirm
from raf_app.ui.components.text import tag_html
from raf_app.ui.markup import bold_html, div_html, show_html
from raf_app.ui.navigation import link_html
from raf_app.ui.views.label.description import description_box, description_conflict
from raf_core.data.frames import INTENT, SLOT
from raf_core.data.slot_settings import reading_texts
from raf_core.errors import RafError
from raf_core.wording import plural
from raf_workspace.data.descriptions import export_descriptions, import_descriptions
from raf_workspace.data.domains import list_domains
from raf_workspace.data.labels import LabelInfo, list_labels, set_label, typed_label
from raf_workspace.storage.store import Store

_PAGE = 15
_KINDS = {"intents": "Intents", "slots": "Slots"}


def show_labels(store: Store) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        search = address_search("Search names and descriptions")
        kind = address_select("Kind", "kind", _KINDS, "Intents and slots")
        domain = address_select("Filter by domain", "domain", {d: d for d in list_domains(store)}, "Any domain", 150)
        _csv(store)
        _new_label(store)
    labels = list_labels(store, domain=domain, search=search)
    labels = [info for info in labels if kind is None or info.is_intent == (kind == "intents")]
    if not labels:
        title = "No label matches" if search or kind or domain else "No intents or slots yet"
        advice = "Add one with New label, or name them as you build a scenario."
        empty_state(title, advice, ("Build a scenario", "scenarios?view=new"), icon="sell")
        return
    key = f"labels-{hash((search, kind, domain))}"
    with paged(labels, key, _PAGE) as page, st.container(border=True, gap="xsmall", key="raf-labels"):
        with st.container(horizontal=True):
            show_html(div_html("raf-label-row head", *map(bold_html, ("Label", "Examples", "Automatic description"))))
            show_html(div_html("raf-label-row head one", bold_html("Your description (Enter saves)")))
        for info in page:
            _row(store, info)


def _row(store: Store, info: LabelInfo) -> None:
    link = link_html(label_html(info.label), "label", label=info.label)
    with st.container(horizontal=True, vertical_alignment="center"):
        show_html(
            Markup(
                '<div class="raf-label-row"><span>{}{}</span><span>{:,}</span><span class="raf-muted">{}</span></div>'
            ).format(link, _marks(info), info.examples, info.automatic)
        )
        description_box(store, info, "Say it in plain words")
    description_conflict(store, info)


def _marks(info: LabelInfo) -> Markup:
    marks = [
        info.off_topic and "off-topic",
        info.type != "text" and info.type,
        *reading_texts(info.settings),
        info.phrases and plural(info.phrases, "phrase"),
        info.closed and "closed",
        info.pattern and "pattern",
        info.is_intent and info.phrasings and plural(info.phrasings, "phrasing"),
    ]
    return Markup().join(" " + tag_html(mark) for mark in marks if mark)


def _new_label(store: Store) -> None:
    number = st.session_state.setdefault("labels-added", 0)  # A refused label stays in the form, to be corrected.
    with (
        st.popover("New label", type="primary", icon=":material/add:"),
        st.form(f"new-label-{number}", border=False, width=320),
    ):
        kind = st.radio("It is", ["An intent", "A slot"], horizontal=True)
        name = st.text_input("Name", placeholder="GET_WEATHER", autocomplete="off")
        description = st.text_input("Description", placeholder="ask for the forecast", autocomplete="off")
        if st.form_submit_button("Add the label", type="primary"):
            with showing_errors():
                known = known_labels(store)
                if (label := typed_label(name, INTENT if kind == "An intent" else SLOT, known)) in known:
                    raise RafError(f"There is already a label {label}. Edit it in the list, or choose another name.")
                confirm(set_label(store, label, description=description or None), f"Added the label {label}")
                st.session_state["labels-added"] += 1
                st.rerun()


def _csv(store: Store) -> None:
    with st.popover("CSV", icon=":material/table_view:"), st.container(width=380):
        st.caption("Edit descriptions in a spreadsheet, then bring the file back.")
        download_button("Download descriptions", lambda: export_descriptions(store), "descriptions.csv")
        number = st.session_state.setdefault("descriptions-imported", 0)
        upload = st.file_uploader("Import descriptions", key=f"descriptions-{number}")
        if upload and st.button("Import them", type="primary"):
            with showing_errors():
                confirm(import_descriptions(store, upload.getvalue(), upload.name))
                st.session_state["descriptions-imported"] += 1
                st.rerun()
