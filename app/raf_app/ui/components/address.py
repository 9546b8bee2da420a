"""Widgets whose value lives in the page's address, so that links, reloads and the Back button keep it.

Whatever one click or key writes to the address becomes one step of the browser's history: see ``links.js``.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import streamlit as st
from markupsafe import Markup

from raf_app.ui.markup import show_html
from raf_app.ui.navigation import link_html


def in_address(name: str, default: str | None = None, options: Collection[str] | None = None) -> dict[str, Any]:
    """The ``key`` and ``on_change`` that tie a widget to the query parameter ``name``.

    Give ``options`` as {value: title} where titles can change, as one with a count does. The browser knows a choice
    by its title, and would send the old title back as the value.
    """
    key, value = f"address-{name}", st.query_params.get(name, default)
    if options is not None and value not in options:
        value = default
    title = options.get(value or "") if isinstance(options, Mapping) else None
    if key not in st.session_state or (st.session_state[key], st.session_state.get(f"{key}-title")) != (value, title):
        st.session_state[key], st.session_state[f"{key}-title"] = value, title

    def write() -> None:
        chosen = st.session_state[key]
        if options is None or chosen is None or chosen in options:
            set_in_address(name, None if chosen == default else chosen)

    return {"key": key, "on_change": write}


def set_in_address(name: str, value: str | Sequence[str] | None) -> None:
    if value:
        st.query_params[name] = value
    elif name in st.query_params:
        del st.query_params[name]


def kept(*names: str) -> dict[str, str]:
    """Those of these parameters that the address has, for a link that should carry them on."""
    return {name: st.query_params[name] for name in names if name in st.query_params}


def address_choices(label: str, name: str, options: Mapping[str, str], placeholder: str) -> list[str]:
    """Any number of {value: title}, each a query parameter ``name``."""
    key, chosen = f"address-{name}", [each for each in st.query_params.get_all(name) if each in options]
    st.session_state[key] = chosen

    def keep() -> None:
        st.query_params[name] = st.session_state[key]

    st.multiselect(
        label,
        list(options),
        format_func=options.__getitem__,
        placeholder=placeholder,
        label_visibility="collapsed",
        key=key,
        on_change=keep,
    )
    return chosen


def address_select(label: str, name: str, options: Mapping[str, str], placeholder: str, width: int = 170) -> str | None:
    """A filter: a select box of {value: title} that can be cleared."""
    chosen = st.selectbox(
        label,
        list(options),
        index=None,
        format_func=options.__getitem__,
        placeholder=placeholder,
        label_visibility="collapsed",
        width=width,
        **in_address(name, options=options),
    )
    return chosen if chosen in options else None


def address_choice(label: str, name: str, options: Mapping[str, str], default: str | None, **style: Any) -> str:
    """A select box of {value: title} that always has a value."""
    tied = in_address(name, default, options)
    return str(st.selectbox(label, list(options), format_func=options.__getitem__, **style, **tied))


def address_segments(label: str, name: str, options: Mapping[str, str]) -> str:
    """One of a few {value: title}, side by side. The first is the default."""
    first = next(iter(options))
    chosen = st.segmented_control(
        label,
        list(options),
        format_func=options.__getitem__,
        required=True,
        label_visibility="collapsed",
        **in_address(name, first, options),
    )
    return str(chosen) if chosen in options else first


def address_toggle(label: str, name: str, default: bool = False) -> bool:
    key = f"address-{name}"
    value = st.query_params.get(name, str(int(default))) == "1"
    if st.session_state.get(key) != value:
        st.session_state[key] = value

    def write() -> None:
        set_in_address(name, None if st.session_state[key] == default else str(int(not default)))

    return st.toggle(label, key=key, on_change=write)


def address_search(placeholder: str) -> str:
    typed: str | None = st.text_input(
        "Search",
        placeholder=placeholder,
        icon=":material/search:",
        label_visibility="collapsed",
        **in_address("search", ""),
    )
    return typed or ""


def tab_title(title: str, count: int) -> str:
    return f"{title} ({count:,})" if count else title


def view_tabs(page: str, views: Mapping[str, str], keep: Sequence[str] = ()) -> str:
    """Tabs for a page's {view: title}. Returns the open view, which is the parameter ``view``, or the first.

    The parameters in ``keep`` stay in the address from tab to tab.
    """
    from_address = st.query_params.get("view", "")
    current = from_address if from_address in views else next(iter(views))
    tabs = Markup().join(
        link_html(title, page, style="tab open" if view == current else "tab", view=view, **kept(*keep))
        for view, title in views.items()
    )
    show_html(Markup('<nav class="raf-tabs">{}</nav>').format(tabs))
    return current
