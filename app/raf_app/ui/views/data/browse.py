"""Search, filter and page through the examples, and act on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import address_search, address_select, set_in_address
from raf_app.ui.components.clickable import Click, button_html, clickable
from raf_app.ui.components.differences import other_html
from raf_app.ui.components.examples import PAGE_SIZE, example_rows, page_start, pager, turn_to
from raf_app.ui.components.frames import label_name
from raf_app.ui.components.layout import empty_state
from raf_app.ui.components.notices import acting, confirm, tell
from raf_app.ui.components.predictions import STALE, named_run, refresh_predictions, refresh_visible
from raf_app.ui.components.scenarios import scenario_link
from raf_app.ui.components.shown import as_shown
from raf_app.ui.components.text import tag_html
from raf_app.ui.markup import bold_html, div_html
from raf_app.ui.views.data.editing import example_to_edit, show_adder, show_editor
from raf_core.data.examples import SPLITS, Example
from raf_core.wording import plural
from raf_workspace.data.domains import list_domains
from raf_workspace.data.edits import delete_examples, pin_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, StoredExample, count_examples, example_ids, find_examples
from raf_workspace.data.labels import list_labels
from raf_workspace.data.splitting import hold_out
from raf_workspace.evaluation.outcomes import Outcome, outcomes_of, parsed_wrongly
from raf_workspace.storage.store import Store

_ROW_ACTIONS = (("Edit", "edit"), ("Pin or unpin", "keep"), ("Delete", "delete"))
_MOVES = {f"Move to {split}": split for split in SPLITS}
_BULK = ("Pin", "Unpin", *_MOVES, "Delete")
# Filters that links from other pages set, and that have no widget here.
_LINKED = ("scenario", "ids")


def show_actions(store: Store) -> None:
    with st.popover("Hold out rows", icon=":material/call_split:"), st.form("hold-out", border=False, width=320):
        st.caption(
            "Move train rows aside, so that runs are scored on rows that they have not seen. "
            "Equal texts stay together, and every scenario keeps its first few rows."
        )
        eval_share = st.slider("Eval", 0, 40, 15, format="%d%%")
        test_share = st.slider("Test", 0, 40, 0, format="%d%%")
        domain = st.selectbox("Of the domain", list_domains(store), index=None, placeholder="All domains")
        if st.form_submit_button("Hold out", type="primary"):
            with acting():
                hold_rows_out(store, eval_share=eval_share / 100, test_share=test_share / 100, domain=domain)
    st.button("Add example", type="primary", icon=":material/add:", on_click=set_in_address, args=("edit", "new"))


def hold_rows_out(store: Store, **options: Any) -> None:
    if change := hold_out(store, **options):
        confirm(change)
    else:
        tell("No rows were moved: enough are held out already, or the scenarios have too few to spare.")


def show_examples(store: Store) -> None:
    adding = st.query_params.get("edit") == "new"
    with st.container():
        if adding:
            show_adder(store)
    if not count_examples(store, ExampleFilter()):
        if not adding:
            empty_state(
                "No examples yet",
                "Import what you have (Rasa, Dialogflow, LUIS, a spreadsheet and more), or write the first one.",
                ("Import files", "data?view=import"),
                ("Write an example", "data?edit=new"),
                icon="table_rows",
            )
        return
    run, (wanted, only_wrong) = named_run(store, "data", keep=(*_LINKED, "only")), _filters(store)
    key, shows_parses = f"examples-{hash((repr(wanted), only_wrong))}", only_wrong or run or wanted.pinned
    with st.container():
        if shows_parses:
            refresh_predictions(store, run, wanted.split if only_wrong else "eval")
    shown = parsed_wrongly(store, run, wanted) if only_wrong else wanted
    total = count_examples(store, shown)
    _summary(wanted, total, only_wrong)
    rows = find_examples(store, shown, offset=page_start(total, key), limit=PAGE_SIZE, newest_first=True).items
    if only_wrong and run is None:
        refresh_visible(store, rows, "data")
    # A pin is judged by the parse that users get, even if it is a train row.
    outcomes = outcomes_of(store, run, rows, as_served=not only_wrong) if shows_parses else []
    _rows(store, rows, outcomes, shown, key)
    if not total:
        empty_state("No example matches", "Loosen the search or the filters.", ("Show all", "data"), icon="search_off")
    pager(total, key)


def _filters(store: Store) -> tuple[ExampleFilter, bool]:
    """Draw the filters. The second result says to list only the examples that are parsed wrongly."""
    params, kinds = st.query_params, {"pinned": "Pinned", "unlabelled": "Unlabelled", "wrong": "Parsed wrongly"}
    labels = {
        info.label: f"{label_name(info.label)} ({'intent' if info.is_intent else 'slot'})"
        for info in list_labels(store)
    }
    with st.container(horizontal=True, gap="xsmall"):
        search = address_search("Search the utterances")
        split = address_select("Filter by split", "split", {name: name for name in SPLITS}, "Any split", 125)
        domain = address_select("Filter by domain", "domain", {d: d for d in list_domains(store)}, "Any domain", 150)
        label = address_select("Label", "label", labels, "Any intent or slot", 230)
        kind = address_select("Only", "only", kinds, "All examples", 175)
    wanted = ExampleFilter(
        search=search,
        split=split,
        domain=domain,
        label=label,
        scenario=params.get("scenario"),
        labelled=False if kind == "unlabelled" else None,
        pinned=True if kind == "pinned" else None,
        ids=tuple(params["ids"].split(",")) if params.get("ids") else None,
    )
    return wanted, kind == "wrong"


def _summary(wanted: ExampleFilter, total: int, only_wrong: bool) -> None:
    parts: list[str] = [bold_html(plural(total, "example"))]
    if wanted.ids:
        parts.append("from a selection")
    if wanted.scenario:
        parts += ["of", scenario_link(wanted.scenario)]
    if only_wrong:
        parts.append("parsed wrongly")
    if wanted.pinned:
        parts.append(tag_html("pinned", "good"))
    if any(name in st.query_params for name in _LINKED):
        parts.append(button_html("Clear", "clear", ""))
    if clickable(div_html("raf-line", Markup(" ").join(parts)), "examples-summary"):
        for name in _LINKED:
            set_in_address(name, None)
        st.rerun()


def _rows(
    store: Store, rows: Sequence[StoredExample], outcomes: Sequence[Outcome], wanted: ExampleFilter, list_key: str
) -> None:
    """The list, with the editor in the place of the row that is being corrected."""
    shown = {row.id: row for row in (*rows, *as_shown("examples", rows))}
    misread = {outcome.example.id: outcome.frame for outcome in outcomes if not outcome.exact}
    declined = {outcome.example.id for outcome in outcomes if outcome.declined and not outcome.passes}
    stale = {outcome.example.id for outcome in outcomes if outcome.stale}
    several_domains = len(list_domains(store)) > 1 and not wanted.domain

    def tags(row: Example) -> Markup:
        pinned = isinstance(row, StoredExample) and row.pinned
        marks = [tag_html("declined", "warn")] if row.id in declined else []
        marks += [tag_html("pinned", "bad" if marks or row.id in misread else "primary")] if pinned else []
        marks += [STALE] if row.id in stale else []
        return Markup().join(marks) + (tag_html(row.domain) if several_domains else "")

    def detail(row: Example) -> Markup:
        return other_html("Parsed as", row.text, row.gold, misread[row.id]) if row.id in misread else Markup()

    def draw(part: Sequence[StoredExample], key: str) -> None:
        bulk = () if edited else _BULK
        if part and (click := example_rows(part, key, actions=_ROW_ACTIONS, bulk=bulk, tags=tags, detail=detail)):
            _act(store, click, [shown[id] for id in click.values if id in shown])

    def open_next(saved: StoredExample) -> None:
        ids = example_ids(store, wanted)[::-1]
        index = next((index for index, id in enumerate(ids) if int(id) < int(saved.id)), None)
        set_in_address("edit", None if index is None else ids[index])
        if index is not None:
            turn_to(index, list_key)

    edited = example_to_edit(store)
    if edited is None:
        draw(rows, "examples")
        return
    place = next((index for index, row in enumerate(rows) if row.id == edited.id), None)
    before, after = ([], rows) if place is None else (rows[:place], rows[place + 1 :])
    draw(before, "examples-before")
    show_editor(store, edited, open_next)
    draw(after, "examples-after")


def _act(store: Store, click: Click, rows: Sequence[StoredExample]) -> None:
    with acting():
        if click.action == "Edit":
            set_in_address("edit", click.value)
        elif click.action == "Delete":
            confirm(delete_examples(store, rows))
        elif click.action in _MOVES:
            split = _MOVES[click.action]
            moved = [replace(row, split=split) for row in rows if row.split != split]
            confirm(update_examples(store, moved, summary=f"Move {plural(len(moved), 'example')} to {split}"))
        else:
            pinned = {"Pin": True, "Unpin": False}.get(click.action, not any(row.pinned for row in rows))
            confirm(pin_examples(store, click.values, pinned=pinned))
