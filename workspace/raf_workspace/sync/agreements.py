"""What a workspace and a folder last had in common: the base of their next merge."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from raf_workspace.storage.tables import synced
from raf_workspace.sync.snapshot import LineSource

_AGREED, _TAKEN_IN = "agreed", "taken in"


@dataclass(frozen=True)
class Agreement:
    """The workspace's lines at the end of the last whole sync, at ``revision``.

    ``base`` is the same lines, unless a later sync took the folder in and then stopped before it had written it.
    """

    revision: int | None
    snapshot: dict[str, LineSource]
    base: Set[str]


def read_agreement(db: Connection, folder: Path) -> Agreement:
    rows = {row.name: row for row in db.execute(select(synced).where(synced.c.folder == str(folder)))}
    stored = {name: json.loads(zlib.decompress(row.content)) for name, row in rows.items()}
    lines, *columns = stored.get(_AGREED) or [[]]
    snapshot = dict(zip(lines, map(LineSource._make, zip(*columns, strict=True)), strict=True))
    removed, added = stored.get(_TAKEN_IN, ([], []))
    base = (snapshot.keys() - set(removed)) | set(added) if removed or added else snapshot.keys()
    return Agreement(rows[_AGREED].revision if _AGREED in rows else None, snapshot, base)


def note_taken_in(db: Connection, folder: Path, agreement: Agreement, lines: Set[str]) -> None:
    """Record the folder's merged lines, in the merge's transaction, so an interrupted sync never repeats them."""
    agreed = agreement.snapshot.keys()
    _write(db, folder, _TAKEN_IN, 0, [list(agreed - lines), list(lines - agreed)])


def note_agreement(db: Connection, folder: Path, revision: int, snapshot: Mapping[str, LineSource]) -> None:
    db.execute(delete(synced).where(synced.c.folder == str(folder)))
    _write(db, folder, _AGREED, revision, [list(snapshot), *zip(*snapshot.values(), strict=True)])


def list_folders(db: Connection) -> list[Path]:
    """The folders that the workspace has synced with, the latest first."""
    query = select(synced.c.folder).where(synced.c.name == _AGREED).order_by(synced.c.revision.desc())
    return [Path(folder) for folder in db.scalars(query)]


def _write(db: Connection, folder: Path, name: str, revision: int, data: Any) -> None:
    db.execute(delete(synced).where(synced.c.folder == str(folder), synced.c.name == name))
    content = zlib.compress(json.dumps(data).encode(), level=1)
    db.execute(insert(synced).values(folder=str(folder), name=name, revision=revision, content=content))
