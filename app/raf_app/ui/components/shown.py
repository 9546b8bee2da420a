"""A click means what the page showed when it was made, which may no longer be what the workspace holds.

So a page hands the workspace its rows *as shown*, with their versions, and the workspace merges or refuses. A
callback's arguments are as shown by themselves. A click that is returned to the script takes them from ``as_shown``.
"""

from __future__ import annotations

from typing import Any, TypeVar

import streamlit as st

from raf_app.ui.components.clickable import script
from raf_workspace.storage.store import Store

T = TypeVar("T")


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


def warn_before_leaving(is_unsaved: bool) -> None:
    """Have the browser ask before a reload drops what was typed. Call it last, since it takes up a line."""
    script("unsaved")(key="raf-unsaved", data=is_unsaved)
