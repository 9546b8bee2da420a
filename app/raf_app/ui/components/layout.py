"""The parts that give every page the same shape. Arguments are plain text unless named ``…_html``."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from raf_app.ui.components.text import for_page, h, md
from raf_app.ui.navigation import link_html
from raf_core.errors import RafError


def header(title: str, subtitle: str = "") -> DeltaGenerator:
    """The page's title and purpose. Returns the place at its right for the page's main actions."""
    with st.container(horizontal=True, vertical_alignment="center", key="raf-header"):
        st.html(f'<header class="raf-header"><h1>{h(title)}</h1><p>{h(subtitle)}</p></header>')
        return st.container(horizontal=True, vertical_alignment="center", width="content", gap="xsmall")


def section(title: str, hint: str = "") -> None:
    st.html(f'<div class="raf-section"><h2>{h(title)}</h2><p>{h(hint)}</p></div>')


def empty_state(title: str, advice: str, *links: tuple[str, str], icon: str = "inbox") -> None:
    """Say why there is nothing here and what to do. Each link is (label, page); ``icon`` names a Material symbol."""
    buttons = "".join(
        link_html(h(label), page, style="button" if index else "button primary")
        for index, (label, page) in enumerate(links)
    )
    st.html(
        f'<div class="raf-empty">{icon_html(icon)}<h2>{h(title)}</h2><p>{h(advice)}</p>'
        f'<div class="raf-buttons">{buttons}</div></div>'
    )


def stats(figures: Sequence[tuple[str, str, str]]) -> None:
    """A row of headline figures, each (name, value, remark)."""
    tiles = "".join(
        f'<div class="raf-stat"><span>{h(name)}</span><b>{h(value)}</b><small>{h(remark)}</small></div>'
        for name, value, remark in figures
    )
    st.html(f'<div class="raf-stats">{tiles}</div>')


def table_html(columns: Sequence[str], rows_html: Sequence[Sequence[str]]) -> str:
    """A table of HTML cells. A column whose name starts with ``>`` holds numbers, and is aligned right."""
    kinds = [' class="number"' if name.startswith(">") else "" for name in columns]
    head = "".join(f"<th{kind}>{h(name.removeprefix('>'))}</th>" for kind, name in zip(kinds, columns, strict=True))
    body = "".join(
        "<tr>" + "".join(f"<td{kind}>{cell}</td>" for kind, cell in zip(kinds, row, strict=True)) + "</tr>"
        for row in rows_html
    )
    return f'<div class="raf-table"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def meter_html(rate: float | None, tone: str = "") -> str:
    """A small bar with its percentage. ``tone`` is as for tags; ``auto`` colours it by how good the rate is."""
    if rate is None:
        return '<span class="raf-muted">–</span>'
    if tone == "auto":
        tone = "good" if rate >= 0.85 else "warn" if rate >= 0.6 else "bad"
    return f'<span class="raf-meter {tone}"><i><i style="width:{rate:.1%}"></i></i>{rate:.0%}</span>'


def icon_html(name: str) -> str:
    return f'<span class="raf-icon" aria-hidden="true" translate="no" data-icon="{name}"></span>'


def show_error(error: object) -> None:
    st.error(md(for_page(error)), icon=":material/error:")


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show a ``RafError`` here as a message, and go on with the rest of the page."""
    try:
        yield
    except RafError as error:
        show_error(error)
