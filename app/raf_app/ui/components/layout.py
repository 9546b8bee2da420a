"""The parts that give every page the same shape."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import streamlit as st
from markupsafe import Markup
from streamlit.delta_generator import DeltaGenerator

from raf_app.ui.components.text import for_page, md
from raf_app.ui.markup import div_html, muted_html, show_html
from raf_app.ui.navigation import link_html
from raf_core.errors import RafError


def header(title: str, subtitle: str = "") -> DeltaGenerator:
    """The page's title and purpose. Returns the place at its right for the page's main actions."""
    with st.container(horizontal=True, vertical_alignment="center", key="raf-header"):
        show_html(Markup('<header class="raf-header"><h1>{}</h1><p>{}</p></header>').format(title, subtitle))
        return st.container(horizontal=True, vertical_alignment="center", width="content", gap="xsmall")


def section(title: str, hint: str = "") -> None:
    show_html(Markup('<div class="raf-section"><h2>{}</h2><p>{}</p></div>').format(title, hint))


def heading_html(title: str, *lines: str) -> Markup:
    """The heading of a card, with a paragraph for each line."""
    return div_html("raf-section flush", Markup("<h2>{}</h2>").format(title), *map(Markup("<p>{}</p>").format, lines))


def empty_state(title: str, advice: str, *links: tuple[str, str], icon: str = "inbox") -> None:
    """Say why there is nothing here and what to do. Each link is (label, page); ``icon`` names a Material symbol."""
    buttons = Markup().join(
        link_html(label, page, style="button" if index else "button primary")
        for index, (label, page) in enumerate(links)
    )
    words = Markup("<h2>{}</h2><p>{}</p>").format(title, advice)
    show_html(div_html("raf-empty", icon_html(icon), words, div_html("raf-buttons", buttons)))


def download_button(label: str, content: Callable[[], bytes | str], name: str, *, primary: bool = False) -> None:
    """``content`` is called only on a click."""
    kind: Literal["primary", "secondary"] = "primary" if primary else "secondary"
    st.download_button(label, content, name, type=kind, icon=":material/download:", on_click="ignore")


def agrees(yes: str, no: str) -> bool:
    """The two buttons of a dialog that asks for confirmation. The second closes it."""
    with st.container(horizontal=True):
        agreed = st.button(yes, type="primary")
        if st.button(no):
            st.rerun()
    return agreed


def banner_html(icon: str, title: str, detail: str, beside: str = "", tone: str = "") -> Markup:
    """Something to know about the whole page. ``tone`` may be ``warn``."""
    words = Markup("<div><b>{}</b><p>{}</p></div>").format(title, detail)
    return Markup('<div class="raf-banner {}" role="status">{}{}{}</div>').format(tone, icon_html(icon), words, beside)


def updating_html(title: str, stage: str) -> Markup:
    """A line at the top of the window, which moves nothing on the page. While it is there, scores are dimmed."""
    return Markup('<div class="raf-updating" role="status"><b>{}</b> {}</div>').format(title, stage)


def stats(*figures: tuple[str, str, str]) -> None:
    """A row of headline figures, each (name, value, remark). A percentage is a score, which may be out of date."""
    tiles = Markup().join(
        Markup('<div class="raf-stat{}"><span>{}</span><b>{}</b><small>{}</small></div>').format(
            " score" * value.endswith("%"), name, value, remark
        )
        for name, value, remark in figures
    )
    show_html(div_html("raf-stats", tiles))


def table_html(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> Markup:
    """Cells are text or HTML. A column whose name starts with ``>`` holds numbers, and is aligned right."""
    kinds = [Markup(' class="number"') if name.startswith(">") else "" for name in columns]
    head = Markup().join(
        Markup("<th{}>{}</th>").format(kind, name.removeprefix(">")) for kind, name in zip(kinds, columns, strict=True)
    )
    lines = (
        Markup().join(Markup("<td{}>{}</td>").format(*cell) for cell in zip(kinds, row, strict=True)) for row in rows
    )
    body = Markup().join(map(Markup("<tr>{}</tr>").format, lines))
    return div_html(
        "raf-table", Markup("<table><thead><tr>{}</tr></thead><tbody>{}</tbody></table>").format(head, body)
    )


def meter_html(rate: float | None, tone: str = "") -> Markup:
    """A small bar with its percentage. ``tone`` is as for tags; ``auto`` colours it by how good the rate is."""
    if rate is None:
        return muted_html("–")
    if tone == "auto":
        tone = "good" if rate >= 0.85 else "warn" if rate >= 0.6 else "bad"
    return Markup('<span class="raf-meter {0}"><i><i style="width:{1:.1%}"></i></i>{1:.0%}</span>').format(tone, rate)


def icon_html(name: str) -> Markup:
    return Markup('<span class="raf-icon" aria-hidden="true" translate="no" data-icon="{}"></span>').format(name)


def show_error(error: object) -> None:
    st.error(md(for_page(error)), icon=":material/error:")


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show a ``RafError`` here as a message, and go on with the rest of the page."""
    try:
        yield
    except RafError as error:
        show_error(error)
