"""The rules: parts that phrasings share, and the skip words."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import address_search
from raf_app.ui.components.clickable import Click, clickable
from raf_app.ui.components.examples import paged
from raf_app.ui.components.layout import section
from raf_app.ui.components.notices import confirm, refusals
from raf_app.ui.components.shown import warn_before_leaving
from raf_app.ui.components.templates import PAGE, show_preview, template_box, template_html, template_row_html
from raf_app.ui.components.text import note, tag_html
from raf_app.ui.markup import bold_html, div_html, typed_html
from raf_core.data.rules import SKIP_WORDS, check_rule_name
from raf_core.wording import plural
from raf_workspace.data.labels import list_labels
from raf_workspace.data.previews import preview_stored, preview_typed, stored_rules
from raf_workspace.data.rules import Rule, list_rules, remove_rules, set_rule
from raf_workspace.errors import StaleEdit
from raf_workspace.storage.rows import fold
from raf_workspace.storage.store import Store

_STATE = "rule-draft"


class _Draft(NamedTuple):
    """The rule that the editor started with, if any. ``told`` is the rule and template that a refusal spoke of."""

    turn: int = 0
    name: str = ""
    template: str = ""
    told: tuple[str, str] = ("", "")


def show_rules(store: Store) -> None:
    draft: _Draft = st.session_state.get(_STATE, _Draft())
    section("Rules", "A rule is a part that phrasings share. They use it as <name>, and follow when it changes.")
    editor, rules = st.container(border=True, key="raf-editing" if draft.name else "new-rule"), stored_rules(store)
    # The list comes first, since its Edit fills the boxes.
    if click := _listing(store, rules):
        if click.action == "remove":
            with refusals():
                confirm(remove_rules(store, click.values))
        else:
            st.session_state[_STATE] = _Draft(draft.turn + 1, click.value, rules.get(click.value, ""))
        st.rerun()
    with editor:
        _editor(store, draft)


def _editor(store: Store, draft: _Draft) -> None:
    seen, box = store.as_seen(store.revision()), f"rule-{draft.turn}"

    def start() -> None:
        st.session_state[_STATE] = _Draft(draft.turn + 1)

    def save() -> None:
        name = check_rule_name(draft.name or st.session_state[f"name-{box}"])
        try:
            was = draft.told[1] if draft.told[0] == name else draft.template
            confirm(set_rule(seen, name, st.session_state[box], was=was))
        except StaleEdit:
            st.session_state[_STATE] = draft._replace(told=(name, stored_rules(store).get(name, "")))
            raise
        start()

    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        name = st.text_input(
            "Name",
            draft.name,
            placeholder="in_room",
            autocomplete="off",
            disabled=bool(draft.name),
            width=190,
            live=True,
            key=f"name-{box}",
        )
        action, cancel = ("Save the rule", start) if draft.name else ("Add the rule", None)
        template = template_box(box, draft.turn, draft.template, "(in|at) [the] {room}", action, save, cancel)
    if template.strip():
        labels = {info.label for info in list_labels(store)}
        show_preview(lambda: preview_typed(store, template, 5, rule=name.strip()), labels)
    else:
        note(
            f"The rule named {SKIP_WORDS} is special. Its wordings, such as please|(can|could) you, may stand anywhere "
            "in a request, and the request still matches its phrasing."
        )
    warn_before_leaving(bool(template.strip()))


def _listing(store: Store, templates: Mapping[str, str]) -> Click | None:
    if not (rules := list_rules(store)):
        note("There are no rules yet.")
        return None
    search = fold(address_search("Search names and templates"))
    found = [rule for rule in rules if search in fold(f"<{rule.name}> {rule.template}")]
    found.sort(key=lambda rule: (search not in fold(f"<{rule.name}>"), rule.name != SKIP_WORDS))
    if not found:
        note("No rule has these words.")
    with paged(found, f"rules-{search}", PAGE) as page:
        rows = [_row(store, rule, templates) for rule in page]
        return clickable(div_html("raf-rows", *rows), "rules") if rows else None


def _row(store: Store, rule: Rule, templates: Mapping[str, str]) -> Markup:
    uses = f"used by {plural(rule.uses, 'template')}" if rule.uses else "unused"
    tag = tag_html("may stand anywhere in a request", "primary") if rule.name == SKIP_WORDS else tag_html(uses)
    heading = (
        bold_html(typed_html(f"<{rule.name}>")) + " " + tag + div_html("", template_html(rule.template, templates))
    )
    return template_row_html(rule.name, heading, preview_stored(store, rule.template, 2))
