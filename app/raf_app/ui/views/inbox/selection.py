"""Which of the waiting utterances the page shows, in which order, and the frame that each starts with."""

from __future__ import annotations

from dataclasses import dataclass, field

import streamlit as st

from raf_app.ui.components.address import address_search, address_select
from raf_app.ui.components.frames import frame_html, label_html, scenario_html
from raf_app.ui.components.layout import icon_html
from raf_app.ui.components.shown import tab_memory
from raf_app.ui.components.text import note
from raf_app.ui.markup import bold_html, div_html, show_html
from raf_app.ui.navigation import link_html
from raf_core.data.frames import Frame, check_label, check_tree
from raf_core.pipeline.predictions import Prediction
from raf_workspace.data.drafts import Edited
from raf_workspace.data.examples import StoredExample, get_examples
from raf_workspace.inbox.drafts import drafted, proposed_draft
from raf_workspace.inbox.queue import Inbox, likeness, scenario_seeds
from raf_workspace.storage.store import Store

_ORDERS = {"sure": "Most confident first", "newest": "Newest first"}


@dataclass(frozen=True)
class Selection:
    """``key`` differs between any two selections. ``intent`` stands in for the parser's frames, in a new group.

    ``drafts`` has those of the rows on the page, by id.
    """

    inbox: Inbox
    ids: list[str]
    key: str
    intent: str | None
    drafts: dict[str, Prediction] = field(default_factory=dict)

    def start(self, row: StoredExample) -> Edited:
        """A language model's frame comes before the parser's."""
        if not self.intent and (proposal := proposed_draft(row)):
            return proposal
        draft = self.drafts.get(row.id)
        if self.intent or draft is None or draft.text != row.text:
            return Edited(row.text, Frame(self.intent) if self.intent else None)
        return drafted(row.text, draft.frame, draft.confidence)


def narrow(store: Store, inbox: Inbox) -> tuple[list[str], str | None]:
    """The utterances that the address asks for, under a banner that says so, and the intent to give them."""
    params = st.query_params
    if ids := [id for id in params.get("ids", "").split(",") if id in inbox.texts]:
        _banner("Chosen on Overview", "")
        return ids, None
    if params.get("like"):
        # The search goes on when its source is discarded.
        for example in get_examples(store, [params["like"]]):
            tab_memory()["inbox-like"] = example
        if (source := tab_memory().get("inbox-like")) and source.id == params["like"]:
            _banner("More like", frame_html(source.text, source.frame))
            return _most_similar(store, inbox, [source.text]), None
        note("The utterance that you were looking for more of has been deleted, so this is the whole inbox.")
    if params.get("scenario"):
        _banner("More like", scenario_html(params["scenario"]))
        return _most_similar(store, inbox, scenario_seeds(store, params["scenario"])), None
    if group := next((group for group in inbox.groups if group.key == params.get("group")), None):
        intent = check_label(params["intent"]) if params.get("intent") else None
        if intent:
            check_tree(Frame(intent))
        known = "" if group.is_new_intent else scenario_html(group.scenario)
        _banner("One group", label_html(intent) if intent else known)
        return list(group.ids), intent
    if params.get("group"):
        note("That group has no waiting utterance left, so this is the whole inbox.")
    return list(inbox.texts), None


def choose(inbox: Inbox, ids: list[str], intent: str | None) -> Selection:
    """Draw the search box and the choice of order."""
    search = address_search("Search the inbox")
    orders = _ORDERS if inbox.confidences else {"newest": _ORDERS["newest"]}
    usual = "Best first" if len(ids) < len(inbox.texts) or _is_ranked() else "Most to teach first"
    order = address_select(
        "Order", "order", orders, usual if inbox.confidences or _is_ranked() else "Oldest first", width=200
    )
    ids = inbox.arranged(ids, search, order)
    asked = [st.query_params.get(name) for name in ("ids", "like", "scenario", "group", "intent")]
    return Selection(inbox, ids, repr([search, order, asked]), intent)


def _is_ranked() -> bool:
    return "like" in st.query_params or "scenario" in st.query_params


def _most_similar(store: Store, inbox: Inbox, seeds: list[str]) -> list[str]:
    # The order is kept while the user works down it, so that each step costs no model call.
    stamp = (store.folder, seeds, inbox.parsed, bool(inbox.unparsed))
    kept = st.session_state.get("inbox-similar")
    if kept is None or kept[0] != stamp or not inbox.texts.keys() <= kept[1].keys():
        with st.spinner("Looking for similar utterances…"):
            kept = st.session_state["inbox-similar"] = (stamp, likeness(store, inbox, seeds))
    return [id for id in kept[1] if id in inbox.texts]


def _banner(title: str, subject: str) -> None:
    back = link_html("Show the whole inbox", "inbox")
    show_html(div_html("raf-banner", icon_html("filter_alt"), div_html("raf-line", bold_html(title), subject), back))
