"""Erasing a text for good: from the database, its history, the caches, the runs and the kept backups."""

from __future__ import annotations

import os
import shutil
import time
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import delete, update

from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.wording import listed
from raf_workspace.errors import Conflict, WorkspaceError
from raf_workspace.jobs.queue import cancel_job, list_jobs
from raf_workspace.runs.files import flush
from raf_workspace.runs.forgetting import learns_from, lineage
from raf_workspace.runs.records import Run, list_runs
from raf_workspace.storage import tables
from raf_workspace.storage.rows import fold
from raf_workspace.storage.scrubbing import Test, Version, find_versions, scrub_content, scrub_records, texts_of
from raf_workspace.storage.settings import write_setting
from raf_workspace.storage.store import DATABASE, Store, explained
from raf_workspace.storage.temporary_files import mark_run, scratch, sweep
from raf_workspace.sync.agreements import forget_texts, list_folders
from raf_workspace.upkeep.backups import list_backups, unpack
from raf_workspace.upkeep.caches import list_caches
from raf_workspace.upkeep.shrinking import note_in_history, rewrite_database

_REMADE = ("refresh", "map", "growth", "inbox")
"""Jobs that pages start by themselves. Cancelling one loses nothing."""
_NOUNS = {"label": "description", "slot": "pattern", "extra": "export data", "signature": "tool"}


@dataclass(frozen=True)
class Found:
    """Something that has the text. One that is ``deleted`` is only in the history."""

    kind: str
    text: str
    deleted: bool


@dataclass(frozen=True)
class Erasure:
    """What has a text, or had it. The ``runs`` learned from it, and go whole, since weights cannot forget.

    ``backups`` are those that were rewritten. ``unreached`` has a sentence for each kind of copy that must be dealt
    with elsewhere.
    """

    found: Sequence[Found]
    runs: Sequence[Run]
    unreached: Sequence[str]
    backups: Sequence[Path] = ()


def preview_erasure(store: Store, text: str) -> Erasure:
    """What ``erase`` would remove from the workspace itself. Case and the amount of white space do not count."""
    test = _test_for(text)
    with store.read() as db:
        versions, folders = find_versions(db, test), list_folders(db)
    found: dict[tuple[str, object, str], Found] = {}
    for each in versions:  # Today's come first.
        texts = texts_of(each.kind, each.row)
        shown = texts[0] if each.kind == "example" else next(filter(test, texts))
        item = Found(_NOUNS.get(each.kind, each.kind), shown, each.until is not None)
        found.setdefault((each.kind, each.row["id"], shown), item)
    unreached = ["Packages, exports, job files, service logs and backups that are kept outside the workspace."]
    unreached += [f"The folder {folder}, until you sync it again, and its git history." for folder in folders]
    unreached += [f"The shared cache {cache.folder}; delete it." for cache in list_caches(store) if cache.shared]
    return Erasure(list(found.values()), _runs_that_saw(store, versions), unreached)


def erase(store: Store, text: str, on_progress: OnProgress = ignore_progress) -> Erasure:
    """Remove all that has the text. It cannot be undone. If it is stopped midway, erasing again finishes it."""
    _wait_for_jobs(store)
    erasure = preview_erasure(store, text)
    rewritten, unreached, backups = [], list(erasure.unreached), list_backups(store)
    for done, path in enumerate(backups):
        on_progress(Progress("Searching the backups", done, len(backups)))
        try:
            rewritten += [path] * _erase_in_backup(store, path, text)
        except WorkspaceError as error:
            unreached.append(f"The backup {path}; delete it, or erase again. {error}")
    on_progress(Progress("Erasing"))
    _scrub(store, text, store)
    rewrite_database(store)
    with explained(store.folder):
        for cache in list_caches(store):
            if not cache.shared and cache.folder.exists():
                shutil.rmtree(cache.folder)
        for log in store.folder.glob("*.log"):
            log.write_bytes(b"")
    if strays := set(store.runs.glob("*/")) - {run.folder for run in list_runs(store)}:
        unreached.append(
            f"Folders that a restore left in {store.runs}: {listed(sorted(each.name for each in strays))}."
        )
    return replace(erasure, backups=rewritten, unreached=unreached)


def _test_for(text: str) -> Test:
    if not (wanted := fold(text)):
        raise WorkspaceError("There is no text to erase. Give a name, a number or a sentence.")
    return lambda other: wanted in fold(other)


def _wait_for_jobs(store: Store) -> None:
    deadline = time.monotonic() + 30
    while active := list_jobs(store, active=True):
        for job in active:
            if job.kind not in _REMADE or time.monotonic() > deadline:
                raise Conflict(f"Job {job.id} ({job.kind}) may be using the text. Wait for it to end, or cancel it.")
            cancel_job(store, job.id)
        time.sleep(0.2)


def _runs_that_saw(store: Store, versions: Sequence[Version]) -> list[Run]:
    def saw(run: Run) -> bool:
        return any(each.held_at(run.revision) and learns_from(run, each.kind, each.row) for each in versions)

    runs = list_runs(store)
    return [run for run in runs if any(map(saw, lineage(run, runs)))]


def _scrub(store: Store, text: str, home: Store) -> tuple[bool, list[Run]]:
    """Whether the database had the text, and the runs that went. ``home`` is the workspace that has their folders."""
    test = _test_for(text)
    with store.write() as db:
        versions = find_versions(db, test)
        doomed, renamed = _runs_that_saw(store, versions), [run for run in list_runs(store) if test(run.name)]
        for run in renamed:
            unnamed = {"name": "", "options": vars(run.options) | {"name": ""}}
            db.execute(update(tables.runs).where(tables.runs.c.id == int(run.id)).values(unnamed))
        for run in doomed:
            db.execute(delete(tables.runs).where(tables.runs.c.id == int(run.id)))
            mark_run(home, run.folder.name)
            if run.active:
                write_setting(db, "active_run", None)
        scrub_content(db, versions, test)
        forget_texts(db, text)
        if had_it := bool(scrub_records(db, test) or versions or renamed):
            note_in_history(db, "Erase a text", store.source, affects_runs=bool(versions))
    sweep(home)
    return had_it, doomed


def _erase_in_backup(store: Store, path: Path, text: str) -> bool:
    """Replace the backup by one without the text, if it has it."""
    with explained(store.folder), scratch(store, "erase") as folder:
        unpack(path, folder, runs=False)
        # A database's free pages may hold the text though no row does.
        is_in_bytes = text.encode().lower() in (folder / DATABASE).read_bytes().lower()
        copy = Store.open(folder, source=store.source)
        try:
            had_it, doomed = _scrub(copy, text, store)
            rewrite_database(copy)
        finally:
            copy.close()
        if not (had_it or is_in_bytes):
            return False
        draft, written = copy.database, path.stat()
        if path.suffix == ".zip":
            draft, dropped = folder / "draft", (DATABASE, *(f"runs/{run.folder.name}/" for run in doomed))
            with zipfile.ZipFile(path) as old, zipfile.ZipFile(draft, "w", strict_timestamps=False) as new:
                new.write(copy.database, DATABASE, zipfile.ZIP_DEFLATED, compresslevel=1)
                for member in (each for each in old.infolist() if not each.filename.startswith(dropped)):
                    with old.open(member) as source, new.open(member.filename, "w", force_zip64=True) as target:
                        shutil.copyfileobj(source, target)
        flush(draft)
        os.utime(draft, (written.st_atime, written.st_mtime))  # Backups are listed by their times.
        draft.replace(path)
    return True
