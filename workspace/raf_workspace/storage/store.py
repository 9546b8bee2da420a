"""A workspace's folder and its database: opening, upgrading, and the two kinds of transaction."""

from __future__ import annotations

import copy
import errno
import os
import shutil
import sqlite3
import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, select
from sqlalchemy.exc import DBAPIError

from raf_core.errors import RafError
from raf_workspace.errors import Damaged, NotFound, WorkspaceError
from raf_workspace.storage import tables
from raf_workspace.storage.suitability import check_machine
from raf_workspace.storage.temporary_files import scratch, sweep

DATABASE = "workspace.db"
BUSY_SECONDS = 300
"""How long a writer waits for its turn. Importing a million rows holds the database for minutes."""
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Store:
    """An open workspace. Threads may share one, and any number of processes may open the same folder.

    ``source`` is what the history says of changes made through it: ``page``, ``command`` or ``python``.
    A ``read_only`` workspace is read from a private copy of its database in ``home``, which is otherwise ``folder``.
    SQLite could neither share its log nor be upgraded in place.
    """

    def __init__(self, folder: Path, source: str, *, read_only: bool = False) -> None:
        self.folder, self.source, self.read_only = folder, source, read_only
        self.author = next(filter(None, map(os.environ.get, ("RAF_AUTHOR", "USER", "USERNAME"))), "")
        self.seen: int | None = None
        self._viewed: Store | None = None  # Keeps the store that owns the connections alive.
        self._rehearsed: Connection | None = None
        self.memo: dict[Any, Any] = {}  # For what is slow to read. Each entry holds what tells that it is still true.
        self._private = TemporaryDirectory(prefix="raf-read-only-") if read_only else None
        self.home = Path(self._private.name) if self._private else folder
        self.database = self.home / DATABASE
        self.runs = folder / "runs"
        self.backups = folder / "backups"
        self.checkpoints = folder / "checkpoints"
        self.derived = self.home / "cache" / "derived"
        self._engine = create_engine(
            URL.create("sqlite", database=str(self.database)),
            # Transactions are begun below, since the driver would not begin them as IMMEDIATE.
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
        )
        event.listen(self._engine, "connect", _configure)
        weakref.finalize(self, _release, self._engine, self._private)

    @classmethod
    def open(cls, folder: str | PathLike[str], *, create: bool = True, source: str = "python") -> Store:
        """Open the workspace in a folder. Without ``create``, the folder must be a workspace already, or empty."""
        store = cls(Path(folder).expanduser().resolve(), source)
        with explained(store.folder):
            if store.folder.exists() and not store.folder.is_dir():
                raise WorkspaceError(f"{store.folder} is a file, but a workspace is a folder. Name a folder.")
            if not (create or store.database.exists() or (store.folder.is_dir() and not any(store.folder.iterdir()))):
                raise NotFound(
                    f"There is no workspace in {store.folder}. Start one with `raf import FILE` or `raf ui`, "
                    "or name yours with --workspace."
                )
            if store.database.exists() and not all(os.access(path, os.W_OK) for path in (store.folder, store.database)):
                store = cls(store.folder, source, read_only=True)
                _copy_read_only(store.folder, store.home)
            check_machine(store.home)
            store.folder.mkdir(parents=True, exist_ok=True)
            store.upgrade()
        if not store.read_only:
            sweep(store)
        return store

    def as_seen(self, revision: int) -> Store:
        """This workspace, for edits that someone planned while looking at a revision.

        Labels that were renamed since are followed. Naming a label that was removed since, or the id of an example
        that was changed since, raises ``StaleEdit``.
        """
        view = copy.copy(self)
        view.seen, view._viewed = revision, self
        return view

    @contextmanager
    def rehearsal(self) -> Iterator[Store]:
        """This workspace, for edits that only the block sees, and that leave no trace. Other writers wait meanwhile."""
        with self._transaction("BEGIN IMMEDIATE") as db:
            view = copy.copy(self)
            view._rehearsed, view.memo, view.read_only = db, dict(self.memo), False
            yield view
            db.rollback()

    @property
    def cache(self) -> Path:
        """The folder for encoder features: ``RAF_CACHE`` if that is set, so that workspaces can share one."""
        shared = os.environ.get("RAF_CACHE")
        return Path(shared).expanduser().resolve() if shared else self.home / "cache" / "features"

    def read(self) -> AbstractContextManager[Connection]:
        """A transaction that sees one state of the workspace, and never waits for writers."""
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[Connection]:
        """A transaction that is on disk when the block ends, or leaves no trace if the block raises. Never nest two."""
        if self.read_only:
            raise WorkspaceError(
                f"The workspace in {self.folder} is read-only, so nothing was saved. It can be looked at, exported "
                "and backed up. To change it, check its permissions or work on a copy."
            )
        return self._transaction("BEGIN IMMEDIATE")

    def revision(self) -> int:
        """A number that grows with every change to the content."""
        with self.read() as db:
            return current_revision(db)

    def close(self) -> None:
        """Close the idle connections. Using the store again opens new ones."""
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        if self._rehearsed:
            yield self._rehearsed
            return
        with explained(self.folder), self._engine.connect() as db:
            db.exec_driver_sql(begin)
            yield db
            db.commit()

    def upgrade(self) -> None:
        """Create the tables, or migrate those of an older release after backing them up."""
        with self.read() as db:
            if self._version(db) == tables.SCHEMA_VERSION:
                return
        from raf_workspace.storage.migrations import upgrade  # Alembic is slow to import, and rarely needed.

        with self._transaction("BEGIN IMMEDIATE") as db:
            version = self._version(db)
            if version not in (None, tables.SCHEMA_VERSION) and not self.read_only:
                self.backups.mkdir(exist_ok=True)
                with scratch(self, "upgrade") as drafts:
                    copy_database(self.database, drafts / DATABASE)
                    shutil.move(
                        drafts / DATABASE, self.backups / f"format-{version}-{time.strftime('%Y%m%d-%H%M%S')}.db"
                    )
            upgrade(db)

    def _version(self, db: Connection) -> str | None:
        names = db.exec_driver_sql("SELECT name FROM sqlite_master WHERE type = 'table'").scalars().all()
        if not names:
            return None
        if "alembic_version" not in names:
            raise WorkspaceError(f"{self.database} belongs to another program. Choose another folder.")
        version: str = db.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()
        if version > tables.SCHEMA_VERSION:
            raise WorkspaceError(
                f"The workspace in {self.folder} has format {version}, and this version of RAF Workbench reads up to "
                f"{tables.SCHEMA_VERSION}. Upgrade RAF Workbench. Nothing was changed."
            )
        return version


