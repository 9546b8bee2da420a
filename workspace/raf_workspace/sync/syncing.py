"""A sync takes the folder's changes in as one undoable step, and then writes the workspace's out.

It may stop at any moment: the next one goes on from there.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.wording import plural
from raf_workspace.errors import Conflict, WorkspaceError
from raf_workspace.storage import locks
from raf_workspace.storage.editor import editing
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.renames import label_exists, renames_after
from raf_workspace.storage.store import BUSY_SECONDS, Store, current_revision, explained
from raf_workspace.sync.agreements import Agreement, list_folders, note_agreement, note_taken_in, read_agreement
from raf_workspace.sync.folder import read_folder, write_folder
from raf_workspace.sync.merging import RENAME, SyncConflict, merge
from raf_workspace.sync.records import LOOSE_FILES, line_of
from raf_workspace.sync.snapshot import LineSource, apply_lines, read_snapshot

if TYPE_CHECKING:
    from raf_workspace.jobs.queue import Job


@dataclass(frozen=True)
class Synced:
    """The ``change`` to the workspace, if any; the folder's ``files`` that were written or removed; the conflicts."""

    change: Change | None
    files: list[str]
    conflicts: list[SyncConflict]

    def to_dict(self) -> dict[str, Any]:
        """The JSON form that ``raf sync`` prints."""
        sizes = {name: getattr(self.change, name, 0) for name in ("added", "changed", "removed")}
        return asdict(replace(self, change=None)) | {"change": self.change and self.change.id} | sizes


def sync(store: Store, folder: str | PathLike[str], on_progress: OnProgress = ignore_progress) -> Synced:
    """Merge the workspace and a folder both ways, creating the folder if needed. Afterwards they hold the same."""
    path = Path(folder).expanduser().resolve()
    if path == store.folder:
        raise WorkspaceError(f"{path} is the workspace itself. Name another folder to sync with.")
    if (lock := locks.take(store, "sync", BUSY_SECONDS)) is None:
        raise Conflict("Another sync of this workspace is still running. Try again when it ends.")
    try:
        with explained(path):
            return _sync(store, path, on_progress)
    finally:
        lock.release()


def offered_folders(store: Store) -> list[Path]:
    """The folders that a page may sync with: earlier ones, and one inside the workspace.

    A page's user may not own this machine, so cannot name any other path.
    """
    with store.read() as db:
        return list(dict.fromkeys([*list_folders(db), store.folder / "synced"]))


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    return sync(store, job.params["folder"], on_progress).to_dict()


def _sync(store: Store, path: Path, on_progress: OnProgress) -> Synced:
    with store.read() as db:  # The slow part of a first sync, which so holds nobody up.
        agreement, at = read_agreement(db, path), current_revision(db)
        mine = read_snapshot(db, agreement.snapshot, on_progress)
    known = {line: source.file for lines in (agreement.snapshot, mine) for line, source in lines.items()}
    folder = read_folder(path, known, on_progress)
    on_progress(Progress("Merging"))
    with editing(store, f"Sync with {path.name}", on_progress) as edit:
        if current_revision(edit.db) != at:
            mine = read_snapshot(edit.db, mine, on_progress)
        # An emptied folder is no wish to delete everything.
        base = frozenset[str]() if folder.is_new else agreement.base
        merged = merge(base, mine.keys() | _my_renames(edit.db, agreement), folder.lines.keys())
        renames = {line for line in merged.lines if line.startswith(RENAME)}
        leaving = {line: mine[line] for line in mine.keys() - merged.lines}
        arriving = merged.lines - renames - mine.keys()
        apply_lines(edit, leaving, arriving)
        news = [record for record in map(json.loads, renames) if label_exists(edit.db, record["renamed"])]
        if len(news) == 1:
            edit.old_label, edit.new_label = news[0]["renamed"], news[0]["to"]
        edit.summary += f", with {plural(len(merged.conflicts), 'conflict')}" if merged.conflicts else ""
        # A misplaced line is in no file for a moment while it moves, which must not pass for its deletion.
        note_taken_in(edit.db, path, agreement, folder.lines.keys() - folder.misplaced)
    if leaving or arriving:
        with store.read() as db:
            mine = read_snapshot(db, mine, ignore_progress)
    snapshot = mine | dict.fromkeys(renames, LineSource(LOOSE_FILES["renamed"], "renamed", None))
    files = write_folder(store, folder, {line: source.file for line, source in snapshot.items()})
    with store.write() as db:
        note_agreement(db, path, edit.revision if edit.change else edit.revision - 1, snapshot)
    return Synced(edit.change, files, merged.conflicts)


def _my_renames(db: Connection, agreement: Agreement) -> set[str]:
    """The renames that were agreed on and those made since, but for old names that are in use again."""
    names = {
        record["renamed"]: record["to"]
        for record in (json.loads(line) for line in agreement.base if line.startswith(RENAME))
    }
    if agreement.revision is not None:
        names |= {rename.old: rename.new for rename in renames_after(db, agreement.revision) if rename.new}
    return {line_of({"renamed": old, "to": new}) for old, new in names.items() if not label_exists(db, old)}
