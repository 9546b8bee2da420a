"""File locks that show a process is alive. The system frees them however it dies, and a sleeping laptop keeps them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from raf_workspace.storage.store import Store, explained

if TYPE_CHECKING:
    from filelock import BaseFileLock


def take(store: Store, name: str, seconds: float = 0) -> BaseFileLock | None:
    """The lock, now held, or None if another holder keeps it for ``seconds``."""
    from filelock import FileLock, Timeout  # Slow to import, and most commands take no lock.

    with explained(store.folder):
        (store.home / "locks").mkdir(exist_ok=True)
        lock = FileLock(store.home / "locks" / f"{name}.lock", thread_local=False)
        try:
            lock.acquire(timeout=seconds)
        except Timeout:
            return None
    return lock


def is_held(store: Store, name: str) -> bool:
    if (lock := take(store, name)) is None:
        return True
    lock.release()
    return False