def copy_database(source: Path, target: Path) -> None:
    """Write a consistent copy of a database, even while others write to it."""
    with (
        explained(source.parent),
        closing(sqlite3.connect(source, timeout=BUSY_SECONDS)) as original,
        closing(sqlite3.connect(target)) as duplicate,
    ):
        original.backup(duplicate)


def _copy_read_only(folder: Path, target: Path) -> None:
    if (folder / f"{DATABASE}-shm").exists():  # Someone who may write has it open.
        copy_database(folder / DATABASE, target / DATABASE)
        return
    for name in (DATABASE, f"{DATABASE}-wal"):
        if (folder / name).exists():
            shutil.copyfile(folder / name, target / name)


def _release(engine: Engine, private: TemporaryDirectory[str] | None) -> None:
    engine.dispose()
    if private:
        private.cleanup()


def current_revision(db: Connection) -> int:
    return db.scalar(select(func.max(tables.changes.c.id))) or 0


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    # Processes that create one database at the same moment race for WAL mode, which ignores the busy timeout.
    for tries_left in reversed(range(100)):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if not tries_left or not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            time.sleep(0.1)
    for pragma in ("foreign_keys = ON", "synchronous = FULL", "cache_size = -32000", "journal_size_limit = 16000000"):
        connection.execute(f"PRAGMA {pragma}")


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn failures of the disk or the database into a ``WorkspaceError`` that says what to do."""
    try:
        yield
    except (DBAPIError, sqlite3.Error, OSError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        if getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise Damaged(f"The database in {folder} is damaged ({cause}). Use `raf restore BACKUP`.") from error
        if (message := _explain(cause, folder)) is None:
            raise
        raise WorkspaceError(message) from error
    except UnicodeEncodeError as error:
        raise WorkspaceError(f"{error.object[:60]!r} is not valid Unicode text. Type it again.") from error
    except Exception as error:
        # Libraries that write weights wrap the system's error in their own.
        if any(os.strerror(code) in str(error) for code in _NO_ROOM) and not isinstance(error, RafError):
            raise WorkspaceError(_explain(OSError(errno.ENOSPC, ""), folder)) from error
        raise


def _explain(error: BaseException | None, folder: Path) -> str | None:
    name = getattr(error, "sqlite_errorname", "")
    if name == "SQLITE_FULL" or getattr(error, "errno", None) in _NO_ROOM:
        return (
            f"The disk that holds {folder} is full, so this step was not saved; all earlier work is safe. "
            "Free some space (clearing the caches may help) and try again."
        )
    if name.startswith("SQLITE_IOERR"):
        return (
            f"The disk that holds {folder} refused a read or write, so this step was not saved. "
            "Check that it is connected and not full, and try again."
        )
    if name.startswith("SQLITE_BUSY"):
        return f"Another program has been writing to {folder} for {BUSY_SECONDS} seconds. Try again when it ends."
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
        return f"The database in {folder} cannot be opened for writing. Check that it is there, and its permissions."
    if isinstance(error, OSError):
        return f"Cannot use {error.filename or folder}: {error.strerror or error}. Check the path and its permissions."
    return None
