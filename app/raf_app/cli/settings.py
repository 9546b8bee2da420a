"""``raf settings``, and the comparison that informs the choice of an encoder."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated

import typer

from raf_app.cli.history import change_data, change_line
from raf_app.cli.session import emit, open_store, progress, table, tell
from raf_core.data.locales import check_locale
from raf_workspace.data.encoders import check_size, chosen_encoder, encoder_size, set_encoder_size
from raf_workspace.data.locales import current_locale, locale_name, set_locale
from raf_workspace.evaluation.encoders import compare_encoders
from raf_workspace.runs.options import other_encoder_note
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
    encoder: Annotated[
        str | None, typer.Option(metavar="SIZE", help="fast, or accurate, which is larger and slower.")
    ] = None,
) -> None:
    """Show or change the locale, the encoder, when the parser abstains or is sure, and whether it keeps to the bank."""
    locale = None if locale is None else check_locale(locale)  # Before anything is changed or made.
    encoder = None if encoder is None else check_size(encoder)
    store = open_store(create=bool(locale or encoder))
    chosen = set_parser_settings(store, threshold=threshold, strict=strict, precision=precision)
    change = set_locale(store, locale) if locale else None
    if encoder:
        set_encoder_size(store, encoder)
    locale, size, name = current_locale(store), encoder_size(store), chosen_encoder(store)
    emit(
        asdict(chosen) | {"locale": locale, "encoder": size, "encoder_name": name} | change_data(change),
        *([change_line(change)] if change else []),
        f"threshold  {chosen.threshold}",
        f"precision  {chosen.precision}",
        f"strict     {'yes' if chosen.strict else 'no'}",
        f"locale     {locale}, {locale_name(locale)}",
        f"encoder    {size}, {name}",
    )
    if note := other_encoder_note(store):
        tell(note)


@commands.command()
def encoders() -> None:
    """Measure what the larger encoder would gain on your held-out rows, and what it costs for each parse."""
    store = open_store()
    with progress() as on_progress:
        compared = compare_encoders(store, on_progress)
    trials = compared.fast, compared.accurate
    rows = [(each.size, f"{each.exact_match:.1%}", f"{each.milliseconds:.0f} ms", each.encoder) for each in trials]
    emit(compared.to_dict(), *table(["Size", ">Exact match", ">A parse", "Encoder"], rows), compared.sentence)
