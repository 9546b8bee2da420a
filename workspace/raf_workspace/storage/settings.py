"""Settings that belong to a workspace. They are not part of the history."""

from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from raf_core.pipeline.decide import DEFAULT_THRESHOLD
from raf_core.pipeline.track_record import DEFAULT_PRECISION
from raf_workspace.errors import WorkspaceError
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import settings


@dataclass(frozen=True)
class ParserSettings:
    """The parser abstains below a familiarity of ``threshold``; if ``strict``, it keeps to the bank's scenarios.

    ``precision`` is how often an answer that it marks as sure must be right.
    """

    threshold: float = DEFAULT_THRESHOLD
    strict: bool = False
    precision: float = DEFAULT_PRECISION


def get_setting(store: Store, key: str, default: Any = None) -> Any:
    with store.read() as db:
        return read_setting(db, key, default)


def set_setting(store: Store, key: str, value: Any) -> None:
    """Keep any JSON value under a key; None removes it."""
    with store.write() as db:
        write_setting(db, key, value)


def parser_settings(store: Store) -> ParserSettings:
    with store.read() as db:
        return ParserSettings(*(read_setting(db, each.name, each.default) for each in fields(ParserSettings)))


def set_parser_settings(
    store: Store, *, threshold: float | None = None, strict: bool | None = None, precision: float | None = None
) -> ParserSettings:
    """Change the settings that are given."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise WorkspaceError(f"The threshold {threshold} must be from 0 (never abstain) to 1.")
    if precision is not None and not 0.5 <= precision <= 1:
        raise WorkspaceError(f"The precision {precision} must be from 0.5 to 1, such as 0.95 for 19 right in 20.")
    with store.write() as db:
        for key, value in (("threshold", threshold), ("strict", strict), ("precision", precision)):
            if value is not None:
                write_setting(db, key, value)
    return parser_settings(store)


def read_setting(db: Connection, key: str, default: Any = None) -> Any:
    value = db.scalar(select(settings.c.value).where(settings.c.key == key))
    return default if value is None else value


def write_setting(db: Connection, key: str, value: Any) -> None:
    db.execute(delete(settings).where(settings.c.key == key))
    if value is not None:
        db.execute(insert(settings).values(key=key, value=value))
