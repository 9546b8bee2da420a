"""History: every change with its before and after, and a way to take it back."""

from __future__ import annotations

from functools import partial

import streamlit as st

from raf_app.ui.components.address import address_select
from raf_app.ui.components.changes import SOURCES, changes_html, edit_html
from raf_app.ui.components.clickable import clickable
from raf_app.ui.components.examples import PAGE_SIZE, page_start, pager
from raf_app.ui.components.layout import empty_state, header, section
from raf_app.ui.components.notices import acting, confirm
from raf_app.ui.components.text import note
from raf_app.ui.markup import div_html, row_html, show_html
from raf_app.ui.navigation import link_button, link_html
from raf_workspace.runs.records import active_run
from raf_workspace.storage.history import Change, change_edits, get_change, list_authors, list_changes, undo
from raf_workspace.storage.rows import number
from raf_workspace.storage.store import Store


def show(store: Store) -> None:
    actions = header(
        "History", "Every edit of examples, scenarios, labels, values, phrasings and rules can be undone here."
    )
    if chosen := st.query_params.get("change"):
        with actions:
            link_button("All changes", "history")
        _one(store, get_change(store, chosen))
    elif store.revision():
        _all(store)
    else:
        advice = "Whatever you import, add or edit is listed here, from a page or from a command."
        empty_state("Nothing has changed yet", advice, ("Build a scenario", "scenarios?view=new"), icon="history")


def _all(store: Store) -> None:
    after, run = max(number(st.query_params.get("after")), 0), active_run(store)
    periods = {str(after): f"After change {after}"} if after else {}
    periods |= {str(run.revision): "Since the active run"} if run else {}
    with st.container(horizontal=True, gap="xsmall"):
        if periods:
            address_select("Period", "after", periods, "Any time", width=210)
        source = address_select("Made by", "source", SOURCES, "From anywhere")
        authors = {name: name for name in list_authors(store)}
        author = address_select("Author", "author", authors, "By anyone") if len(authors) > 1 else None
        test_rows = bool(address_select("Rows", "rows", {"test": "Touching test rows"}, "Any rows", width=200))
    changes = partial(list_changes, store, after=after, source=source, author=author, test_rows=test_rows)
    if not (total := changes(limit=0).total):
        note("No change matches these filters.")
        return
    key = f"history-{after}-{source}-{author}-{test_rows}"
    _undoable(store, changes(offset=page_start(total, key), limit=PAGE_SIZE).items, details=True)
    pager(total, key)


def _one(store: Store, change: Change) -> None:
    _undoable(store, [change], details=False)
    total, key = change.added + change.changed + change.removed, f"change-{change.id}"
    section("Before and after")
    edits = change_edits(store, change.id, offset=page_start(total, key), limit=PAGE_SIZE).items
    show_html(div_html("raf-rows", *(row_html(edit_html(edit)) for edit in edits)))
    pager(total, key)
    if change.undone_by:
        show_html(link_html(f"See change {change.undone_by}, which undid this", "history", change=change.undone_by))


def _undoable(store: Store, changes: list[Change], *, details: bool) -> None:
    if click := clickable(changes_html(store, changes, undo=True, details=details), "changes"):
        with acting():
            confirm(undo(store, click.value))
