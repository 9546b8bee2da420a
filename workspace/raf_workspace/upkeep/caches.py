"""What a workspace keeps only to save time, and can make again."""

from __future__ import annotations

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from raf_workspace.errors import Conflict
from raf_workspace.jobs.queue import list_jobs
from raf_workspace.storage.store import Store, explained


@dataclass(frozen=True)
class Cache:
    """A folder of ``size`` bytes. One that is ``shared`` with other workspaces is never cleared from here."""

    name: str
    folder: Path
    size: int
    shared: bool


def list_caches(store: Store) -> list[Cache]:
    """Encoder features, what maps, audits and the inbox have worked out, and checkpoints of unfinished training."""
    folders = {"features": store.cache, "derived": store.derived, "checkpoints": store.checkpoints}
    own = (store.folder / "cache", store.checkpoints)
    return [
        Cache(name, folder, folder_size(folder), shared=not any(map(folder.is_relative_to, own)))
        for name, folder in folders.items()
    ]


def clear_caches(store: Store) -> int:
    """Delete the workspace's own caches, and return how many bytes that freed."""
    for job in list_jobs(store, active=True):
        raise Conflict(f"Job {job.id} ({job.kind}) may be using the caches. Wait for it to end, or cancel it.")
    own = [cache for cache in list_caches(store) if not cache.shared and cache.folder.exists()]
    with explained(store.folder):
        for cache in own:
            shutil.rmtree(cache.folder)
    return sum(cache.size for cache in own)


def folder_size(folder: Path) -> int:
    size = 0
    for path in folder.rglob("*"):
        with suppress(OSError):  # A job may have removed it by now.
            size += path.stat().st_size if path.is_file() else 0
    return size


def size_text(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
