"""Relabelling, moving or deleting a set of examples, each as one change that can be undone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

import streamlit as st

from raf_app.ui.components.choices import known_labels
from raf_app.ui.components.differences import pair_html
from raf_app.ui.components.frames import typed_label
from raf_app.ui.components.layout import showing_errors
from raf_app.ui.components.notices import confirm
from raf_app.ui.components.text import note
from raf_core.data.examples import SPLITS
from raf_core.wording import plural
from raf_workspace.data.domains import list_domains
from raf_workspace.data.edits import delete_examples, update_examples
from raf_workspace.data.examples import StoredExample
from raf_workspace.maps.points import Point
from raf_workspace.maps.regrouping import as_predicted, moved, relabelled
from raf_workspace.storage.history import Change
from raf_workspace.storage.store import Store

_NO_SLOT = "No slot (unmark its words)"
_PREVIEWED = 30


def bulk_actions(store: Store, points: Sequence[Point]) -> None:
    if st.button("Relabel…", icon=":material/label:"):
        _relabel(store, points)
    if st.button("Move…", icon=":material/drive_file_move:"):
        _move(store, [point.example for point in points])
    if st.button("Delete…", icon=":material/delete:"):
        _delete(store, [point.example for point in points])


@st.dialog("Relabel", width="large")
def _relabel(store: Store, points: Sequence[Point]) -> None:
    examples = {point.id: point.example for point in points}
    ways = ["Replace a label", "Use the predicted frames"]
    with showing_errors():
        if st.segmented_control("How", ways, default=ways[0], required=True, label_visibility="collapsed") == ways[1]:
            changed, summary = as_predicted(points), "Use the predicted frames of"
        else:
            used = Counter(label for each in examples.values() for label in {node.label for node in each.gold.walk()})
            left, right = st.columns(2)
            old = left.selectbox("Label", sorted(used), format_func=lambda label: f"{label} · {used[label]:,}")
            others = [label for label in known_labels(store) if label[:3] == old[:3] and label != old]
            others += [_NO_SLOT] if old.startswith("SL:") else []
            hint = "Choose a label, or type a new one"
            new = right.selectbox("Becomes", others, index=None, accept_new_options=True, placeholder=hint)
            if not new:
                return
            new = None if new == _NO_SLOT else typed_label(new, old[:3])
            changed = relabelled(examples.values(), old, new)
            summary = f"Relabel {old} as {new} in" if new else f"Unmark {old} in"
        pairs = [
            pair_html(row.text, examples[str(row.id)].gold, row.frame, ("Now", "After")) for row in changed[:_PREVIEWED]
        ]
        if pairs:
            rows = "".join(f'<div class="raf-row">{pair}</div>' for pair in pairs)
            st.html(f'<div class="raf-rows raf-preview">{rows}</div>')
        if len(changed) > _PREVIEWED:
            note(f"These are the first {_PREVIEWED}.")
        _commit(
            "Relabel", changed, lambda: update_examples(store, changed, f"{summary} {plural(len(changed), 'example')}")
        )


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
    if tests := sum(example.split == "test" for example in examples):
        warning = f"This changes {plural(tests, 'test row')}. Changing test rows to suit a model flatters its score."
        st.warning(warning, icon=":material/warning:")
    if st.button(f"{verb} {plural(len(examples), 'example')}", type="primary"):
        confirm(save())
        st.rerun()
