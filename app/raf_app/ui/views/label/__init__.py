"""One intent or slot: what it means, where it is used, and what it is confused with."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import tab_title, view_tabs
from raf_app.ui.components.examples import example_rows, page_start, pager
from raf_app.ui.components.frames import label_html, label_name
from raf_app.ui.components.layout import empty_state, header, section, showing_errors, stats, table_html
from raf_app.ui.components.notices import confirm, doing
from raf_app.ui.components.predictions import refresh_predictions
from raf_app.ui.components.scenarios import scenario_table, usage_figures
from raf_app.ui.components.text import note
from raf_app.ui.components.what_if import show_what_if
from raf_app.ui.markup import div_html, show_html
from raf_app.ui.navigation import go, link_button, link_html
from raf_app.ui.views.label.description import description_conflict, description_editor
from raf_app.ui.views.label.phrasings import show_phrasings
from raf_app.ui.views.label.signature import show_signature
from raf_app.ui.views.label.values import show_values
from raf_core.errors import RafError
from raf_core.wording import plural
from raf_workspace.data.examples import ExampleFilter, find_examples
from raf_workspace.data.intents import set_intent
from raf_workspace.data.labels import LabelInfo, common_values, list_labels, remove_label, rename_label, typed_label
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.evaluation.metrics import current_metrics
from raf_workspace.evaluation.outcomes import Outcome, confused_labels, rates_by
from raf_workspace.live.what_if import merging
from raf_workspace.storage.store import Store

_SHOWN = 8


def show(store: Store) -> None:
    labels = {info.label: info for info in list_labels(store)}
    info = labels.get(st.query_params.get("label", ""))
    if info is None:
        header("Label")
        advice = "It may have been renamed, merged or removed."
        empty_state("There is no such label", advice, ("All intents and slots", "scenarios?view=labels"), icon="sell")
        return
    with header(
        label_name(info.label), "An intent: what is asked." if info.is_intent else "A slot: a part of a request."
    ):
        link_button("All labels", "scenarios", view="labels")
        _rename(store, info, [other for other in labels if other[:3] == info.label[:3] and other != info.label])
        is_used = info.examples or info.authored or info.phrasings or info.taken_by
        if not is_used and st.button("Remove", icon=":material/delete:"):
            confirm(remove_label(store, info.label))
            go("scenarios", view="labels")
    name, count = ("phrasings", info.phrasings) if info.is_intent else ("values", info.phrases)
    slots = {"slots": tab_title("Slots", len(info.signature.arguments))} if info.is_intent else {}
    views = {"about": "About", **slots, name: tab_title(name.capitalize(), count)}
    view = view_tabs("label", views, keep=("label",))
    with st.container(key=f"label-{view}"):
        if view == "phrasings":
            show_phrasings(store, info, labels)
        elif view == "slots":
            show_signature(store, info, labels)
        elif view == "values":
            show_values(store, info)
        else:
            _about(store, info)


def _about(store: Store, info: LabelInfo) -> None:
    refresh_predictions(store)
    outcomes = current_metrics(store).outcomes
    rate = dict(rates_by(outcomes, "intent" if info.is_intent else "slot")).get(info.label)
    scenarios = find_scenarios(store, label=info.label, limit=0).total
    stats(*usage_figures(info, rate), ("Scenarios", f"{scenarios:,}", "that use it"))
    left, right = st.columns([3, 2], gap="medium")
    with left:
        _meaning(store, info)
    with right:
        if not info.is_intent:
            _values(store, info)
        _confusions(info, outcomes)
    if scenarios:
        section("Scenarios")
        key = f"label-scenarios-{info.label}"
        page = find_scenarios(
            store, label=info.label, order="family", offset=page_start(scenarios, key, _SHOWN), limit=_SHOWN
        )
        scenario_table(store, page.items, "label-scenarios")
        pager(scenarios, key, _SHOWN)
    if info.examples:
        section("Examples")
        rows = find_examples(store, ExampleFilter(label=info.label), limit=_SHOWN, newest_first=True).items
        if click := example_rows(rows, "label-examples", actions=[("Edit", "edit")]):
            go("data", label=info.label, edit=click.value)
        link_button(f"Open all {info.examples:,} in Data", "data", label=info.label)


def _meaning(store: Store, info: LabelInfo) -> None:
    section("Meaning", "The parser reads this, so a label with no examples can still be found. Type to try it.")
    description_editor(store, info)
    description_conflict(store, info)
    note(f"Left empty, it is the automatic one: {info.automatic}")
    if info.is_intent:
        seen = store.as_seen(store.revision())
        st.toggle(
            "Off-topic: the parser should decline requests like these",
            info.off_topic,
            key=f"off-topic-{info.label}-{info.off_topic}",
            on_change=doing(lambda: confirm(set_intent(seen, info.label, off_topic=not info.off_topic))),
        )


def _values(store: Store, info: LabelInfo) -> None:
    section("Commonest values in train rows")
    chip, style = Markup("<bdi>{}</bdi> <small>{:,}</small>"), "starter small"
    values = common_values(store, info.label, 16)
    chips = [
        link_html(chip.format(value, n), "data", style=style, label=info.label, search=value) for value, n in values
    ]
    if chips:
        show_html(div_html("raf-buttons", *chips))
    else:
        note("No train row gives it words of its own.")


def _confusions(info: LabelInfo, outcomes: Sequence[Outcome]) -> None:
    section("Confused with")
    if not (confused := confused_labels(outcomes, info.label)[:6]):
        note("The parser confuses it with no other label on eval rows." if outcomes else "No eval row is scored yet.")
        return
    rows = [[link_html(label_html(other), "label", label=other), f"{count:,}"] for other, count in confused]
    show_html(table_html(["Label", ">Eval rows"], rows))
    show_html(link_html("See its mistakes", "data", label=info.label, split="eval", only="wrong"))


def _rename(store: Store, info: LabelInfo, others: list[str]) -> None:
    with st.popover("Rename or merge", icon=":material/merge:"), st.container(width=420):
        st.caption(
            f"Either rewrites {plural(info.examples, 'example')} and their scenarios, in one step that you can undo."
            + ("" if info.is_intent else " After a merge, the slot that stays has its own type and pattern.")
        )
        with st.form("rename", border=False):
            name = st.text_input("New name", label_name(info.label), autocomplete="off")
            rename = st.form_submit_button("Rename")
        if target := st.selectbox("Merge into", others, index=None, format_func=label_name):
            show_what_if(store, merging(info.label, target), "merge")
        merge = st.button("Merge")
        with showing_errors():
            new = typed_label(name, info.label[:3], others) if rename else target if merge else None
            if new:
                with st.spinner("Rewriting…"):
                    confirm(rename_label(store, info.label, new, merge=merge), undo_to=("label", {"label": info.label}))
                go("label", label=new)
            elif merge:
                raise RafError("Choose the label to merge it into.")
