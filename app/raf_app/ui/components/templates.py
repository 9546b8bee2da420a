"""What the pages of phrasings and of rules share: the box to type a template in, its preview, and a row of a list."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Mapping, Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.clickable import button_html, script
from raf_app.ui.components.frames import frame_html, label_html
from raf_app.ui.components.notices import doing
from raf_app.ui.components.text import placed_error
from raf_app.ui.markup import div_html, row_html, show_html
from raf_app.ui.navigation import href
from raf_core.data.examples import Example
from raf_core.errors import RafError, TemplateError
from raf_core.wording import plural

PAGE = 10


def template_box(
    key: str,
    turn: int,
    initial: str,
    placeholder: str,
    action: str,
    save: Callable[[], None],
    cancel: Callable[[], None] | None,
) -> str:
    """The box and its buttons, for a horizontal container. Each ``turn`` needs a new ``key``, and takes the focus."""
    template = st.text_input("Template", initial, placeholder=placeholder, autocomplete="off", live=True, key=key)
    st.button(action, type="primary", key=f"save-{key}", on_click=doing(save))
    if cancel:
        st.button("Cancel", on_click=cancel)
    script("enter")(key="raf-enter", data=turn)  # A form would hold back the text that the preview needs.
    return template


def show_preview(expand: Callable[[], Sequence[Example]], labels: Container[str]) -> None:
    """The expansions of what was typed and the slots that it would add, or why it cannot be saved."""
    try:
        examples = expand()
    except TemplateError as error:
        placed_error(error)
        return
    except RafError as error:
        show_html(Markup('<div role="alert" style="color:var(--raf-bad)">{}</div>').format(error))
        return
    show_html(div_html("raf-expansions", *(frame_html(e.text, e.frame, intent=False) for e in examples)))
    if new := sorted({leaf.label for one in examples for leaf in one.gold.leaves() if leaf.label not in labels}):
        advice = f"This would add {plural(len(new), 'new slot')}:"
        show_html(div_html("raf-line raf-note", advice, *map(label_html, new)))


def template_html(template: str, rules: Mapping[str, str]) -> Markup:
    """A template in which each rule is a link, with its own template as the tooltip."""
    link = Markup('<a class="raf-link" href="{}" title="{}">{}</a>')
    pieces = (
        link.format(href("scenarios", view="rules", search=piece), rules[piece[1:-1]], piece)
        if at % 2 and piece[1:-1] in rules
        else piece
        for at, piece in enumerate(re.split(r"((?<!\\)<[^<>=\\]+>)", template))
    )
    return Markup('<bdi class="raf-typed">{}</bdi>').format(Markup().join(pieces))


def template_row_html(id: str, heading: Markup, examples: Sequence[Example]) -> Markup:
    """A row for ``clickable``, whose actions are ``edit`` and ``remove``."""
    shown = (frame_html(one.text, one.frame, intent=False) for one in examples)
    buttons = button_html("Edit", "edit", id, icon="edit") + button_html("Remove", "remove", id, icon="delete")
    return row_html(heading + div_html("detail", *shown), Markup("<span>{}</span>").format(buttons))
