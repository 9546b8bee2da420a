"""A sync takes the folder's changes in as one undoable step, and then writes the workspace's out.

It may stop at any moment: the next one goes on from there.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from raf_core.errors import KnowledgeError
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.wording import plural
from raf_workspace.errors import Conflict, WorkspaceError
from raf_workspace.storage import locks
from raf_workspace.storage.editor import Editor, editing
from raf_workspace.storage.renames import label_exists, renames_after
from raf_workspace.storage.rows import content_id
from raf_workspace.storage.store import BUSY_SECONDS, Store, current_revision, explained
from raf_workspace.sync.agreements import Agreed, Agreement, list_folders, note_merge, note_written, read_agreement
from raf_workspace.sync.fingerprints import fingerprint, labels_in
from raf_workspace.sync.folder import MARKER, plan_files, read_folder, read_lines, write_folder
from raf_workspace.sync.merging import RENAME, Merged, merge, with_distinct_keys
from raf_workspace.sync.records import LOOSE_FILES, Keys, line_of
from raf_workspace.sync.report import DeletionRefused, Synced, is_mass_deletion
from raf_workspace.sync.snapshot import LineSource, apply_lines, read_snapshot

if TYPE_CHECKING:
    from raf_workspace.jobs.queue import Job

SHOWN = 50
"""How many of the incoming records a report has, and of each of its lists a page."""
_Snapshot = dict[str, LineSource]


def sync(
    store: Store,
    folder: str | PathLike[str],
    on_progress: OnProgress = ignore_progress,
    *,
    dry_run: bool = False,
    allow_deletes: bool | str = False,
) -> Synced:
    """Merge the workspace and a folder both ways, creating the folder if needed. Afterwards they hold the same.

    A mass deletion raises ``DeletionRefused``, unless ``allow_deletes`` is true or the ``receipt`` of its preview.
    A ``dry_run`` changes nothing.
    """
    path = Path(folder).expanduser().resolve()
    if path == store.folder:
        raise WorkspaceError(f"{path} is the workspace itself. Name another folder to sync with.")
    if (lock := locks.take(store, "sync", BUSY_SECONDS)) is None:
        raise Conflict("Another sync of this workspace is still running. Try again when it ends.")
    try:
        with explained(path):
            return _sync(store, path, on_progress, dry_run, allow_deletes)
    finally:
        lock.release()


def offered_folders(store: Store) -> list[Path]:
    """The folders that a page offers: earlier ones, the latest first, and one inside the workspace."""
    with store.read() as db:
        return list(dict.fromkeys([*list_folders(db), store.folder / "synced"]))


def typed_folder(store: Store, typed: str, *, is_shared: bool) -> Path:
    """The folder that a page's user names. If the workbench ``is_shared``, they may not own this machine."""
    if not typed.strip() or not typed.isprintable():
        raise WorkspaceError("Name a folder to sync with.")
    with explained(Path(typed)):
        path = Path(os.path.expanduser(typed.strip())).resolve()  # noqa: PTH111 - Path raises on ~ with no such user.
        if path in offered_folders(store):
            return path
        if is_shared:
            problem = "A shared workbench cannot reach a new folder, so nothing was synced. Run"
        elif path.is_dir() and any(path.iterdir()) and not (path / MARKER).exists():
            problem = f"{path} holds other files, so nothing was synced. Name an empty folder, or run"
        else:
            return path
    raise WorkspaceError(f"{problem} `raf sync` with this folder once, and then it works here.")


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    """A sync that needs confirming ends as its preview."""
    is_preview, allowed = job.params.get("dry_run", False), job.params.get("receipt", False)
    try:
        done = sync(store, job.params["folder"], on_progress, dry_run=is_preview, allow_deletes=allowed)
    except DeletionRefused as refusal:
        done, is_preview = refusal.preview, True
    shown = {"is_preview": is_preview, "losses": done.losses, "receipt": done.receipt, "deletions": len(done.deleted)}
    return replace(done, deleted=done.deleted[:SHOWN]).to_dict() | shown


