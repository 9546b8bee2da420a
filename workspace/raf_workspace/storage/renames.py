"""Labels renamed or removed since a revision, so that an edit begun before then cannot bring an old name back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, exists, func, or_, select

from raf_workspace.storage import tables
from raf_workspace.storage.counts import labels_in
from raf_workspace.storage.ledger import first_of_chain
from raf_workspace.storage.rows import to_json
from raf_workspace.storage.shapes import shapes_with

_NAMED_IN = (
    tables.label_counts.c.label,
    tables.knowledge_counts.c.label,
    tables.labels.c.id,
    tables.slots.c.id,
    tables.off_topic.c.id,
    tables.signatures.c.id,
)


@dataclass(frozen=True)
class Rename:
    """The ``change`` that renamed or merged ``old``; or removed it, if ``new`` is None."""

    change: int
    old: str
    new: str | None


def label_exists(db: Connection, label: str) -> bool:
    taken = exists().where(func.instr(tables.signatures.c.slots, to_json(label)) > 0)
    return bool(db.scalar(select(or_(taken, *(exists().where(column == label) for column in _NAMED_IN)))))


def rows_naming(db: Connection, label: str) -> Iterator[tuple[str, Any]]:
    """The kind and id of each of today's rows that names a label."""
    for kind in ("example", "scenario", "label", "slot", "off_topic", "value"):
        columns = tables.CONTENT[kind].c
        names = (
            columns.shape_id.in_(shapes_with(label))
            if "shape_id" in columns
            else columns.get("label", columns.id) == label
        )
        yield from ((kind, id) for id in db.scalars(select(columns.id).where(names).order_by(columns.revision)).all())
    for kind in ("phrasing", "rule", "signature"):
        rows = db.execute(select(tables.CONTENT[kind])).mappings().all()
        yield from ((kind, row["id"]) for row in rows if label in labels_in(kind, dict(row)))


def renames_after(db: Connection, revision: int) -> list[Rename]:
    """Oldest first. A rename and its undo cancel out."""
    changes = tables.changes.c
    query = select(changes.id, changes.old_label, changes.new_label).where(changes.id > revision)
    standing: dict[int, Rename | None] = {}
    for id, old, new in db.execute(query.where(changes.old_label.is_not(None) | changes.new_label.is_not(None))).all():
        if (first := first_of_chain(db, id)) in standing:
            del standing[first]
        else:
            standing[first] = Rename(id, old, new) if old else None
    return sorted(filter(None, standing.values()), key=lambda rename: rename.change)


def name_today(db: Connection, label: str, renames: list[Rename]) -> str | None:
    """What the label is called after the renames; None if it was removed."""
    name = label
    if any(rename.old == label for rename in renames) and not label_exists(db, label):
        for rename in renames:
            if rename.old == name:
                if rename.new is None:
                    return None
                name = rename.new
    return name
