"""The only writer of the content tables. It keeps every row that it replaces, which gives undo and snapshots."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_workspace.storage.counts import CountChanges
from raf_workspace.storage.rows import Row, chunks, moment
from raf_workspace.storage.tables import CONTENT, changes, past


@dataclass(frozen=True)
class Change:
    """One undoable step: how many rows it ``added``, ``changed`` and ``removed``, and how many were test rows.

    ``undoes`` names the change that this one took back, and ``undone_by`` the one that has taken this back.
    """

    id: str
    at: datetime
    summary: str
    source: str
    added: int
    changed: int
    removed: int
    test_rows: int
    undoes: str | None
    undone_by: str | None
    author: str = ""

    @classmethod
    def from_row(cls, row: Mapping[Any, Any]) -> Change:
        undoes, undone_by = (None if row[name] is None else str(row[name]) for name in ("undoes", "undone_by"))
        sizes = row["added"], row["changed"], row["removed"], row["test_rows"]
        what = str(row["id"]), moment(row["at"]), row["summary"], row["source"]
        return cls(*what, *sizes, undoes, undone_by, row["author"] or "")


class Ledger:
    """Edits staged inside one write transaction. Rows are dicts of a content table's columns, without ``revision``."""

    def __init__(self, db: Connection) -> None:
        self.db = db
        self.revision = next_id(db, "changes")
        self._read: dict[str, dict[Any, tuple[Row, int] | None]] = {kind: {} for kind in CONTENT}
        self._staged: dict[str, dict[Any, Row | None]] = {kind: {} for kind in CONTENT}

    def load(self, kind: str, ids: Iterable[Any]) -> None:
        """Read many rows at once, ahead of ``get`` and ``put``."""
        table, read = CONTENT[kind], self._read[kind]
        for chunk in chunks(id for id in ids if id not in read):
            read.update(dict.fromkeys(chunk))
            for row in map(dict, self.db.execute(select(table).where(table.c.id.in_(chunk))).mappings()):
                read[row["id"]] = row, row.pop("revision")

    def get(self, kind: str, id: Any) -> Row | None:
        """A row as it will be after the edits so far."""
        if id in self._staged[kind]:
            return self._staged[kind][id]
        stored = self._stored(kind, id)
        return stored[0] if stored else None

    def version(self, kind: str, id: Any) -> int:
        """The revision that last wrote a row; 0 if there is none."""
        stored = self._stored(kind, id)
        return stored[1] if stored else 0

    def put(self, kind: str, id: Any, row: Row | None, *, is_new: bool = False) -> None:
        """Stage a row, or with None its removal. ``is_new`` promises that the id is unused, which saves a query."""
        if not is_new:
            self._stored(kind, id)
        self._staged[kind][id] = row

    def remove(self, kind: str, ids: Sequence[Any]) -> None:
        """Stage the removal of many rows."""
        self.load(kind, ids)
        self._staged[kind].update(dict.fromkeys(ids))

    def edits(self, kind: str) -> Iterator[tuple[Row | None, Row | None]]:
        """The staged rows that differ from the stored ones, each as it is before and after."""
        for id, after in self._staged[kind].items():
            stored = self._read[kind].get(id)
            before = stored[0] if stored else None
            if before != after:
                yield before, after

    def rows(self, kind: str) -> list[Row]:
        """All the rows of a small table, as they will be after the edits so far."""
        self.load(kind, ids := self.db.scalars(select(CONTENT[kind].c.id)).all())
        return [row for id in dict.fromkeys([*ids, *self._staged[kind]]) if (row := self.get(kind, id))]

    def commit(self, heading: Row, on_progress: OnProgress = ignore_progress) -> Change | None:
        """Write the staged edits as one change, with the columns in ``heading``; None if they change nothing."""
        edits = {kind: list(self.edits(kind)) for kind in CONTENT}
        pairs = [pair for of_kind in edits.values() for pair in of_kind]
        if not pairs:
            return None
        counts = CountChanges()
        for kind, of_kind in edits.items():
            # All old rows go before any new one comes, so that two examples can trade places.
            for chunk in chunks(before for before, _ in of_kind if before):
                self._retire(kind, chunk)
            for done, batch in enumerate(chunks(of_kind, 2000)):
                on_progress(Progress("Saving", done * 2000, len(of_kind)))
                if rows := [{**after, "revision": self.revision} for _, after in batch if after]:
                    self.db.execute(insert(CONTENT[kind]), rows)
                for before, after in batch:
                    counts.note(kind, before, -1)
                    counts.note(kind, after, 1)
        counts.apply(self.db)
        change = heading | {
            "id": self.revision,
            "at": time.time(),
            "added": sum(before is None for before, _ in pairs),
            "changed": sum(all(pair) for pair in pairs),
            "removed": sum(after is None for _, after in pairs),
            "test_rows": sum(any(row and row["split"] == "test" for row in pair) for pair in edits["example"]),
            "affects_runs": any(edits[kind] for kind in CONTENT if kind not in ("pin", "extra")),
            "undone_by": None,
        }
        self.db.execute(insert(changes), change)
        return Change.from_row(change)

    def _stored(self, kind: str, id: Any) -> tuple[Row, int] | None:
        if id not in self._read[kind]:
            self.load(kind, [id])
        return self._read[kind][id]

    def _retire(self, kind: str, rows: list[Row]) -> None:
        kept = [{"key": str(row["id"]), "since": self.version(kind, row["id"]), "content": row} for row in rows]
        self.db.execute(insert(past).values(kind=kind, until=self.revision), kept)
        self.db.execute(delete(CONTENT[kind]).where(CONTENT[kind].c.id.in_([row["id"] for row in rows])))


def next_id(db: Connection, table: str) -> int:
    """The first id that a table has never used."""
    return (db.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).scalar() or 0) + 1


def first_of_chain(db: Connection, change: int) -> int:
    """The edit that a change undoes or redoes, through any number of undos; itself if it is no undo."""
    while (undone := db.scalar(select(changes.c.undoes).where(changes.c.id == change))) is not None:
        change = undone
    return change


def rows_at(db: Connection, kind: str, revision: int, **wanted: Iterable[str] | None) -> Iterator[Mapping[Any, Any]]:
    """The rows of a content table as they were at a revision, whose columns have one of the ``wanted`` values."""
    table = CONTENT[kind]
    allowed = {name: list(values) for name, values in wanted.items() if values is not None}
    # Adding 0 keeps SQLite from walking the index on revision, which nearly every row matches.
    today = select(table).where(table.c.revision + 0 <= revision, *(table.c[n].in_(v) for n, v in allowed.items()))
    yield from db.execute(today).mappings()
    replaced = select(past).where(past.c.kind == kind, past.c.since <= revision, past.c.until > revision)
    for row in db.execute(replaced):
        if all(row.content[name] in values for name, values in allowed.items()):
            yield {**row.content, "revision": row.since}