def _sync(store: Store, path: Path, on_progress: OnProgress, dry_run: bool, allow_deletes: bool | str) -> Synced:
    folder = read_folder(path)
    with store.read() as db:  # The slow part of a first sync, which so holds nobody up.
        agreement, at = read_agreement(db, path), current_revision(db)
        agreed = ((one.line, agreement.lines.get(content_id(one.line))) for one in folder.written)
        earlier = {line: LineSource(*old.source) for line, old in agreed if old and old.source}
        mine = read_snapshot(db, earlier, on_progress)
    known = {line: source.file for lines in (earlier, mine) for line, source in lines.items()}
    theirs, at_home = read_lines(folder, known, _keys(mine, agreement), on_progress)
    on_progress(Progress("Merging"))
    with editing(store, f"Sync with {path.name}", on_progress) as edit:
        if current_revision(edit.db) != at:
            agreement, mine = read_agreement(edit.db, path), read_snapshot(edit.db, mine, on_progress)
        # An emptied folder is no wish to delete everything.
        base = agreement.lines if folder.format else {}
        ours = _keys(mine, agreement)
        merged = merge(base, agreement.unsure, ours | _my_renames(edit.db, agreement), theirs, agreement.erased)
        incoming, deleted, after = _take_in(edit, merged, mine, ours)
        keys = {line: merged.lines.get(line, key) for line, key in _keys(after, agreement).items()}
        keys = with_distinct_keys(keys, mine)
        plan = plan_files(folder, {line: source.file for line, source in after.items()}, keys)
        fates = replace(merged, lines=keys).fates(theirs)
        done = Synced(
            change=None,
            **{name: getattr(edit.change, name, 0) for name in ("added", "changed", "removed")},
            files=sorted(plan),
            conflicts=merged.conflicts,
            incoming=list(map(json.loads, incoming[:SHOWN])),
            deleted=list(map(json.loads, deleted)),
            deleted_from_folder=sum(not (new or line.startswith(RENAME)) for line, new in fates.items()),
            held_out=sorted({reason.text for reason in edit.held_out}),
            needs_confirmation=is_mass_deletion(deleted, mine),
        )
        if dry_run:
            edit.db.rollback()
            return done
        if done.needs_confirmation and allow_deletes not in (True, done.receipt):
            raise DeletionRefused(done)
        revision = current_revision(edit.db)
        leaving, coming = (set(map(content_id, lines)) for lines in (fates, after.keys() - at_home))
        last = revision if agreement.revision is None else agreement.revision
        note_merge(edit.db, path, last, _agreed(agreement, theirs | keys, after), leaving, coming)
    write_folder(store, folder, plan)
    with store.write() as db:
        note_written(db, path, revision, agreement.erased)
    return replace(done, change=edit.change)


def _take_in(edit: Editor, merged: Merged, mine: _Snapshot, keys: Keys) -> tuple[list[str], list[str], _Snapshot]:
    """Save the merge. Returns the lines that the workspace gains, those that it loses, and all that it then has."""
    renames = {line for line in merged.lines if line.startswith(RENAME)}
    fates, arriving = merged.fates(keys), merged.lines.keys() - renames - mine.keys()
    apply_lines(edit, {line: mine[line] for line in fates}, arriving, {new: old for old, new in fates.items() if new})
    news = [record for record in map(json.loads, renames) if label_exists(edit.db, record["renamed"])]
    if len(news) == 1:
        edit.old_label, edit.new_label = news[0]["renamed"], news[0]["to"]
    edit.summary += f", with {plural(len(merged.conflicts), 'conflict')}" if merged.conflicts else ""
    try:
        edit.save(refuse_leaks=False)
    except KnowledgeError as error:
        raise Conflict(f"Nothing was synced, because the templates would not fit together. {error}") from None
    after = read_snapshot(edit.db, mine, ignore_progress) if fates or arriving else mine
    return (
        sorted(after.keys() - mine.keys()),
        [line for line, new in fates.items() if new is None],
        after | dict.fromkeys(renames, LineSource(LOOSE_FILES["renamed"], "renamed", None)),
    )


def _keys(mine: _Snapshot, agreement: Agreement) -> Keys:
    """The workspace's lines. An example keeps the id that its row had in the folder, however it was edited."""
    keys = {old.source[2]: old.key for old in agreement.lines.values() if old.key and old.source}
    return {line: keys.get(source.id) if source.kind == "example" else None for line, source in mine.items()}


def _agreed(earlier: Agreement, lines: Keys, sources: Mapping[str, LineSource]) -> dict[str, Agreed]:
    agreed = {}
    for line, key in lines.items():
        old = earlier.lines.get(id := content_id(line))
        agreed[id] = Agreed(old.marks if old else fingerprint(json.loads(line)), key, sources.get(line))
    return agreed


def _my_renames(db: Connection, agreement: Agreement) -> Keys:
    """The renames that were agreed on and those made since, but for old names that are in use again."""
    agreed = (old.marks for old in agreement.lines.values() if "renamed" in old.marks and old.source)
    names = {labels_in(marks["renamed"])[0]: labels_in(marks["to"])[0] for marks in agreed}
    if agreement.revision is not None:
        names |= {rename.old: rename.new for rename in renames_after(db, agreement.revision) if rename.new}
    return dict.fromkeys(
        line_of({"renamed": old, "to": new}) for old, new in names.items() if not label_exists(db, old)
    )
