"""A click means what the page showed when it was made, which may no longer be what the workspace holds.

So a page hands the workspace its rows *as shown*, with their versions, and the workspace merges or refuses. A
callback's arguments are as shown by themselves. A click that is returned to the script takes them from ``as_shown``.
"""

from __future__ import annotations

from typing import Any, TypeVar

import streamlit as st

from raf_workspace.storage.store import Store

T = TypeVar("T")

# By the second click of a double click, another row's button may stand under the pointer.
_SINGLE_CLICKS = """export default function () {
  const repeats = ".nudge, .modebar, [data-testid=stPagination], [data-testid=stNumberInput]";
  const drop = (event) => {
    const within = (selector) => event.composedPath().some((node) => node.matches?.(selector));
    if (event.detail < 2 || !within("button, a") || within(repeats)) return;
    event.preventDefault();
    event.stopPropagation();
  };
  window.addEventListener("click", drop, true);
  return () => window.removeEventListener("click", drop, true);
}"""

_WARN = """export default function ({ data }) {
  window.onbeforeunload = data ? (event) => event.preventDefault() : null;
  return () => (window.onbeforeunload = null);
}"""


@st.cache_resource(scope="session", show_spinner=False)
def tab_memory() -> dict[str, Any]:
    """What this tab must not forget once an edit is made.

    Once another click has come, Streamlit abandons a run at its next use of ``st.session_state``, but not of this.
    """
    return {}


def as_shown(key: str, value: T) -> T:
    """Note what is being drawn under ``key``, and return what was drawn there before."""
    shown: T = tab_memory().get(f"shown-{key}", value)
    tab_memory()[f"shown-{key}"] = value
    return shown


def as_last_seen(store: Store, key: str) -> Store:
    """The workspace for a click on what was drawn under ``key`` before: see ``Store.as_seen``."""
    return store.as_seen(as_shown(f"{key}-revision", store.revision()))


def ignore_double_clicks() -> None:
    """Make a double click on any button of the page count once."""
    st.components.v2.component("raf_single_clicks", js=_SINGLE_CLICKS, isolate_styles=False)(key="raf-single-clicks")


def warn_before_leaving(is_unsaved: bool) -> None:
    """Have the browser ask before a reload drops what was typed. Call it last, since it takes up a line."""
    st.components.v2.component("raf_unsaved", js=_WARN, isolate_styles=False)(key="raf-unsaved", data=is_unsaved)
