"""Making the database smaller. SQLite reuses the room of deleted rows, but never gives it back by itself."""

from __future__ import annotations

import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select

from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_workspace.jobs.queue import Job
from raf_workspace.storage.history import count_edits
from raf_workspace.storage.scrubbing import drop_unused_versions
from raf_workspace.storage.store import BUSY_SECONDS, DATABASE, Store, explained
from raf_workspace.storage.tables import changes, decisions, jobs, runs
from raf_workspace.storage.temporary_files import sweep

_KEPT_JOBS = 100


@dataclass(frozen=True)
class Shrunk:
    """The database's size in bytes ``before`` and ``after``, and how many changes were ``forgotten``."""

    before: int
    after: int
    forgotten: int


def database_size(store: Store) -> int:
    return sum(path.stat().st_size for path in (store.database, *store.folder.glob(f"{DATABASE}-wal")))


def shrink(store: Store, *, forget_history: bool = False, on_progress: OnProgress = ignore_progress) -> Shrunk:
    """Drop old jobs, and give the free room back to the disk.

    With ``forget_history``, no change made so far can be seen or undone afterwards. Runs keep their snapshots.
    """
    before = database_size(store)
    on_progress(Progress("Dropping what nothing uses"))
    sweep(store)
    with store.write() as db:
        recent = select(jobs.c.id).order_by(jobs.c.id.desc()).limit(_KEPT_JOBS)
        newest = select(func.max(jobs.c.id)).group_by(jobs.c.kind)
        db.execute(delete(jobs).where(jobs.c.finished.is_not(None), jobs.c.id.not_in(recent), jobs.c.id.not_in(newest)))
        forgotten = _forget_history(store, db) if forget_history else 0
    on_progress(Progress("Rewriting the database"))
    rewrite_database(store)
    return Shrunk(before, database_size(store), forgotten)


def rewrite_database(store: Store) -> None:
    """Write the file afresh and empty its log, which leaves no trace of deleted rows in either."""
    with explained(store.folder), closing(sqlite3.connect(store.database, timeout=BUSY_SECONDS)) as database:
        database.execute("VACUUM")  # It cannot run inside a transaction, and is atomic by itself.
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    return asdict(shrink(store, forget_history=job.params["forget_history"], on_progress=on_progress))


def note_in_history(db: Connection, summary: str, source: str, *, affects_runs: bool = False) -> None:
    """Add a history entry that changes no row. It raises the revision, so that open pages reload."""
    sizes = dict.fromkeys(("added", "changed", "removed", "test_rows"), 0)
    note = {"at": time.time(), "summary": summary, "source": source, "affects_runs": affects_runs}
    db.execute(insert(changes).values(note | sizes))


def _forget_history(store: Store, db: Connection) -> int:
    undone = select(changes.c.id).where(changes.c.undone_by.is_not(None))
    db.execute(delete(decisions).where(decisions.c.change_id.in_(undone)))
    # A job's parameters may hold pasted text. The latest training is kept, since it may be resumed.
    last_training = select(jobs.c.id).where(jobs.c.kind == "train").order_by(jobs.c.id.desc()).limit(1)
    db.execute(delete(jobs).where(jobs.c.finished.is_not(None), jobs.c.id.not_in(last_training)))
    unseen = any(count_edits(db, revision) for revision in set(db.scalars(select(runs.c.revision))))
    if forgotten := db.execute(delete(changes)).rowcount:
        note_in_history(db, "Forget the history", store.source, affects_runs=unseen)
        shutil.rmtree(store.derived, ignore_errors=True)
    drop_unused_versions(db)
    return forgotten
