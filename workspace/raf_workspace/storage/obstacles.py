"""Finding the later changes that block an undo. Undoing the one that is named always makes progress."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from raf_workspace.storage.counts import labels_in
from raf_workspace.storage.ledger import Ledger, first_of_chain
from raf_workspace.storage.renames import label_exists, renames_after, rows_naming
from raf_workspace.storage.rows import Row, chunks
from raf_workspace.storage.tables import CONTENT, changes, examples, past

Pair = tuple[str, Row | None, Row | None]
"""A row's kind, and what it was before and after a change."""


@dataclass(frozen=True)
class Obstacle:
    """A later ``change``, if the history has it, that must be undone first. ``deed`` is what it did to ``row``."""

    change: int | None
    deed: str
    kind: str
    row: Row


def row_id(before: Row | None, after: Row | None) -> Any:
    return (before or after or {})["id"]


def find_obstacles(ledger: Ledger, revision: int, pairs: Sequence[Pair]) -> Iterator[Obstacle]:
    """The later changes that keep a revision's rows from being restored."""
    db = ledger.db
    for kind in CONTENT:
        ledger.load(kind, (row_id(before, after) for edited, before, after in pairs if edited == kind))
    for kind, before, after in pairs:
        if ledger.get(kind, id := row_id(before, after)) != after:
            yield Obstacle(_last_standing(ledger, kind, id, revision), "changed", kind, before or after or {})
    touched = {row_id(before, after) for kind, before, after in pairs if kind == "example"}
    for chunk in chunks(before["identity"] for kind, before, _ in pairs if kind == "example" and before):
        for twin in db.execute(select(examples).where(examples.c.identity.in_(chunk))).mappings().all():
            if twin["id"] not in touched:
                later = _last_standing(ledger, "example", twin["id"], revision)
                yield Obstacle(later, "made one just like", "example", dict(twin))
    if renames := [rename for rename in renames_after(db, revision) if rename.new]:
        returning = {label for kind, before, _ in pairs if before for label in labels_in(kind, before)}
        for rename in reversed(renames):
            if rename.old in returning and not label_exists(db, rename.old):
                yield Obstacle(rename.change, "renamed", "label", {"id": rename.old})
    yield from _later_uses(ledger, revision, pairs)


def _later_uses(ledger: Ledger, revision: int, pairs: Sequence[Pair]) -> list[Obstacle]:
    """Undoing a rename must not split a label in two, by leaving the rows made since under the new name."""
    label = ledger.db.scalar(
        select(changes.c.new_label).where(changes.c.id == revision, changes.c.old_label.is_not(None))
    )
    touched, uses = {(kind, row_id(before, after)) for kind, before, after in pairs}, []
    for kind, id in rows_naming(ledger.db, label) if label else ():
        if (kind, id) not in touched:
            if (later := _last_standing(ledger, kind, id, revision)) is None:
                return []  # It was a merge, and the label that took the rows in stays.
            uses.append(Obstacle(later, "used", "label", {"id": label}))
    return sorted(uses, key=lambda use: -(use.change or 0))


def _last_standing(ledger: Ledger, kind: str, id: Any, revision: int) -> int | None:
    """The last change to a row after a revision, leaving out each change that was undone together with its undo."""
    spans = ledger.db.execute(select(past.c.since, past.c.until).where(past.c.kind == kind, past.c.key == str(id)))
    writers = {ledger.version(kind, id), *(end for span in spans for end in span)}
    standing: list[tuple[int, int]] = []
    for writer in sorted(writer for writer in writers if writer > revision):
        first, firsts = first_of_chain(ledger.db, writer), [first for first, _ in standing]
        if first in firsts:
            # An undo finds the row as its change left it, so whatever came between the two adds up to nothing.
            del standing[firsts.index(first) :]
        else:
            standing.append((first, writer))
    return standing[-1][1] if standing else None
