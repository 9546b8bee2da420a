"""Temporary files, and the sweep that removes those of a process that has died.

Everything is noted in the workspace's ``tmp``, which is empty when nothing is under way:

- ``.raf-KIND-…`` is a scratch folder, alive while the lock inside it is held;
- ``….path`` names a scratch folder that lies outside the workspace;
- ``job-N`` is a job's folder, alive while ``locks/job-N.lock`` is held;
- ``NAME.run`` says that ``runs/NAME`` is to stay only if the database names it.
"""

from __future__ import annotations

import os
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import select

from raf_workspace.errors import WorkspaceError
from raf_workspace.storage.tables import runs

if TYPE_CHECKING:
    from raf_workspace.storage.store import Store

_PREFIX = ".raf-"
_DRAFT_SECONDS = 60
"""A cache file's draft that has not grown for this long has no writer."""


@contextmanager
def scratch(store: Store, kind: str, beside: Path | None = None) -> Iterator[Path]:
    """An empty folder, removed when the block ends or else by the next ``sweep``.

    It lies in the folder ``beside``, so that a result can be renamed into place there; by default in ``tmp``.
    """
    from filelock import FileLock  # Slow to import, and most commands take no lock.

    folder = (beside or store.home / "tmp").absolute() / f"{_PREFIX}{kind}-{secrets.token_hex(6)}"
    note = store.home / "tmp" / f"{folder.name}.path"
    folder.parent.mkdir(parents=True, exist_ok=True)
    for earlier in folder.parent.glob(f"{_PREFIX}{kind}-*/"):
        _remove_if_abandoned(earlier)
    try:
        if beside:
            with suppress(OSError):  # A workspace whose disk is full can still be backed up elsewhere.
                note.parent.mkdir(exist_ok=True)
                note.write_bytes(os.fsencode(folder))
        folder.mkdir()
        with FileLock(folder / "lock"):
            (folder / "work").mkdir()
            yield folder / "work"
    finally:
        _remove([folder, note])


def mark_run(store: Store, name: str) -> None:
    """Have the next ``sweep`` delete a run's folder unless the database names it.

    Call this inside the transaction that adds or deletes the run, and before moving a new folder into place.
    """
    (store.folder / "tmp").mkdir(exist_ok=True)
    (store.folder / "tmp" / f"{name}.run").touch()


def sweep(store: Store) -> None:
    """Remove what dead processes left. Work that is under way is not touched, and nothing here can fail."""
    tmp, locks = store.folder / "tmp", store.folder / "locks"
    with suppress(OSError, WorkspaceError):
        for job in {path.name.partition(".")[0] for folder in (tmp, locks) for path in folder.glob("job-*")}:
            with _abandoned(locks / f"{job}.lock") as is_abandoned:
                _remove([tmp / job, *locks.glob(f"{job}.*")] if is_abandoned else [])
        for folder in tmp.glob(f"{_PREFIX}*/"):
            _remove_if_abandoned(folder)
        for note in tmp.glob(f"{_PREFIX}*.path"):
            folder = Path(os.fsdecode(note.read_bytes()))
            if folder.name != note.stem or not folder.is_dir() or _remove_if_abandoned(folder):
                _remove([note])
        if any(tmp.glob("*.run")):
            _settle_runs(store)
        drafts = store.derived.rglob(".*.part")
        _remove([draft for draft in drafts if time.time() - draft.stat().st_mtime > _DRAFT_SECONDS])


def _settle_runs(store: Store) -> None:
    with store.write() as db:  # It waits for any transaction that has marked a run.
        named = set(db.scalars(select(runs.c.folder)))
        for mark in list((store.folder / "tmp").glob("*-*.run")):
            _remove([mark] if mark.stem in named else [store.runs / mark.stem, mark])


def _remove_if_abandoned(folder: Path) -> bool:
    with _abandoned(folder / "lock") as is_abandoned:
        _remove([folder] if is_abandoned else [])
    return is_abandoned


@contextmanager
def _abandoned(path: Path) -> Iterator[bool]:
    """Whether nobody holds a lock. If so, it is held for the block."""
    from filelock import FileLock

    lock = FileLock(path)
    with suppress(OSError):
        lock.acquire(timeout=0)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            path.unlink()
