"""Backups: a zip of the database and the runs' folders. Making and restoring one are safe while others work."""

from __future__ import annotations

import re
import secrets
import shutil
import time
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from raf_core.portable.archives import unpacking_fault
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.wording import listed
from raf_workspace.errors import Conflict, Damaged, NotFound, WorkspaceError
from raf_workspace.jobs.queue import Job, cancel_job, list_jobs
from raf_workspace.runs.files import faulty_files, flush
from raf_workspace.runs.records import Run, list_runs
from raf_workspace.storage import tables
from raf_workspace.storage.ledger import next_id
from raf_workspace.storage.store import DATABASE, Store, copy_database, explained
from raf_workspace.storage.suitability import check_machine
from raf_workspace.storage.temporary_files import mark_run, scratch, sweep
from raf_workspace.upkeep.shrinking import note_in_history

_RUN_FOLDER = re.compile(r"\d+-[0-9a-f]+")
_STOP_SECONDS = 30


@dataclass(frozen=True)
class Backup:
    """A backup's file. ``problems`` has a sentence for each run that it could not hold whole."""

    path: Path
    problems: list[str]

    def __fspath__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class Restored:
    """``previous`` is a copy of the database that was replaced, if there was one; restoring it goes back.

    ``problems`` has a sentence for each run that the backup held damaged, and for each that is not whole now.
    """

    store: Store
    previous: Path | None
    problems: list[str]


def backup(
    store: Store,
    path: str | PathLike[str] | None = None,
    *,
    runs: bool = True,
    on_progress: OnProgress = ignore_progress,
) -> Backup:
    """Write a backup, by default into the workspace's ``backups`` folder. It never replaces a file."""
    target = store.backups if path is None else Path(path).expanduser()
    if path is None or target.is_dir():
        target /= f"{store.folder.name}-{_stamp()}.zip"
    if target.exists():
        raise Conflict(f"{target} already exists. Give the backup a new name.")
    problems = []
    with explained(target.parent), scratch(store, "backup", beside=target.parent) as folder:
        on_progress(Progress("Copying the database"))
        copy_database(store.database, folder / DATABASE)
        kept = _checked_runs(folder, store.database)
        with zipfile.ZipFile(folder / "draft", "w", strict_timestamps=False) as archive:
            archive.write(folder / DATABASE, DATABASE, zipfile.ZIP_DEFLATED, compresslevel=1)
            for done, run in enumerate(kept if runs else ()):
                on_progress(Progress("Copying the runs", done, len(kept)))
                source = store.runs / run.folder.name
                if faults := faulty_files(source, run.options.recipe):
                    problems.append(f"{run.title} is not whole, here or in the backup: {_told(faults)}.")
                for member in _files_but(source, faults):
                    archive.write(member, member.relative_to(store.folder))
        flush(folder / "draft")
        (folder / "draft").replace(target)
    return Backup(target, problems)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    made = backup(store, runs=job.params["runs"], on_progress=on_progress)
    return {"file": made.path.name, "problems": made.problems}


def list_backups(store: Store) -> list[Path]:
    """What can be restored from the workspace's own ``backups`` folder, newest first."""
    files = (path for path in store.backups.glob("*.*") if path.suffix in (".zip", ".db"))
    return sorted(files, key=lambda path: -path.stat().st_mtime)


