"""The cache of an encoder's outputs on disk."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import numpy as np

Ids = tuple[int, ...]
Outputs = tuple[np.ndarray, np.ndarray]
"""A text's ``[tokens, features]`` and its sentence vector, in half precision."""

_IS_PRIVATE = ContextVar("is_private", default=False)


@contextmanager
def nothing_cached() -> Iterator[None]:
    """Within the block, this thread adds to no cache: features would give away what a service's clients said."""
    token = _IS_PRIVATE.set(True)
    try:
        yield
    finally:
        _IS_PRIVATE.reset(token)


class FeatureCache:
    """Outputs by a hash of the token ids, in a SQLite file for one encoder, shared safely between processes.

    It only saves time: a damaged file is started again, and a locked or full one is passed over.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, wanted: Iterable[Ids]) -> dict[Ids, Outputs]:
        """The outputs of those that are stored."""
        stored: dict[Ids, Outputs] = {}

        def read(database: sqlite3.Connection) -> None:
            for ids in wanted:
                query = "SELECT tokens, sentence FROM features WHERE key = ?"
                if row := database.execute(query, (_key(ids),)).fetchone():
                    stored[ids] = np.frombuffer(row[0], "<f2").reshape(len(ids), -1), np.frombuffer(row[1], "<f2")

        self._attempt(read)
        return stored

    def put(self, outputs: Mapping[Ids, Outputs]) -> None:
        if _IS_PRIVATE.get():
            return
        rows = [(_key(ids), tokens.tobytes(), sentence.tobytes()) for ids, (tokens, sentence) in outputs.items()]
        self._attempt(lambda database: database.executemany("INSERT OR IGNORE INTO features VALUES (?, ?, ?)", rows))

    def _attempt(self, work: Callable[[sqlite3.Connection], object]) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=20)) as database, database:
                database.execute("PRAGMA page_size = 8192")
                database.execute("PRAGMA journal_mode = WAL")
                database.execute("PRAGMA synchronous = NORMAL")
                database.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, tokens, sentence)")
                work(database)
        except (sqlite3.OperationalError, OSError):
            pass
        except (sqlite3.DatabaseError, ValueError, TypeError):
            for suffix in ("", "-wal", "-shm"):
                with suppress(OSError):
                    Path(f"{self.path}{suffix}").unlink()


def _key(ids: Ids) -> bytes:
    return hashlib.blake2b(repr(ids).encode(), digest_size=16).digest()
