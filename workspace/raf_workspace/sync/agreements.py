"""What a workspace and a folder last had in common: the base of their next merge. It holds hashes, and no words."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, insert, inspect, select, update

from raf_workspace.storage.rows import content_id
from raf_workspace.storage.tables import synced
from raf_workspace.sync.erased import Erased, erased_mark
from raf_workspace.sync.fingerprints import Fingerprint, fingerprint
from raf_workspace.sync.records import checked, line_of

# The parts of an agreement. While a sync writes the folder, lines are leaving it and coming, and then are written.
_SETTLED, _LEAVING, _COMING, _WRITTEN, _ERASED = "settled", "leaving", "coming", "written", "erased"
_OLD_AGREED, _OLD_TAKEN_IN = "agreed", "taken in"


class Agreed(NamedTuple):
    """A line that both had. ``key`` is an example's id in the folder, and ``source`` a ``LineSource`` as a list."""

    marks: Fingerprint
    key: str | None
    source: Any = None


@dataclass(frozen=True)
class Agreement:
    """The agreed ``lines`` by their ``content_id``, and the ``revision`` of the last whole sync.

    A sync stopped while it was adding or removing the ``unsure`` lines, so the absence of one is no deletion.
    """

    revision: int | None
    lines: dict[str, Agreed]
    unsure: Set[str]
    erased: list[Erased]


def read_agreement(db: Connection, folder: Path) -> Agreement:
    parts, revision = _read(db, str(folder))
    lines = {
        id: Agreed(*entry)
        for name in (_LEAVING, _COMING, _WRITTEN, _SETTLED)
        for id, entry in parts.get(name, {}).items()
    }
    # A folder that is not known may be one that has moved.
    marks = select(synced.c.content).where(synced.c.name == _ERASED)
    erased = parts.get(_ERASED, []) if parts else [mark for content in db.scalars(marks) for mark in _unpacked(content)]
    return Agreement(revision, lines, {*parts.get(_LEAVING, ()), *parts.get(_COMING, ())}, list(map(tuple, erased)))


def note_merge(
    db: Connection, folder: Path, revision: int, lines: Mapping[str, Agreed], leaving: Set[str], coming: Set[str]
) -> None:
    """Record, in the merge's transaction, the folder's lines and those that are about to leave it or come to it.

    ``revision`` is that of the last whole sync.
    """
    db.execute(delete(synced).where(synced.c.folder == str(folder), synced.c.name != _ERASED))
    for name, ids in ((_SETTLED, lines.keys() - leaving - coming), (_LEAVING, leaving), (_COMING, coming)):
        _write(db, str(folder), name, revision, {id: lines[id] for id in ids})


def note_written(db: Connection, folder: Path, revision: int, erased: Iterable[Erased]) -> None:
    """Record that the folder holds what the workspace did at a revision, and so none of these erased texts."""
    own = synced.c.folder == str(folder)
    marks = db.scalar(select(synced.c.content).where(own, synced.c.name == _ERASED))
    db.execute(delete(synced).where(own, synced.c.name.in_((_LEAVING, _ERASED))))
    if since := set(map(tuple, _unpacked(marks) if marks else ())) - set(erased):
        _write(db, str(folder), _ERASED, revision, list(since))
    db.execute(update(synced).where(own, synced.c.name == _COMING).values(name=_WRITTEN))
    db.execute(update(synced).where(own).values(revision=revision))


def list_folders(db: Connection) -> list[Path]:
    """The folders that the workspace has synced with, the latest first."""
    query = select(synced.c.folder).where(synced.c.name.in_((_SETTLED, _OLD_AGREED)))
    return [Path(folder) for folder in db.scalars(query.order_by(synced.c.revision.desc()))]


def forget_texts(db: Connection, text: str) -> None:
    """Keep each folder's next sync from bringing an erased text back, and drop the lines that release 0.2.0 stored."""
    for folder in map(str, list_folders(db) if inspect(db).has_table(synced.name) else ()):
        parts, revision = _read(db, folder)
        # Erasing may give a row the version of an earlier one, so versions no longer show that a line is unchanged.
        for lines in (part for name, part in parts.items() if name != _ERASED):
            lines.update({id: (*old[:2], old[2] and [*old[2][:3], -1]) for id, old in lines.items()})
        db.execute(delete(synced).where(synced.c.folder == folder))
        for name, part in (parts | {_ERASED: [*parts.get(_ERASED, []), erased_mark(text)]}).items():
            _write(db, folder, name, revision or 0, part)


def _read(db: Connection, folder: str) -> tuple[dict[str, Any], int | None]:
    rows = db.execute(select(synced).where(synced.c.folder == folder)).all()
    parts = {row.name: _unpacked(row.content) for row in rows}
    if _OLD_AGREED in parts or _OLD_TAKEN_IN in parts:
        parts = _upgraded(parts)
    return parts, next((row.revision for row in rows if row.name in (_SETTLED, _OLD_AGREED)), None)


def _upgraded(parts: dict[str, Any]) -> dict[str, Any]:
    """Release 0.2.0 stored the lines themselves. If its last sync stopped halfway, any of them may be missing."""
    lines, *columns = parts.get(_OLD_AGREED) or [[]]
    sources = dict(zip(lines, zip(*columns, strict=True), strict=True))
    removed, added = parts.get(_OLD_TAKEN_IN, ([], []))
    agreed = {}
    for line in (sources.keys() - set(removed)) | set(added):
        record = checked(json.loads(line))
        id = content_id(line_of(record))
        agreed[id] = Agreed(fingerprint(record), first_key(id) if "text" in record else None, sources.get(line))
    return {_SETTLED: {}, _COMING: agreed} if _OLD_TAKEN_IN in parts else {_SETTLED: agreed}


def first_key(id: str) -> str:
    """The key that an example gets from its first line's ``content_id``, so that equal workspaces give equal files."""
    return id[:8]


def _unpacked(content: bytes) -> Any:
    return json.loads(zlib.decompress(content))


def _write(db: Connection, folder: str, name: str, revision: int, data: Any) -> None:
    content = zlib.compress(json.dumps(data, separators=(",", ":")).encode(), level=1)
    db.execute(insert(synced).values(folder=folder, name=name, revision=revision, content=content))