def restore(folder: str | PathLike[str], path: str | PathLike[str]) -> Restored:
    """Make a workspace, new, live or damaged, what a backup holds. Jobs are cancelled, and no run's files are deleted.

    The backup may also be a bare database, such as those that upgrading and restoring leave in ``backups``. All of it
    is checked before anything is replaced, and a run's file that fails the check is left out.
    """
    source, home = Path(path).expanduser(), Path(folder).expanduser().resolve()
    if not source.is_file():
        raise NotFound(f"There is no file {source}. Choose another backup.")
    check_machine(home)
    with explained(home), scratch(Store(home, "command"), "restore") as unpacked:
        unpack(source, unpacked)
        runs = _checked_runs(unpacked, source)
        faults = {run.id: faulty_files(run.folder, run.options.recipe) for run in runs if run.folder.is_dir()}
        store, previous = _open_or_set_aside(home)
        _stop_jobs(store)
        saved = Store.open(unpacked)
        try:
            with store.write() as db, saved.read() as original:
                if db.scalar(select(tables.jobs.c.id).where(tables.jobs.c.state == "running")):
                    raise Conflict("A job is running, so nothing was restored. Stop it and try again.")
                for run in runs:
                    _put_run(store, run.folder, faults.get(run.id, {}))
                if db.scalar(select(tables.changes.c.id).limit(1)):
                    previous = _keep_database(store, unpacked / "previous")
                _copy_tables(original, db)
                note_in_history(db, f"Restore {source.name}", "command")
                shutil.rmtree(store.derived, ignore_errors=True)
        finally:
            saved.close()
            sweep(store)
    problems = [_problem(store, run, faults.get(run.id, {})) for run in runs]
    return Restored(store, previous, list(filter(None, problems)))


def _problem(store: Store, run: Run, in_backup: Mapping[str, str]) -> str | None:
    if not (folder := store.runs / run.folder.name).is_dir():
        return f"{run.title} has none of its files. Restore a backup that has them, or train again."
    if faults := faulty_files(folder, run.options.recipe):
        return f"{run.title} is not whole: {_told(faults)}. Restore another backup, or train again."
    if in_backup:
        return f"In the backup, {run.title} is not whole: {_told(in_backup)}. The sound copy that was here is kept."
    return None


def _told(faults: Mapping[str, str]) -> str:
    return listed([f"{name} is {fault}" for name, fault in faults.items()])


def _files_but(folder: Path, faults: Mapping[str, str]) -> list[Path]:
    files = filter(Path.is_file, sorted(folder.rglob("*")))
    return [file for file in files if file.relative_to(folder).as_posix() not in faults]


def _keep_database(store: Store, draft: Path) -> Path:
    copy_database(store.database, draft)
    store.backups.mkdir(exist_ok=True)
    return Path(shutil.move(draft, store.backups / f"before-restore-{_stamp()}.db"))


def _stamp() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def unpack(source: Path, folder: Path, *, runs: bool = True) -> None:
    """Put a backup's database in the folder, with or without its runs."""
    with source.open("rb") as file:
        is_database = file.read(16) == b"SQLite format 3\0"
    if is_database:
        # A database that is in use has part of its content in another file, which only SQLite can fold in.
        copy_database(source, folder / DATABASE)
        return
    try:
        with zipfile.ZipFile(source) as archive:
            wanted = [
                archive.getinfo(DATABASE),
                *(m for m in archive.infolist() if runs and m.filename.startswith("runs/")),
            ]
            # A database whose rows were deleted is mostly zeros, which `backup` shrinks to a 230th.
            if fault := unpacking_fault(archive, folder, allowance=32 * 10**6, ratio=250):
                raise WorkspaceError(f"{source} {fault}")
            archive.extractall(folder, wanted)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, NotImplementedError) as error:
        raise WorkspaceError(f"{source} is not a whole backup ({error}). Choose another backup.") from error


def _checked_runs(folder: Path, origin: Path) -> list[Run]:
    """The runs in a copy of a database, once it has passed its integrity check."""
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
        return list_runs(copy)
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


def _open_or_set_aside(folder: Path) -> tuple[Store, Path | None]:
    """The workspace; or, if its database is damaged, a new one and the place where the damaged one is kept."""
    store = Store(folder, "command")
    try:
        store.upgrade()
        with store.read() as db:
            is_sound = db.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok"
        if is_sound:
            sweep(store)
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


def _put_run(store: Store, source: Path, faults: Mapping[str, str]) -> None:
    # Runs never change, so replacing file by file mends a damaged one and disturbs nobody who is reading a sound one.
    if not (store.runs / source.name).exists():
        mark_run(store, source.name)
    for file in _files_but(source, faults):
        target = store.runs / source.name / file.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        flush(file)
        file.replace(target)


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
