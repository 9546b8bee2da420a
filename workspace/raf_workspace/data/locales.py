"""The workspace's locale: its language, and its conventions for numbers and dates."""

from __future__ import annotations

from datetime import date
from functools import cache

from sqlalchemy import Connection, select

from raf_core.data.bank import DEFAULT_LOCALE
from raf_core.data.locales import check_locale, conventions
from raf_workspace.storage.editor import editing
from raf_workspace.storage.knowledge import LOCALE, put_locale
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import stated_settings


def current_locale(store: Store) -> str:
    """The locale that was set, else the default."""
    return stated_locale(store) or DEFAULT_LOCALE


def stated_locale(store: Store) -> str:
    """The locale that was set; empty if none was, and so the default holds."""
    with store.read() as db:
        return read_locale(db)


def read_locale(db: Connection) -> str:
    return db.scalar(select(stated_settings.c.value).where(stated_settings.c.id == LOCALE)) or ""


def locale_name(locale: str) -> str:
    """``German (Germany)`` for ``de-DE``."""
    return conventions(locale).english_name or locale


@cache
def offered_locales() -> dict[str, str]:
    """The languages, alone and in their countries, each with its name. Babel has more, which can be typed."""
    from babel.localedata import locale_identifiers

    english, names = conventions("en"), {}
    for language, _, country in (name.partition("_") for name in locale_identifiers()):
        if language in english.languages and country in ("", *english.territories):
            where = f" ({english.territories[country]})" if country else ""
            names["-".join(filter(None, [language, country]))] = english.languages[language] + where
    return dict(sorted(names.items(), key=lambda pair: pair[1]))


def locale_samples(locale: str) -> tuple[str, str]:
    """How a locale writes the number 1500.25, and March 4, 2026."""
    from babel.dates import format_date
    from babel.numbers import format_decimal

    return format_decimal(1500.25, locale=conventions(locale)), format_date(
        date(2026, 3, 4), "short", conventions(locale)
    )


def set_locale(store: Store, locale: str) -> Change | None:
    with editing(store, f"Set the locale to {check_locale(locale)}") as edit:
        put_locale(edit, locale)
    return edit.change
