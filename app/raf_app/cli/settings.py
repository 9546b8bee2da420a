"""``raf settings``."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated

import typer

from raf_app.cli.history import change_data, change_line
from raf_app.cli.session import emit, open_store
from raf_core.data.locales import check_locale
from raf_workspace.data.locales import current_locale, locale_name, set_locale
from raf_workspace.storage.settings import set_parser_settings

commands = typer.Typer()


@commands.command()
def settings(
    threshold: Annotated[
        float | None, typer.Option(metavar="SHARE", help="About the share of good requests to abstain on.")
    ] = None,
    strict: Annotated[bool | None, typer.Option("--strict/--no-strict", help="Give only the bank's scenarios.")] = None,
    precision: Annotated[
        float | None, typer.Option(metavar="SHARE", help="How often an answer that is marked sure must be right.")
    ] = None,
    locale: Annotated[
        str | None, typer.Option(metavar="NAME", help="The language and its conventions, such as de-DE.")
    ] = None,
) -> None:
    """Show or change the locale, when the parser abstains or is sure, and whether it keeps to the bank."""
    locale = None if locale is None else check_locale(locale)  # Before anything is changed or made.
    store = open_store(create=bool(locale))
    chosen = set_parser_settings(store, threshold=threshold, strict=strict, precision=precision)
    change = set_locale(store, locale) if locale else None
    locale = current_locale(store)
    emit(
        asdict(chosen) | {"locale": locale} | change_data(change),
        *([change_line(change)] if change else []),
        f"threshold  {chosen.threshold}",
        f"precision  {chosen.precision}",
        f"strict     {'yes' if chosen.strict else 'no'}",
        f"locale     {locale}, {locale_name(locale)}",
    )
