"""One scenario: its examples, its other orders, and what the model reads for it."""

from __future__ import annotations

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.examples import example_rows, page_start, pager
from raf_app.ui.components.frames import label_html, scenario_html
from raf_app.ui.components.layout import empty_state, header, section, stats, table_html
from raf_app.ui.components.notices import confirm
from raf_app.ui.components.predictions import refresh_predictions
from raf_app.ui.components.scenarios import scenario_rates, scenario_table, usage_figures
from raf_app.ui.components.text import note, tag_html
from raf_app.ui.markup import div_html, show_html
from raf_app.ui.navigation import go, link_button, link_html
from raf_core.data.notation import read_scenario
from raf_core.papers.retrieve_and_fill.representations import DEFAULT_REPRESENTATION, all_representations
from raf_workspace.data.bank import read_bank
from raf_workspace.data.examples import ExampleFilter, find_examples
from raf_workspace.data.labels import LabelInfo, list_labels
from raf_workspace.data.scenarios import ScenarioInfo, add_scenarios, find_scenarios, get_scenario, remove_scenario
from raf_workspace.errors import NotFound
from raf_workspace.storage.store import Store
from raf_workspace.teacher.settings import get_teacher

_SHOWN = 10


def show(store: Store) -> None:
    actions = header("Scenario")
    try:
        info = get_scenario(store, st.query_params["scenario"])
    except (KeyError, NotFound):
        advice = "It may have been removed, or one of its labels renamed."
        empty_state("There is no such scenario", advice, ("All scenarios", "scenarios"), icon="account_tree")
        return
    with actions:
        _actions(store, info)
    domains = Markup().join(tag_html(domain) for domain in info.domains)
    show_html(div_html("raf-line raf-large", scenario_html(info.scenario), domains))
    refresh_predictions(store)
    rate = scenario_rates(store).get(info.scenario)
    bank = "authored" if info.authored else "through its train rows" if info.train else "so it cannot be retrieved"
    stats(*usage_figures(info, rate), ("In the bank", "Yes" if info.in_bank else "No", bank))
    _examples(store, info)
    known = {label.label: label for label in list_labels(store)}
    used = dict.fromkeys(node.label for node in read_scenario(info.scenario).walk())
    labels = [known.get(label, LabelInfo(label)) for label in used]
    _labels(labels)
    others = [other for other in find_scenarios(store, family=info.family).items if other.scenario != info.scenario]
    if others:
        section("In other orders", "Order counts: each of these is a scenario of its own.")
        scenario_table(store, others, "other-orders")
    _strings(store, info)


def _actions(store: Store, info: ScenarioInfo) -> None:
    link_button("All scenarios", "scenarios")
    link_button("Build a variant", "scenarios", view="new", scenario=info.scenario, domain=info.domains[0])
    if not info.examples and st.button("Remove", icon=":material/delete:"):
        confirm(remove_scenario(store, info.scenario))
        go("scenarios")
    if not info.in_bank and st.button("Add to the bank", icon=":material/add:"):
        confirm(add_scenarios(store, [info.scenario], info.domains[0]))
        st.rerun()
    link_button("Try it in the Playground", "playground", primary=True, scenario=info.scenario)


def _examples(store: Store, info: ScenarioInfo) -> None:
    section("Examples")
    key = f"scenario-examples-{info.scenario}"
    first = page_start(info.examples, key, _SHOWN)
    if rows := find_examples(store, ExampleFilter(scenario=info.scenario), offset=first, limit=_SHOWN).items:
        if click := example_rows(rows, "scenario-examples", actions=[("Edit", "edit")]):
            go("data", scenario=info.scenario, edit=click.value)
        pager(info.examples, key, _SHOWN)
    else:
        note("None yet. The parser can reach it through its labels' descriptions; a few examples make that reliable.")
    with st.container(horizontal=True, gap="xsmall"):
        link_button("Add an example", "data", edit="new", scenario=info.scenario, domain=info.domains[0])
        link_button("Find more in the Inbox", "inbox", scenario=info.scenario)
        if get_teacher(store):
            link_button("Have the teacher write some", "inbox", view="teacher", scenario=info.scenario)
        if rows:
            link_button("Open in Data", "data", scenario=info.scenario)
            link_button("See it on the map", "map", scenario=info.scenario)


def _labels(labels: list[LabelInfo]) -> None:
    section("Labels", "Open one for its description, and its values or phrasings.")
    rows = [
        [
            link_html(label_html(label.label), "label", label=label.label),
            Markup('<span class="raf-typed">{}</span>').format(label.description or label.automatic),
            tag_html("handmade", "good") if label.description else tag_html("automatic"),
        ]
        for label in labels
    ]
    show_html(table_html(["Label", "Description", ">"], rows))


def _strings(store: Store, info: ScenarioInfo) -> None:
    expander = st.expander("The strings that the finetune recipe reads", key="scenario-strings", on_change="rerun")
    if not expander.open:
        return
    rows = [
        [
            Markup('<span style="white-space:nowrap">{}</span>').format(name),
            Markup('<code class="raf-typed">{}</code>').format(text),
            tag_html("when parsing", "primary") if name == DEFAULT_REPRESENTATION else "",
        ]
        for name, text in all_representations(info.scenario, read_bank(store)).items()
    ]
    with expander:
        note("Training draws one of these at each step, with example values picked at random.")
        show_html(table_html(["Representation", "String", ">"], rows))
