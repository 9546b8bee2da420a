"""The workspace that this server shows."""

import os
from pathlib import Path

import streamlit as st

from raf_workspace.storage.store import Store


def current_store() -> Store:
    """The open workspace, shared by all tabs. Anything cached from it needs ``store.folder`` in its key."""
    return _open(Path(os.environ.get("RAF_WORKSPACE") or "raf-workspace").resolve())


@st.cache_resource(show_spinner=False, max_entries=4)
def _open(folder: Path) -> Store:
    return Store.open(folder, source="page")
