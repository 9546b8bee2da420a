"""The list of pages, and the ways to get from one to another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NoReturn
from urllib.parse import urlencode

import streamlit as st
from markupsafe import Markup

from raf_app.ui.markup import show_html


@dataclass(frozen=True)
class Page:
    """``name`` is the page's address and its module in ``views``. A page with no ``group`` is reached only by links."""

    name: str
    title: str
    icon: str
    group: str | None


PAGES = (
    Page("overview", "Overview", "space_dashboard", ""),
    Page("data", "Data", "table_rows", "Author"),
    Page("scenarios", "Scenarios", "account_tree", "Author"),
    Page("inbox", "Inbox", "inbox", "Author"),
    Page("train", "Train", "model_training", "Model"),
    Page("playground", "Playground", "science", "Model"),
    Page("runs", "Runs", "compare_arrows", "Model"),
    Page("map", "Map", "scatter_plot", "Debug"),
    Page("audit", "Audit", "fact_check", "Debug"),
    Page("errors", "Errors", "rule", "Debug"),
    Page("abstaining", "Abstaining", "do_not_disturb_on", "Release"),
    Page("ship", "Ship", "deployed_code", "Release"),
    Page("history", "History", "history", "Workspace"),
    Page("upkeep", "Upkeep", "database", "Workspace"),
    Page("scenario", "Scenario", "account_tree", None),
    Page("label", "Label", "sell", None),
)
_DESTINATION = "navigation-destination"


def go(page: str, /, **params: object) -> NoReturn:
    """Leave for another page, which reads ``params`` from ``st.query_params``. In a callback use ``go_later``."""
    go_later(page, **params)
    st.rerun()


def go_later(page: str, /, **params: object) -> None:
    """Open a page at the start of the next run."""
    st.session_state[_DESTINATION] = (page, _given(params))


def take_destination() -> tuple[str, dict[str, str]] | None:
    destination: tuple[str, dict[str, str]] | None = st.session_state.pop(_DESTINATION, None)
    return destination


def href(page: str, /, **params: object) -> str:
    query = urlencode(_given(params))
    return f"{page}?{query}" if query else page


def link_html(content: str, page: str, /, *, style: str = "", **params: object) -> Markup:
    """A link for any HTML on the page. It opens without a reload; ``style`` may be ``button`` or ``button primary``."""
    return Markup('<a class="raf-link {}" href="{}">{}</a>').format(style, href(page, **params), content)


def link_button(label: str, page: str, /, *, primary: bool = False, **params: object) -> None:
    """A link that looks like a button. ``label`` is plain text."""
    style = "button primary" if primary else "button"
    show_html(link_html(label, page, style=style, **params), width="content")


def _given(params: dict[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in params.items() if value is not None}
