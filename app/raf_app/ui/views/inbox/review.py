"""Work down the inbox: one utterance in the editor, and the rest in a list for bulk decisions."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.editor import Action, edit_example, is_open, unsaved_work
from raf_app.ui.components.examples import PAGE_SIZE, example_rows, page_start, pager, written_html
from raf_app.ui.components.frames import frame_html
from raf_app.ui.components.layout import meter_html
from raf_app.ui.components.notices import acting, confirm, doing
from raf_app.ui.components.shown import as_last_seen, as_shown
from raf_app.ui.components.text import note, tag_html
from raf_app.ui.markup import bold_html, div_html, muted_html, show_html, typed_html
from raf_app.ui.navigation import go, link_html
from raf_app.ui.views.inbox.selection import Selection, choose, narrow
from raf_core.data.examples import Example
from raf_core.data.frames import same_frame
from raf_core.data.proposals import proposed
from raf_core.errors import RafError
from raf_core.inbox.groups import is_unfamiliar
from raf_core.wording import plural
from raf_workspace.data.drafts import Edited, add_again, save_edited
from raf_workspace.data.examples import StoredExample, get_examples
from raf_workspace.inbox.actions import accept, discard
from raf_workspace.inbox.drafts import draft_now, read_drafts
from raf_workspace.inbox.queue import Inbox, keep_parsed
from raf_workspace.storage.store import Store

_OPEN, _SKIPPED = "inbox-open", "inbox-skipped"
_ROW_ACTIONS = [
    ("Accept", "check"),
    ("Correct", "edit"),
    ("Find more like this", "manage_search"),
    ("Discard", "delete"),
]


def show_review(store: Store, inbox: Inbox) -> None:
    with st.container():
        ids, intent = narrow(store, inbox)
    editor, filters = st.container(), st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
    with filters:
        selection = choose(inbox, ids, intent)
    key = f"inbox-list-{selection.key}"
    rows = _waiting(store, selection.ids[page_start(len(selection.ids), key) :][:PAGE_SIZE])
    opened = _current(store, selection)
    selection.drafts.update(draft_now(store, [*rows, *filter(None, [opened])]))
    with editor:
        if opened:
            _editor(store, selection, opened)
    with filters:
        _all_at_once(store, selection)
    if rows:
        _list(store, selection, rows)
        pager(len(selection.ids), key)
    else:
        note("No waiting utterance has these words.")


def _current(store: Store, selection: Selection) -> StoredExample | None:
    """The utterance for the editor. One that is open stays, whatever happens to the order or to it."""
    key, opened, chosen = st.session_state.get(_OPEN, (None, None, False))
    if key == selection.key and (chosen or is_open(store, f"inbox-{opened.id}")):
        st.session_state[_OPEN] = (key, opened, False)
        return next(iter(get_examples(store, [opened.id])), opened)
    skipped, ids = st.session_state.get(_SKIPPED, []), selection.ids
    following = next((id for id in ids if id not in skipped), None) or next((id for id in skipped if id in ids), None)
    for example in get_examples(store, [following] if following else []):
        st.session_state[_OPEN] = (selection.key, example, False)
        return example
    return None


def _editor(store: Store, selection: Selection, example: StoredExample) -> None:
    is_gone = not get_examples(store, [example.id])
    start = Edited(example.text, example.frame) if example.frame else selection.start(example)

    def skip() -> None:
        others = [id for id in st.session_state.get(_SKIPPED, []) if id != example.id]
        st.session_state[_SKIPPED] = [*others, example.id]
        _close([example])

    def save(edited: Edited) -> None:
        if is_gone:
            confirm(add_again(store, example, edited))
        else:
            confirm(accept(store, [(example, edited)]) if edited.frame else save_edited(store, example, edited))
        if edited.frame or is_gone:
            _close([example])

    with st.container(border=True, key="raf-editing"):
        more = link_html("Find more like this", "inbox", like=example.id)
        said = tag_html(f"said {example.count:,} times") if example.count > 1 else ""
        title = "This was discarded elsewhere" if is_gone else "Is this right?" if start.frame else "Annotate this"
        marks = written_html(example), _tags(selection, example), said
        show_html(div_html("raf-line", bold_html(title), *marks, more) + _other_view(selection, example))
        edit_example(
            store,
            f"inbox-{example.id}",
            start,
            save,
            version=example.version,
            unlabelled=example.frame is None,
            save_label="Add it again" if is_gone else "Accept",
            actions=[
                Action("Skip", skip, "s", keeps_draft=True),
                Action("Discard", lambda: _discard(store, [example]), "x"),
            ],
            focus=not st.query_params.get("search"),
            shares=True,
        )


def _list(store: Store, selection: Selection, rows: Sequence[StoredExample]) -> None:
    drafts, seen = {row.id: (row, selection.start(row)) for row in rows}, as_last_seen(store, "inbox")
    shown = drafts | as_shown("inbox", drafts)
    worked = {}
    for row, start in drafts.values():
        try:
            worked[row.id] = _with_corrections(store, row, start)
        except RafError:  # Accepting it will say what is wrong.
            worked[row.id] = start
    drafted = any(edited.frame for edited in worked.values())
    mine = {id for id, (_, start) in drafts.items() if worked[id] is not start}
    click = example_rows(
        [replace(row, text=worked[row.id].text, frame=worked[row.id].frame) for row in rows],
        "inbox-rows",
        actions=_ROW_ACTIONS if drafted else [("Annotate", "edit"), *_ROW_ACTIONS[2:]],
        bulk=["Accept", "Discard"] if drafted else ["Discard"],
        tags=lambda row: (
            tag_html("your correction", "primary") if row.id in mine else _tags(selection, drafts[str(row.id)][0])
        ),
    )
    if click is None:
        return
    chosen = [shown[id] for id in click.values if id in shown]
    with acting():
        if click.action == "Find more like this":
            go("inbox", like=click.value)
        elif click.action == "Accept":
            _accept(seen, chosen)
        elif click.action == "Discard":
            _discard(store, [row for row, _ in chosen])
        elif chosen:
            st.session_state[_OPEN] = (selection.key, chosen[0][0], True)


def _all_at_once(store: Store, selection: Selection) -> None:
    seen, ids = store.as_seen(store.revision()), selection.ids
    confidences = selection.inbox.confidences | {id: draft.confidence for id, draft in selection.drafts.items()}
    has_drafts, least = not confidences.keys().isdisjoint(ids), 0.0

    def accept_all(ids: Sequence[str], least: float) -> None:
        rows = _waiting(store, ids)
        # The page's own drafts count as they were shown. Another may have become less confident since.
        drafts = read_drafts(store, rows) | selection.drafts
        sure = replace(selection, drafts={id: draft for id, draft in drafts.items() if draft.confidence >= least})
        _accept(seen, [(row, sure.start(row)) for row in rows if _agrees(sure, row) is not False])

    if agreed := [id for id in ids if selection.inbox.agreed.get(id) and not selection.intent]:
        hint = "The teacher and the parser gave each of these the same frame."
        st.button(f"Accept {len(agreed):,} agreed", help=hint, on_click=doing(accept_all, agreed, 0.0))
    with st.popover("All at once", disabled=not ids):
        sure = ids if selection.intent else None
        if sure is None and not (selection.inbox.is_current or selection.drafts.keys() >= set(ids)) and has_drafts:
            st.caption("The parser has learned since it drafted the rows that are not on this page.")
            st.button("Draft them again", on_click=doing(lambda: keep_parsed(store, selection.inbox, again=True)))
        elif sure is None and has_drafts:
            least = st.slider("Confidence of at least", 50, 99, 90, format="%d%%") / 100
            sure = [id for id in ids if confidences.get(id, 0) >= least and selection.inbox.agreed.get(id, True)]
            st.caption("Unchecked drafts keep the parser's mistakes, and the most confident teach it least.")
        if sure is not None:
            st.button(
                f"Accept {plural(len(sure), 'draft')}",
                disabled=not sure,
                on_click=doing(accept_all, sure, least),
                width="stretch",
            )
        st.button(
            f"Discard all {len(ids):,}", on_click=doing(lambda: _discard(store, _waiting(store, ids))), width="stretch"
        )


def _with_corrections(store: Store, row: StoredExample, start: Edited) -> Edited:
    return unsaved_work(store, f"inbox-{row.id}", start, row.version) or start


def _accept(store: Store, drafts: Sequence[tuple[StoredExample, Edited]]) -> None:
    corrected = [(row, _with_corrections(store, row, start)) for row, start in drafts]
    if not (framed := [(row, edited) for row, edited in corrected if edited.frame]):
        raise RafError("There is no draft to accept yet. Wait for the parser, or annotate it yourself.")
    confirm(accept(store, framed))
    _close([row for row, _ in framed])


def _discard(store: Store, rows: Sequence[StoredExample]) -> None:
    confirm(discard(store, rows))
    _close(rows)


def _close(rows: Sequence[StoredExample]) -> None:
    if _OPEN in st.session_state and st.session_state[_OPEN][1].id in {row.id for row in rows}:
        del st.session_state[_OPEN]


def _waiting(store: Store, ids: Sequence[str]) -> list[StoredExample]:
    return [example for example in get_examples(store, ids) if example.frame is None]


def _agrees(selection: Selection, row: Example) -> bool | None:
    """Whether the parser's draft is the teacher's frame; None without the teacher's."""
    if selection.intent or not (proposal := proposed(row)):
        return None
    draft = selection.drafts.get(str(row.id))
    return bool(draft and not proposal.lacking and same_frame(row.text, proposal.frame, draft.frame))


