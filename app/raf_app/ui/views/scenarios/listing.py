"""The list of scenarios."""

import streamlit as st

from raf_app.ui.components.address import address_search, address_select
from raf_app.ui.components.examples import PAGE_SIZE, page_start, pager
from raf_app.ui.components.layout import empty_state
from raf_app.ui.components.predictions import refresh_predictions
from raf_app.ui.components.scenarios import scenario_table
from raf_app.ui.markup import bold_html, div_html, muted_html, show_html
from raf_app.ui.navigation import link_button
from raf_core.wording import plural
from raf_workspace.data.domains import list_domains
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.storage.store import Store

_ORDERS = {"fewest": "Fewest train examples", "name": "By name"}


def show_scenarios(store: Store) -> None:
    domains = list_domains(store)
    filters = st.container()
    with filters, st.container(horizontal=True, gap="xsmall"):
        search = address_search("Search by intent or slot")
        domain = address_select("Filter by domain", "domain", {name: name for name in domains}, "Any domain")
        order = address_select("Order", "order", _ORDERS, "Most examples first", 220) or "family"
        link_button("Build a scenario", "scenarios", primary=True, view="new", domain=domain)
    key = f"scenarios-{hash((search, domain, order))}"
    total = find_scenarios(store, search=search, domain=domain, limit=0).total
    if not total and (search or domain):
        empty_state("No scenario matches", "Loosen the search.", ("Show all", "scenarios"), icon="search_off")
    elif not total:
        empty_state(
            "No scenarios yet",
            "A scenario is an intent with its slots, such as asking for the weather at a place and a time. "
            "Build one, or import annotated examples, which bring their own.",
            ("Build the first scenario", "scenarios?view=new"),
            ("Import files", "data?view=import"),
            icon="account_tree",
        )
    else:
        grouped = muted_html("Those that differ only in order stand together.")
        show_html(div_html("raf-line", bold_html(plural(total, "scenario")), grouped if order == "family" else ""))
        refresh_predictions(store)
        first = page_start(total, key)
        page = find_scenarios(store, search=search, domain=domain, order=order, offset=first, limit=PAGE_SIZE)
        scenario_table(store, page.items, "scenario-list")
        pager(total, key)
