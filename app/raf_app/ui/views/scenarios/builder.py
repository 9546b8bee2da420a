"""Build scenarios from intents and slots, with no bracket typed."""

from __future__ import annotations

from dataclasses import dataclass, field
from uuid import uuid4

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.choices import choose_domain, known_labels
from raf_app.ui.components.frames import label_html, label_name, scenario_html
from raf_app.ui.components.layout import section, showing_errors
from raf_app.ui.components.notices import confirm, refusals
from raf_app.ui.components.shown import warn_before_leaving
from raf_app.ui.components.text import note, tag_html
from raf_app.ui.markup import div_html, row_html, show_html
from raf_app.ui.navigation import go
from raf_core.data.expansion import MAX_EXPANSION, Pattern, expand
from raf_core.data.frames import INTENT, SLOT, Frame
from raf_core.data.notation import read_scenario
from raf_core.wording import plural
from raf_workspace.data.labels import typed_label
from raf_workspace.data.scenarios import add_scenarios, find_scenarios
from raf_workspace.storage.store import Store

_DRAFT = "builder-draft"


@dataclass(eq=False)
class _Node:
    """A node of the draft. An intent that has not been named yet has the label ``IN:``."""

    label: str = INTENT
    children: list[_Node] = field(default_factory=list)
    optional: bool = False
    id: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def of(cls, frame: Frame) -> _Node:
        return cls(frame.label, [cls.of(child) for child in frame.children])

    @property
    def pattern(self) -> Pattern:
        named = tuple(child.pattern for child in self.children if child.label != INTENT)
        return Pattern(self.label, named, self.optional)


def show_builder(store: Store) -> None:
    source = st.query_params.get("scenario")
    if _DRAFT not in st.session_state or st.session_state[_DRAFT][0] != source:
        st.session_state[_DRAFT] = (source, _Node.of(read_scenario(source)) if source else _Node(), store.revision())
    _, root, begun = st.session_state[_DRAFT]
    left, right = st.columns(2, gap="large")
    with left:
        section("Build", "Choose an intent or type a new name, then add its slots in the order that people say them.")
        _intent(root, known_labels(store), "Intent", "Add a slot")
    with right:
        section("Preview")
        if root.label == INTENT:
            note("The scenarios that you build appear here. Mark slots as optional to make several at once.")
        else:
            with showing_errors():
                _preview(store.as_seen(begun), root)
    warn_before_leaving(root.pattern != _Node.of(read_scenario(source) if source else Frame(INTENT)).pattern)


def _intent(node: _Node, labels: list[str], title: str, adding: str) -> None:
    current = [] if node.label == INTENT else [node.label]
    st.session_state.setdefault(f"intent-{node.id}", label_name(node.label) or None)
    st.selectbox(
        title,
        _names([*current, *labels], INTENT),
        index=None,
        placeholder="Choose or type an intent",
        accept_new_options=True,
        key=f"intent-{node.id}",
        on_change=_name_intent,
        args=(node, labels),
    )
    for child in node.children:
        _slot(child, node, labels)
    if current:
        st.selectbox(
            adding,
            _names(labels, SLOT),
            index=None,
            placeholder="Add a slot: choose or type one",
            accept_new_options=True,
            label_visibility="collapsed",
            icon=":material/add:",
            key=f"add-{node.id}",
            on_change=_add_slot,
            args=(node, labels),
        )


def _slot(node: _Node, parent: _Node, labels: list[str]) -> None:
    place = parent.children.index(node)
    with st.container(border=True, key=f"raf-builder-slot-{node.id}", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            show_html(label_html(node.label))
            node.optional = st.checkbox("Optional", node.optional, key=f"optional-{node.id}")
            if node.children:
                st.button("Unnest", type="tertiary", key=f"unnest-{node.id}", on_click=node.children.clear)
            else:
                st.button("Nest an intent", type="tertiary", key=f"nest-{node.id}", on_click=_nest, args=(node,))
            st.button(
                "Up", type="tertiary", key=f"up-{node.id}", disabled=not place, on_click=_raise, args=(parent, node)
            )
            st.button("Remove", type="tertiary", key=f"remove-{node.id}", on_click=_remove, args=(parent, node))
        for child in node.children:
            if child.label.startswith(INTENT):
                _intent(child, labels, "Nested intent", "Add a nested slot")
            else:
                _slot(child, node, labels)


def _names(labels: list[str], prefix: str) -> list[str]:
    return list(dict.fromkeys(label_name(label) for label in labels if label.startswith(prefix)))


def _typed(key: str, prefix: str, labels: list[str]) -> str | None:
    with refusals():
        return typed_label(st.session_state[key], prefix, labels) if st.session_state[key] else None
    return None


def _name_intent(node: _Node, labels: list[str]) -> None:
    node.label = _typed(f"intent-{node.id}", INTENT, labels) or INTENT
    st.session_state[f"intent-{node.id}"] = label_name(node.label) or None


def _add_slot(node: _Node, labels: list[str]) -> None:
    if label := _typed(f"add-{node.id}", SLOT, labels):
        node.children.append(_Node(label))
    st.session_state[f"add-{node.id}"] = None


def _nest(node: _Node) -> None:
    node.children = node.children or [_Node()]


def _remove(parent: _Node, node: _Node) -> None:
    parent.children[:] = [child for child in parent.children if child is not node]


def _raise(parent: _Node, node: _Node) -> None:
    place = parent.children.index(node)
    parent.children.insert(max(0, place - 1), parent.children.pop(place))


def _preview(store: Store, root: _Node) -> None:
    every_order = st.toggle("Slots may come in any order", key=f"any-order-{root.id}")
    expansion = expand(root.pattern, every_order=every_order)
    if expansion.too_many:
        count = f"{expansion.count:,}" if expansion.count else f"more than {MAX_EXPANSION}"
        st.warning(
            f"That makes {count} scenarios; the limit is {MAX_EXPANSION} at a time. "
            "Make fewer slots optional, or keep their order."
        )
        return
    alike = find_scenarios(store, label=root.label, limit=None).items
    in_bank = {info.scenario for info in alike if info.in_bank}
    new = [scenario for scenario in expansion.scenarios if scenario not in in_bank]
    rows = Markup().join(
        row_html(scenario_html(scenario), tag_html("in the bank") if scenario in in_bank else tag_html("new", "good"))
        for scenario in expansion.scenarios
    )
    show_html(Markup("<b>{}, {:,} new</b>").format(plural(len(expansion.scenarios), "scenario"), len(new)))
    show_html(div_html("raf-rows scrolls", rows))
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        preferred = st.query_params.get("domain") or next((info.domains[0] for info in alike), None)
        domain = choose_domain(store, f"builder-domain-{root.id}-{preferred}", preferred)
        add = st.button(f"Add {plural(len(new), 'scenario')}", type="primary", disabled=not new, key="builder-add")
        if st.button("Start again", type="tertiary"):
            del st.session_state[_DRAFT]
            go("scenarios", view="new")
    if add:
        confirm(add_scenarios(store, new, domain))
        del st.session_state[_DRAFT]
        go("scenarios", search=label_name(root.label))
