"""Inbox: unlabelled utterances, in the order that teaches the parser most."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import tab_title, view_tabs
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, header, showing_errors
from raf_app.ui.components.live import live_status
from raf_app.ui.components.text import note
from raf_app.ui.views.inbox.adding import show_adding
from raf_app.ui.views.inbox.offers import show_offers
from raf_app.ui.views.inbox.review import show_review
from raf_app.ui.views.inbox.teacher import follow_teaching, show_teacher
from raf_workspace.inbox.queue import ROUND, keep_parsed, offers, open_inbox
from raf_workspace.storage.store import Store


def show(store: Store) -> None:
    actions = header("Inbox", "Utterances that wait for a frame, with those that would teach the parser most on top.")
    inbox = open_inbox(store)
    with actions:
        again = bool(inbox.confidences and inbox.edits_since) and st.button(
            "Order again", icon=":material/refresh:", help=f"This happens by itself after every {ROUND} changes."
        )
    offered = offers(store, inbox)
    views = {"review": tab_title("Review", len(inbox.texts)), "groups": tab_title("New scenarios", len(offered))}
    view = view_tabs("inbox", views | {"add": "Add utterances", "teacher": "Teacher"})
    with st.container(), showing_errors():
        if inbox.texts and live_status(store):
            # A new order would also dissolve the group that is being worked through.
            job = keep_parsed(store, inbox, again=again, reorder="group" not in st.query_params)
            job_panel(store, job, "Ordering the inbox")
        elif inbox.texts:
            note("Annotate one utterance, or build a scenario. From then on, the parser drafts the rest.")
    with st.container():
        teaching = follow_teaching(store, view)
    with st.container(key=f"inbox-{view}"):
        if view == "add":
            show_adding(store)
        elif view == "teacher":
            show_teacher(store, teaching)
        elif not inbox.texts:
            searching = "like" in st.query_params or "scenario" in st.query_params
            advice = "Similar utterances are looked for in the inbox. " if searching else ""
            advice += "Paste or upload things that people have said, such as logs. The parser drafts their frames."
            empty_state("The inbox is empty", advice, ("Paste or upload", "inbox?view=add"))
        elif view == "groups":
            show_offers(store, inbox, offered)
        else:
            show_review(store, inbox)
