"""What surrounds every page: the theme, the navigation, and the handling of errors."""

from __future__ import annotations

import os
from collections import defaultdict
from functools import cache, partial
from importlib import import_module
from pathlib import Path

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.clickable import follow_links, script
from raf_app.ui.components.layout import showing_errors
from raf_app.ui.components.notices import place_popover_closer, show_notice
from raf_app.ui.markup import show_html
from raf_app.ui.navigation import PAGES, take_destination
from raf_app.ui.theme import use_colours
from raf_workspace.data.locales import stated_locale
from raf_workspace.maps.colours import colours_of
from raf_workspace.runs.records import active_run
from raf_workspace.storage.store import Store

_HERE = Path(__file__).parent


def run() -> None:
    st.set_page_config(page_icon=_asset("icon.svg"), layout="wide", initial_sidebar_state=230)
    pages, groups = {}, defaultdict(list)
    for page in PAGES:
        pages[page.name] = st.Page(
            partial(_show, page.name),
            title=page.title,
            icon=f":material/{page.icon}:",
            url_path=page.name,
            default=page is PAGES[0],
            visibility="hidden" if page.group is None else "visible",
        )
        groups[page.group or ""].append(pages[page.name])
    current = st.navigation(groups, expanded=True)
    if (destination := take_destination()) and destination[0] in pages:
        st.switch_page(pages[destination[0]], query_params=destination[1])
    st.set_page_config(page_title=f"{current.title} · RAF Workbench")
    st.logo(_asset("logo.svg"), icon_image=_asset("icon.svg"), size="large")
    st.html(f"<style>{_asset('style.css')}{_asset('debugging.css')}</style>")
    current.run()


def _show(name: str) -> None:
    with st.container(key="raf-overlay"):
        follow_links()
        script("stray_input")(key="raf-stray-input")
        script("linked_rows")(key="raf-linked-rows")
        place_popover_closer()
        notice = st.container()
    with showing_errors():
        store = _open(Path(os.environ.get("RAF_WORKSPACE") or "raf-workspace").resolve())
        use_colours(colours_of(store).place)
        _sidebar(store)
        with notice:
            show_notice(store, name)
        # Views load on first use, so that a page pays only for the libraries that it needs.
        import_module(f"raf_app.ui.views.{name}").show(store)


@st.cache_resource(show_spinner=False, max_entries=4)
def _open(folder: Path) -> Store:
    """The workspace, shared by all tabs. Anything cached from it needs ``store.folder`` in its key."""
    return Store.open(folder, source="page")


def _sidebar(store: Store) -> None:
    run = active_run(store)
    place = Markup(
        '<dl class="raf-place"><dt>Workspace</dt><dd title="{0}">{1}</dd><dt>Weights</dt><dd title="{2}">{2}</dd></dl>'
    )
    name = store.folder.name + (f" · {locale}" if (locale := stated_locale(store)) else "")
    show_html(place.format(store.folder, name, run.title if run else "None yet"), st.sidebar)


@cache
def _asset(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")
