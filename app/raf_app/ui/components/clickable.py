"""HTML with working buttons and links. One of these draws a long list far faster than a widget per row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.layout import icon_html
from raf_app.ui.markup import for_browser
from raf_app.ui.navigation import go_later


@dataclass(frozen=True)
class Click:
    """``values`` holds the button's own value, or those of the ticked boxes for a button that has none."""

    action: str
    values: tuple[str, ...]

    @property
    def value(self) -> str:
        return self.values[0]


def clickable(html: Markup, key: str, on_click: Callable[[Click], None] = lambda _: None) -> Click | None:
    """Draw HTML, which is **not** sanitised, and return a click on a ``button_html`` in the one run that follows it.

    ``on_click`` gets the click before that run.
    """

    def read(click: Any) -> Click | None:
        return Click(click["action"], tuple(click["values"])) if click else None

    def answer() -> None:
        if click := read(st.session_state[key].click):
            on_click(click)

    return read(script("clickable")(key=key, data={"html": for_browser(html)}, on_click_change=answer).click)


def button_html(
    label: str, action: str, value: str | None = None, *, icon: str | None = None, disabled: bool = False
) -> Markup:
    """A small button for ``clickable``. With an ``icon``, the label becomes its tooltip."""
    data = Markup("disabled") if disabled else Markup('data-action="{}"').format(action)
    data += "" if value is None else Markup(' data-value="{}"').format(value)
    if icon:
        named = Markup('title="{0}" aria-label="{0}"').format(label)
        return Markup('<button type="button" class="raf-action icon" {} {}>{}</button>').format(
            data, named, icon_html(icon)
        )
    return Markup('<button type="button" class="raf-action" {}>{}</button>').format(data, label)


def follow_links() -> None:
    """Make every ``link_html`` on the page work. The shell calls this."""

    def follow() -> None:
        if address := st.session_state["raf-links"].follow:
            page, _, query = address.partition("?")
            go_later(page, **dict(parse_qsl(query)))

    script("links")(key="raf-links", on_follow_change=follow)


def clicked_point() -> str | None:
    """The ``customdata`` of a point on the map, in the one run that follows a click on it."""
    point: str | None = script("points")(key="raf-points", on_point_change=lambda: None).point
    return point


def script(name: str) -> Any:
    """The component that runs ``static/NAME.js``."""
    # Registering on use, not on import, also serves a process that starts a second Streamlit runtime.
    return st.components.v2.component(f"raf_{name}", js=_source(name), isolate_styles=False)


@cache
def _source(name: str) -> str:
    return (Path(__file__).with_name("static") / f"{name}.js").read_text(encoding="utf-8")
