"""Inbox: unlabelled utterances, in the order that teaches the parser most."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import view_tabs
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, header
from raf_app.ui.navigation import link_button
from raf_app.ui.views.inbox.adding import show_adding
from raf_app.ui.views.inbox.offers import show_offers
from raf_app.ui.views.inbox.review import show_review
from raf_workspace.inbox.queue import keep_parsed, offers, open_inbox
from raf_workspace.status import status
from raf_workspace.storage.store import Store

_ROUND = 25


def show(store: Store) -> None:
    actions = header("Inbox", "Utterances that wait for a frame, with those that would teach the parser most on top.")
    inbox = open_inbox(store)
    with actions:
        again = bool(inbox.drafts) and st.button(
            "Parse again", icon=":material/refresh:", help="With today's scenarios and descriptions"
        )
        if inbox.texts and (edits := status(store).edits_since_run):
            link_button("Train again", "train", primary=edits >= _ROUND)
    job, offered = keep_parsed(store, inbox, again=again), offers(store, inbox)
    views = {"review": _counted("Review", len(inbox.texts)), "groups": _counted("New scenarios", len(offered))}
    view = view_tabs("inbox", views | {"add": "Add utterances"})
    with st.container():
        job_panel(store, job, "Parsing the inbox")
    with st.container(key=f"inbox-{view}"):
        if view == "add":
            show_adding(store)
        elif not inbox.texts:
            searching = "like" in st.query_params or "scenario" in st.query_params
            advice = "Similar utterances are looked for in the inbox. " if searching else ""
            advice += "Paste or upload things that people have said, such as logs. The parser drafts their frames."
            empty_state("The inbox is empty", advice, ("Paste or upload", "inbox?view=add"))
        elif view == "groups":
            show_offers(store, inbox, offered)
        else:
            show_review(store, inbox, parsing=job is not None and job.active)


def _counted(title: str, count: int) -> str:
    return f"{title} ({count:,})" if count else title
