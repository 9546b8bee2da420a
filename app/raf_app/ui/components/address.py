"""Widgets whose value lives in the page's address, so that links, reloads and the Back button keep it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import streamlit as st

from raf_app.ui.components.text import h
from raf_app.ui.navigation import link_html


def in_address(name: str, default: str | None = None, options: Collection[str] | None = None) -> dict[str, Any]:
    """The ``key`` and ``on_change`` that tie a widget to the query parameter ``name``."""
    key, value = f"address-{name}", st.query_params.get(name, default)
    if options is not None and value not in options:
        value = default
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value

    def write() -> None:
        set_in_address(name, None if st.session_state[key] == default else st.session_state[key])

    return {"key": key, "on_change": write}


def set_in_address(name: str, value: str | None) -> None:
    if value:
        st.query_params[name] = value
    else:
        st.query_params.pop(name, None)


def address_select(label: str, name: str, options: Mapping[str, str], placeholder: str, width: int = 170) -> str | None:
    """A filter: a select box of {value: title} that can be cleared."""
    return st.selectbox(
        label,
        list(options),
        index=None,
        format_func=options.__getitem__,
        placeholder=placeholder,
        label_visibility="collapsed",
        width=width,
        **in_address(name, options=options),
    )


def address_search(placeholder: str) -> str:
    typed: str | None = st.text_input(
        "Search",
        placeholder=placeholder,
        icon=":material/search:",
        label_visibility="collapsed",
        **in_address("search", ""),
    )
    return typed or ""


def view_tabs(page: str, views: Mapping[str, str]) -> str:
    """Tabs for a page's {view: title}. Returns the open view, which is the parameter ``view``, or the first."""
    from_address = st.query_params.get("view", "")
    current = from_address if from_address in views else next(iter(views))
    tabs = "".join(
        link_html(h(title), page, style="tab open" if view == current else "tab", view=view)
        for view, title in views.items()
    )
    st.html(f'<nav class="raf-tabs">{tabs}</nav>')
    return current
