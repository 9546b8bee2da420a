"""Work down the inbox: one utterance in the editor, and the rest in a list for bulk decisions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import streamlit as st

from raf_app.ui.components.choices import known_labels
from raf_app.ui.components.editor import Action, edit_example, is_open
from raf_app.ui.components.examples import PAGE_SIZE, example_rows, page_start, pager
from raf_app.ui.components.layout import meter_html, showing_errors
from raf_app.ui.components.notices import confirm, tell
from raf_app.ui.components.text import note, tag_html
from raf_app.ui.navigation import go, link_html
from raf_app.ui.views.inbox.selection import Selection, choose, narrow
from raf_core.errors import RafError
from raf_core.wording import plural
from raf_workspace.data.edits import add_examples
from raf_workspace.data.examples import StoredExample, get_examples
from raf_workspace.inbox.actions import accept, discard
from raf_workspace.inbox.queue import Inbox
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.store import Store

_OPEN, _SKIPPED = "inbox-open", "inbox-skipped"
_ROW_ACTIONS = [
    ("Accept", "check"),
    ("Correct", "edit"),
    ("Find more like this", "manage_search"),
    ("Discard", "delete"),
]


def show_review(store: Store, inbox: Inbox, *, parsing: bool) -> None:
    with st.container():
        ids, intent = narrow(store, inbox)
        if inbox.run is None:
            note("Annotate a few dozen and train. The parser then drafts the rest, and puts the most useful on top.")
    editor = st.container()
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        selection = choose(inbox, ids, intent)
        _all_at_once(store, selection)
    with editor:
        if example := _current(store, selection, parsing):
            _editor(store, selection, example)
    if selection.ids:
        _list(store, selection)
    else:
        note("No waiting utterance has these words.")


def _current(store: Store, selection: Selection, parsing: bool) -> StoredExample | None:
    """The utterance for the editor. One that is open stays, whatever happens to the order or to it."""
    key, opened, chosen = st.session_state.get(_OPEN, (None, None, False))
    if key == selection.key and (chosen or is_open(f"inbox-{opened.id}")):
        st.session_state[_OPEN] = (key, opened, False)
        return next(iter(get_examples(store, [opened.id])), opened)
    skipped = st.session_state.get(_SKIPPED, [])
    ready = [id for id in selection.ids if id in selection.inbox.drafts] if parsing else selection.ids
    following = next((id for id in ready if id not in skipped), None) or next(
        (id for id in skipped if id in ready), None
    )
    for example in get_examples(store, [following] if following else []):
        st.session_state[_OPEN] = (selection.key, example, False)
        return example
    return None


def _editor(store: Store, selection: Selection, example: StoredExample) -> None:
    def skip() -> None:
        st.session_state[_SKIPPED] = [
            *(id for id in st.session_state.get(_SKIPPED, []) if id != example.id),
            example.id,
        ]
        st.session_state.pop(_OPEN, None)

    with st.container(border=True, key="raf-editing"):
        more = link_html("Find more like this", "inbox", like=example.id)
        said = tag_html(f"said {example.count:,} times") if example.count > 1 else ""
        title = "Is this right?" if selection.frame(example.id) else "Annotate this"
        st.html(f'<div class="raf-line"><b>{title}</b>{_tags(selection, example.id)}{said}{more}</div>')
        edited = edit_example(
            f"inbox-{example.id}",
            example.text,
            example.frame or selection.frame(example.id),
            labels=known_labels(store),
            version=example.version,
            save_label="Accept",
            actions=[
                Action("Skip", skip, "s"),
                Action("Discard", lambda: _decide(lambda: discard(store, [example]), [example]), "x"),
            ],
            focus=not st.query_params.get("search"),
        )
        if edited:
            with showing_errors():
                annotated = replace(example, text=edited.text, frame=edited.frame, version=edited.version or 0)
                # If another tab discarded it meanwhile, the work done on it here is still wanted.
                gone = not get_examples(store, [example.id])
                confirm(add_examples(store, [annotated]) if gone else accept(store, [annotated]))
                st.session_state.pop(_OPEN, None)
                st.rerun()


def _list(store: Store, selection: Selection) -> None:
    key = f"inbox-list-{selection.key}"
    first = page_start(len(selection.ids), key)
    shown = [replace(row, frame=selection.frame(row.id)) for row in _waiting(store, selection.ids[first:][:PAGE_SIZE])]
    drafted = any(row.frame for row in shown)
    click = example_rows(
        shown,
        "inbox-rows",
        actions=_ROW_ACTIONS if drafted else [("Annotate", "edit"), *_ROW_ACTIONS[2:]],
        bulk=["Accept", "Discard"] if drafted else ["Discard"],
        tags=lambda row: _tags(selection, str(row.id)),
    )
    pager(len(selection.ids), key)
    if click is None:
        return
    if click.action == "Find more like this":
        go("inbox", like=click.value)
    elif click.action in ("Correct", "Annotate"):
        for example in get_examples(store, click.values):
            st.session_state[_OPEN] = (selection.key, example, True)
    else:
        _settle(store, selection, click.values, accepting=click.action == "Accept")
    st.rerun()


def _all_at_once(store: Store, selection: Selection) -> None:
    drafts = selection.inbox.drafts
    with st.popover("All at once", disabled=not selection.ids):
        sure: list[str] = selection.ids if selection.intent else []
        if drafts and not selection.intent:
            least = st.slider("Confidence of at least", 50, 99, 90, format="%d%%") / 100
            sure = [id for id in selection.ids if id in drafts and drafts[id].confidence >= least]
            st.caption("Unchecked drafts keep the parser's mistakes, and the surest teach it least.")
        if drafts:
            label = f"Accept {plural(len(sure), 'draft')}"
            st.button(label, disabled=not sure, on_click=_settle, args=(store, selection, sure, True), width="stretch")
        label = f"Discard all {len(selection.ids):,}"
        st.button(label, on_click=_settle, args=(store, selection, selection.ids, False), width="stretch")


def _settle(store: Store, selection: Selection, ids: Sequence[str], accepting: bool) -> None:
    rows = _waiting(store, ids)
    if not accepting:
        _decide(lambda: discard(store, rows), rows)
    elif framed := [replace(row, frame=frame) for row in rows if (frame := selection.frame(row.id))]:
        _decide(lambda: accept(store, framed), framed)
    else:
        tell("There is no draft to accept yet. Wait for the parser, or annotate it yourself.")


def _decide(decision: Callable[[], Change | None], rows: Sequence[StoredExample]) -> None:
    try:
        confirm(decision())
    except RafError as error:
        tell(str(error))
    if _OPEN in st.session_state and st.session_state[_OPEN][1].id in {row.id for row in rows}:
        del st.session_state[_OPEN]


def _waiting(store: Store, ids: Sequence[str]) -> list[StoredExample]:
    return [example for example in get_examples(store, ids) if example.frame is None]


def _tags(selection: Selection, id: str) -> str:
    draft = selection.inbox.drafts.get(id)
    if draft is None or selection.intent:
        return ""
    tag = tag_html("new scenario", "primary") if draft.is_new else ""
    tag = tag_html("unfamiliar", "warn") if draft.is_unfamiliar else tag
    meter = meter_html(draft.confidence, "auto")
    return f'{tag}<span title="The chance that this draft is exactly right">{meter}</span>'