def _other_view(selection: Selection, row: Example) -> Markup:
    """What the editor does not show of a row with a proposal."""
    proposal, draft = proposed(row), selection.drafts.get(str(row.id))
    if proposal and proposal.lacking:
        said = ", ".join(f"{name} = {json.dumps(each, ensure_ascii=False)}" for name, each in proposal.lacking.items())
        return div_html(
            "raf-line", muted_html("Its logged call also has this, but no words were found:"), typed_html(said)
        )
    if draft and _agrees(selection, row) is False:
        return div_html(
            "raf-line", muted_html("Below is the teacher's frame. The parser has"), frame_html(row.text, draft.frame)
        )
    return Markup()


def _tags(selection: Selection, row: Example) -> Markup:
    tags, draft = Markup(), selection.drafts.get(str(row.id))
    if draft is None or selection.intent:
        return tags
    if proposal := proposed(row):
        differs = "lacks an argument" if proposal.lacking else "teacher and parser differ"
        return tag_html("both agree", "good") if _agrees(selection, row) else tag_html(differs, "warn")
    if is_unfamiliar(draft):
        tags += tag_html("unfamiliar", "warn")
    elif draft.candidates and draft.candidates[0].is_new:
        tags += tag_html("new scenario", "primary")
    meter = meter_html(draft.confidence, "auto")
    return Markup('{}<span title="The chance that this draft is exactly right">{}</span>').format(tags, meter)
