"""Relabelling, moving or deleting a set of examples, each as one change that can be undone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

import streamlit as st

from raf_app.ui.components.choices import known_labels
from raf_app.ui.components.examples import show_preview, warn_of_test_rows
from raf_app.ui.components.layout import showing_errors
from raf_app.ui.components.notices import confirm
from raf_app.ui.components.text import note
from raf_app.ui.components.what_if import show_what_if
from raf_core.data.examples import SPLITS
from raf_core.wording import plural
from raf_workspace.data.domains import list_domains
from raf_workspace.data.edits import delete_examples, update_examples
from raf_workspace.data.examples import StoredExample
from raf_workspace.data.labels import typed_label
from raf_workspace.maps.points import Map, Point
from raf_workspace.maps.regrouping import as_intent, as_predicted, moved, relabelled, remarked
from raf_workspace.storage.history import Change
from raf_workspace.storage.store import Store

_NO_SLOT = "No slot (unmark its words)"
_PREVIEWED = 30


def bulk_actions(store: Store, atlas: Map, points: Sequence[Point]) -> None:
    # A dialog may stay open while a label is renamed elsewhere.
    store, examples = store.as_seen(store.revision()), _examples(points)
    if points[0].span:
        if st.button("Mark as…", icon=":material/label:"):
            _mark(store, points)
        return
    if any(example.frame is None for example in examples) and st.button("New scenario…", icon=":material/add:"):
        new_scenario(store, atlas, points)
    if st.button("Relabel…", icon=":material/label:"):
        _relabel(store, points)
    if st.button("Move…", icon=":material/drive_file_move:"):
        _move(store, examples)
    if st.button("Delete…", icon=":material/delete:"):
        _delete(store, examples)


@st.dialog("Relabel", width="large")
def _relabel(store: Store, points: Sequence[Point]) -> None:
    frames = [point.example.frame for point in points if point.example.frame]
    used = Counter(label for frame in frames for label in {node.label for node in frame.walk()})
    ways = ["Replace a label", "Use the predicted frames"][0 if used else 1 :]
    with showing_errors():
        if st.segmented_control("How", ways, default=ways[0], required=True, label_visibility="collapsed") == ways[-1]:
            _save(store, "Relabel", points, as_predicted(points), "Use the predicted frames of", "accepted")
            return
        left, right = st.columns(2)
        old = left.selectbox("Label", sorted(used), format_func=lambda label: f"{label} · {used[label]:,}")
        with right:
            is_chosen, new = _choose_label(store, "Becomes", old[:3], old)
        if is_chosen:
            summary = f"Relabel {old} as {new} in" if new else f"Unmark {old} in"
            _save(store, "Relabel", points, relabelled(_examples(points), old, new), summary)


@st.dialog("Mark these words", width="large")
def _mark(store: Store, points: Sequence[Point]) -> None:
    with showing_errors():
        is_chosen, slot = _choose_label(store, "As", "SL:")
        if is_chosen:
            summary = f"Mark words as {slot} in" if slot else "Unmark words in"
            _save(store, "Change", points, remarked(points, slot), summary)


@st.dialog("New scenario", width="large")
def new_scenario(store: Store, atlas: Map, points: Sequence[Point]) -> None:
    """Give the unlabelled ones among the points an intent of their own, named after their words."""
    hint = "Slots can be marked afterwards. To leave some utterances out, draw round the others on the map."
    with showing_errors():
        name = st.text_input("Intent", atlas.intent_for(points), help=hint)
        intent = typed_label(name, "IN:", known_labels(store))
        _save(
            store, "Label", points, as_intent(_examples(points), intent), f"Make the scenario {intent} of", "accepted"
        )


def _choose_label(store: Store, title: str, prefix: str, but: str = "") -> tuple[bool, str | None]:
    """Whether a choice was made, and the label: None for no slot."""
    known = known_labels(store)
    others = [label for label in known if label.startswith(prefix) and label != but]
    others += [_NO_SLOT] if prefix == "SL:" else []
    hint = "Choose a label, or type a new one"
    typed = st.selectbox(title, others, index=None, accept_new_options=True, placeholder=hint)
    return bool(typed), typed_label(typed, prefix, known) if typed and typed != _NO_SLOT else None


def _save(
    store: Store,
    verb: str,
    points: Sequence[Point],
    changed: Sequence[StoredExample],
    summary: str,
    origin: str | None = None,
) -> None:
    """Show what would change, above the button that saves it."""
    now = {point.example.id: point.example.frame for point in points}
    if changed:
        show_what_if(store, changed, "map")
        show_preview([(row, now[row.id]) for row in changed[:_PREVIEWED]])
    if len(changed) > _PREVIEWED:
        note(f"These are the first {_PREVIEWED}.")
    summary += f" {plural(len(changed), 'example')}"
    _commit(verb, changed, lambda: update_examples(store, changed, summary, origin=origin))


def _examples(points: Sequence[Point]) -> list[StoredExample]:
    return list({point.example.id: point.example for point in points}.values())


@st.dialog("Move")
def _move(store: Store, examples: Sequence[StoredExample]) -> None:
    split = st.selectbox("To split", SPLITS, index=None, placeholder="Keep each one's split")
    domains = list(list_domains(store))
    domain = st.selectbox(
        "To domain", domains, index=None, accept_new_options=True, placeholder="Keep each one's domain"
    )
    if split or domain:
        with showing_errors():
            changed = moved(examples, split, domain and domain.strip())
            summary = f"Move {plural(len(changed), 'example')} to {', '.join(filter(None, (domain, split)))}"
            ids = {row.id for row in changed}
            before = [example for example in examples if example.id in ids]
            _commit("Move", before, lambda: update_examples(store, changed, summary))


@st.dialog("Delete")
def _delete(store: Store, examples: Sequence[StoredExample]) -> None:
    note("You can undo this straight away, or later from History.")
    with showing_errors():
        _commit("Delete", examples, lambda: delete_examples(store, examples))


def _commit(verb: str, examples: Sequence[StoredExample], save: Callable[[], Change | None]) -> None:
    if not examples:
        note("That would change none of these examples.")
        return
    warn_of_test_rows(sum(example.split == "test" for example in examples))
    if st.button(f"{verb} {plural(len(examples), 'example')}", type="primary"):
        confirm(save())
        st.rerun()
