"""Backups: a zip of the database and the runs' folders. Making and restoring one are safe while others work."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import time
import zipfile
import zlib
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, delete, insert, select, update

from raf_workspace.errors import Conflict, Damaged, NotFound, WorkspaceError
from raf_workspace.jobs.queue import cancel_job, list_jobs
from raf_workspace.storage import tables
from raf_workspace.storage.ledger import next_id
from raf_workspace.storage.store import DATABASE, Store, copy_database, explained

_RUN_FOLDER = re.compile(r"\d+-[0-9a-f]+")
_STOP_SECONDS = 30


@dataclass(frozen=True)
class Restored:
    """``previous`` is a copy of the database that was replaced, if there was one; restoring it goes back."""

    store: Store
    previous: Path | None


def backup(store: Store, path: str | PathLike[str] | None = None, *, runs: bool = True) -> Path:
    """Write a backup, by default into the workspace's ``backups`` folder. It never replaces a file."""
    target = store.backups if path is None else Path(path).expanduser()
    if path is None or target.is_dir():
        target /= f"{store.folder.name}-{_stamp()}.zip"
    if target.exists():
        raise Conflict(f"{target} already exists. Give the backup a new name.")
    with explained(target.parent):
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".raf-backup-", dir=target.parent) as scratch:
            folder = Path(scratch)
            copy_database(store.database, folder / DATABASE)
            names = _checked_runs(folder, store.database)
            with (folder / "draft").open("wb") as file:
                with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
                    archive.write(folder / DATABASE, DATABASE, zipfile.ZIP_DEFLATED, compresslevel=1)
                    for name in names if runs else ():
                        for member in sorted((store.runs / name).rglob("*")):
                            archive.write(member, member.relative_to(store.folder))
                file.flush()
                os.fsync(file.fileno())
            (folder / "draft").replace(target)
    return target


def restore(folder: str | PathLike[str], path: str | PathLike[str]) -> Restored:
    """Make a workspace, new, live or damaged, what a backup holds. Jobs are cancelled, and no run's files are deleted.

    The backup may also be a bare database, such as those that upgrading and restoring leave in ``backups``.
    """
    source, home = Path(path).expanduser(), Path(folder).expanduser().resolve()
    if not source.is_file():
        raise NotFound(f"There is no file {source}. Give one that `raf backup` wrote.")
    with explained(home):
        (home / "tmp").mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix="restore-", dir=home / "tmp") as scratch:
            unpacked = Path(scratch)
            _unpack(source, unpacked)
            names = _checked_runs(unpacked, source)
            store, previous = _open_or_set_aside(home)
            _stop_jobs(store)
            for name in names:
                _put_run(unpacked / "runs" / name, store.runs / name)
            saved = Store.open(unpacked)
            with store.write() as db, saved.read() as original:
                if db.scalar(select(tables.jobs.c.id).where(tables.jobs.c.state == "running")):
                    raise Conflict("A job is running, so nothing was restored. Stop it and try again.")
                if db.scalar(select(tables.changes.c.id).limit(1)):
                    store.backups.mkdir(exist_ok=True)
                    previous = store.backups / f"before-restore-{_stamp()}.db"
                    copy_database(store.database, previous)
                _copy_tables(original, db)
                _note_restore(db, source.name)
            saved.close()
    shutil.rmtree(store.derived, ignore_errors=True)
    return Restored(store, previous)


def _stamp() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def _unpack(source: Path, folder: Path) -> None:
    with source.open("rb") as file:
        is_database = file.read(16) == b"SQLite format 3\0"
    if is_database:
        # A database that is in use has part of its content in another file, which only SQLite can fold in.
        copy_database(source, folder / DATABASE)
        return
    try:
        with zipfile.ZipFile(source) as archive:
            wanted = [archive.getinfo(DATABASE), *(m for m in archive.infolist() if m.filename.startswith("runs/"))]
            if sum(member.file_size for member in wanted) > shutil.disk_usage(folder).free:
                raise WorkspaceError(f"The disk has no room to unpack {source}. Free some space and try again.")
            archive.extractall(folder, wanted)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, NotImplementedError) as error:
        raise WorkspaceError(f"{source} is not a whole backup ({error}). Give one that `raf backup` wrote.") from error


def _checked_runs(folder: Path, origin: Path) -> list[str]:
    """The names of the runs' folders in a copy of a database, once it has passed its integrity check."""
    copy = Store(folder, "command")
    try:
        if not copy.database.stat().st_size:
            raise Damaged("empty")
        copy.upgrade()
        with copy.read() as db:
            names = list(db.scalars(select(tables.runs.c.folder)))
            if db.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
                raise Damaged("integrity")
            if not all(map(_RUN_FOLDER.fullmatch, names)):
                raise Damaged("run folders")
    except Damaged as error:
        raise Damaged(
            f"The database in {origin} is damaged, so nothing was done. Restore an earlier backup."
        ) from error
    except WorkspaceError as error:
        raise WorkspaceError(
            str(error).replace(str(copy.database), str(origin)).replace(str(folder), str(origin))
        ) from error
    finally:
        copy.close()
    return names


def _open_or_set_aside(folder: Path) -> tuple[Store, Path | None]:
    """The workspace; or, if its database is damaged, a new one and the place where the damaged one is kept."""
    store = Store(folder, "command")
    try:
        store.upgrade()
        with store.read() as db:
            if db.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok":
                return store, None
    except Damaged:
        pass
    store.close()
    store.backups.mkdir(exist_ok=True)
    kept = store.backups / f"damaged-{_stamp()}.db"
    for suffix in ("-wal", "-shm", ""):
        if (part := folder / f"{DATABASE}{suffix}").exists():
            part.rename(f"{kept}{suffix}")
    return Store.open(folder, source="command"), kept


def _stop_jobs(store: Store) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    while (active := list_jobs(store, active=True)) and time.monotonic() < deadline:
        for job in active:
            cancel_job(store, job.id)
        time.sleep(0.2)


def _put_run(source: Path, target: Path) -> None:
    # Runs never change, so replacing file by file mends a damaged one and disturbs nobody who is reading a sound one.
    for file in source.rglob("*"):
        if file.is_file():
            (target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            with file.open("r+b") as opened:
                os.fsync(opened.fileno())
            file.replace(target / file.relative_to(source))


def _copy_tables(original: Connection, db: Connection) -> None:
    """Replace every row. The id counters only ever grow, so no id that was handed out before is used again."""
    for table in reversed(tables.metadata.sorted_tables):
        db.execute(delete(table))
    for table in tables.metadata.sorted_tables:
        for rows in original.execute(select(table)).mappings().partitions(5000):
            db.execute(insert(table), [dict(row) for row in rows])
    for name, last in original.exec_driver_sql("SELECT name, seq FROM sqlite_sequence").all():
        last = max(last, next_id(db, name) - 1)
        db.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (name,))
        db.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, last))
    ended = {"state": "cancelled", "cancelling": False, "finished": time.time()}
    db.execute(update(tables.jobs).where(tables.jobs.c.finished.is_(None)).values(ended))


def _note_restore(db: Connection, name: str) -> None:
    """A line in the history, which also moves the revision on so that open pages read everything again."""
    sizes = dict.fromkeys(("added", "changed", "removed", "test_rows"), 0)
    note = {"at": time.time(), "summary": f"Restore {name}", "source": "command", "affects_runs": False}
    db.execute(insert(tables.changes).values(note | sizes))
