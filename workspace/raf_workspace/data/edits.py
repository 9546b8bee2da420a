"""Adding, saving, deleting and pinning examples. Each call is one undoable step."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from raf_core.data.examples import Example
from raf_core.wording import plural, quoted
from raf_workspace.errors import Conflict
from raf_workspace.storage.editor import editing
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.rows import StoredExample, stored_example
from raf_workspace.storage.store import Store


def add_example(
    store: Store, example: Example, *, origin: str = "typed", draft_confidence: float | None = None
) -> StoredExample:
    """Add one example. Raises ``Conflict`` if it is there already, and ``HeldOut`` if it would leak into train."""
    with editing(store, f"Add {quoted(example.text)}") as edit:
        if not (ids := edit.add(example, origin, draft_confidence)):
            there = f"{quoted(example.text)} is already in {example.domain}, {example.split}, with this frame."
            raise edit.held_out[0] if edit.held_out else Conflict(there)
        row = edit.ledger.get("example", int(ids[0]))
    return stored_example({**(row or {}), "revision": edit.revision})


def add_examples(store: Store, examples: Iterable[Example], summary: str | None = None) -> Change | None:
    """Add the examples that are not there yet, but no train example whose text is held out."""
    with editing(store, "") as edit:
        added = edit.add(examples)
        edit.summary = summary or f"Add {plural(len(added), 'example')}"
        if edit.held_out:
            edit.summary += f", leaving out {len(edit.held_out):,} whose text is in eval or test"
    return edit.change


def update_examples(
    store: Store,
    examples: Iterable[Example],
    summary: str | None = None,
    *,
    origin: str | None = None,
    draft_confidence: float | None = None,
) -> Change | None:
    """Save edited copies of stored examples, each with the ``version`` that it was read with.

    Only the parts that a copy changed are written: its text and frame, split, domain, count or metadata.
    Raises ``StaleEdit`` if someone else has changed the same part in another way, or deleted the example.
    """
    edited = list(examples)
    with editing(store, summary or f"Edit {_named(edited)}") as edit:
        edit.update(edited, origin, draft_confidence)
    return edit.change


def delete_examples(store: Store, examples: Iterable[Example | str], summary: str | None = None) -> Change | None:
    """Delete examples. Raises ``StaleEdit`` if one has changed since it was read; for an id, see ``Store.as_seen``."""
    doomed = list(examples)
    with editing(store, summary or f"Delete {_named(doomed)}") as edit:
        edit.delete(doomed)
    return edit.change


def pin_examples(store: Store, ids: Iterable[str], pinned: bool = True) -> Change | None:
    """Mark examples as must-pass, or stop doing so."""
    chosen = list(ids)
    with editing(store, f"{'Pin' if pinned else 'Unpin'} {_named(chosen)}") as edit:
        edit.pin(chosen, pinned)
    return edit.change


def _named(examples: Sequence[Example | str]) -> str:
    if len(examples) != 1:
        return plural(len(examples), "example")
    return f"example {examples[0]}" if isinstance(examples[0], str) else quoted(examples[0].text)
