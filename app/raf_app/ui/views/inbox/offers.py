"""Groups of utterances that fit no scenario, each offered as a new one."""

from __future__ import annotations

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.choices import choose_domain, known_labels
from raf_app.ui.components.examples import paged
from raf_app.ui.components.frames import frame_html, label_name, scenario_html
from raf_app.ui.components.layout import empty_state, showing_errors
from raf_app.ui.components.notices import confirm
from raf_app.ui.components.text import note
from raf_app.ui.markup import show_html
from raf_app.ui.navigation import go, link_button
from raf_core.data.frames import INTENT, Frame
from raf_core.data.notation import read_scenario
from raf_core.wording import plural
from raf_workspace.data.examples import get_examples
from raf_workspace.data.labels import typed_label
from raf_workspace.data.scenarios import add_scenarios
from raf_workspace.inbox.actions import likely_domain
from raf_workspace.inbox.drafts import read_drafts
from raf_workspace.inbox.queue import Inbox, Offer
from raf_workspace.storage.store import Store

_SHOWN, _SAMPLES = 6, 4


def show_offers(store: Store, inbox: Inbox, offered: list[Offer]) -> None:
    if not offered and inbox.unparsed:
        note("Groups are looked for once there is a scenario to fit, and the inbox has been parsed.")
    elif not offered:
        advice = "When three or more similar utterances fit none of your scenarios, they are offered here as a new one."
        empty_state("No group calls for a new scenario", advice, icon="account_tree")
    with paged(offered, "offers", _SHOWN) as page:
        for offer in page:
            with st.container(border=True, key=f"offer-{offer.key}"), showing_errors():
                _offer(store, inbox, offer)


def _offer(store: Store, inbox: Inbox, offer: Offer) -> None:
    tree, size = read_scenario(offer.scenario), plural(len(offer.ids), "utterance")
    left, right = st.columns([5, 4], gap="medium")
    title = size + (" unlike anything the parser knows" if offer.is_new_intent else " with known labels in a new shape")
    rows = get_examples(store, offer.ids[:_SAMPLES])
    frames = {} if offer.is_new_intent else {id: draft.frame for id, draft in read_drafts(store, rows).items()}
    samples = Markup().join(frame_html(row.text, frames.get(row.id), intent=False) for row in rows)
    show_html(Markup("<b>{}</b>{}").format(title, samples), left)
    with right:
        domain = likely_domain(store, tree, rows)
        if offer.is_new_intent:
            with st.container(horizontal=True, gap="xsmall"):
                name = st.text_input("Name of the new intent", label_name(tree.label), key=f"name-{offer.key}")
                domain = choose_domain(store, f"domain-{offer.key}", domain)
        else:
            show_html(scenario_html(tree))
        with st.container(horizontal=True, gap="xsmall"):
            add = st.button("Add the scenario", icon=":material/add:", type="primary", key=f"add-{offer.key}")
            link_button("Look at them", "inbox", group=offer.key)
    if add:
        tree = Frame(typed_label(name, INTENT, known_labels(store))) if offer.is_new_intent else tree
        seen = store if offer.is_new_intent else store.as_seen(store.revision() - inbox.edits_since)
        confirm(add_scenarios(seen, [tree.scenario], domain))
        go("inbox", group=offer.key, intent=tree.label if offer.is_new_intent else None)
