"""The workspace's locale: its language, and its conventions for numbers and dates."""

from __future__ import annotations

from sqlalchemy import Connection, select

from raf_core.data.locales import check_locale
from raf_workspace.storage.editor import editing
from raf_workspace.storage.knowledge import LOCALE, put_locale
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import stated_settings


def stated_locale(store: Store) -> str:
    """The locale that was set; empty if none was, and so the default holds."""
    with store.read() as db:
        return read_locale(db)


def read_locale(db: Connection) -> str:
    return db.scalar(select(stated_settings.c.value).where(stated_settings.c.id == LOCALE)) or ""


def set_locale(store: Store, locale: str) -> Change | None:
    with editing(store, f"Set the locale to {check_locale(locale)}") as edit:
        put_locale(edit, locale)
    return edit.change
