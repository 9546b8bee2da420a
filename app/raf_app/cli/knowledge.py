"""``raf values``, ``raf slot`` and ``raf intent``."""

from __future__ import annotations

from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

import typer

from raf_app.cli.data import emit_import, refusing_invalid_rows
from raf_app.cli.history import change_data, change_line, emit_change
from raf_app.cli.options import Limit, pairs
from raf_app.cli.session import emit, open_store, progress, table, tell
from raf_core.data.frames import INTENT, SLOT
from raf_core.data.slot_settings import read_bound, reading_texts
from raf_core.data.slots import check_pattern
from raf_core.errors import RafError
from raf_core.formats.contents import catalog_rows
from raf_core.formats.reading import read_values
from raf_core.wording import listed, plural
from raf_workspace.data.intents import set_intent
from raf_workspace.data.labels import get_label, label_info, list_labels, new_label_remark, resolve_label
from raf_workspace.data.transfer import import_reading, preview_import
from raf_workspace.data.value_upkeep import outside_closed_lists, shared_phrases, suggest_values
from raf_workspace.data.values import Value, add_values, find_values, remove_values, set_slot
from raf_workspace.storage.store import Store

commands = typer.Typer()
values = typer.Typer(help="List the phrases that fill a slot, and what each means.", no_args_is_help=True)
slots = typer.Typer(help="Say what may fill a slot.", no_args_is_help=True)
intents = typer.Typer(help="Say which slots an intent takes, or that it is off-topic.", no_args_is_help=True)
for name, group in {"values": values, "slot": slots, "intent": intents}.items():
    commands.add_typer(group, name=name)
Slot = Annotated[str, typer.Argument(metavar="SLOT", help="Such as SL:city, or city.")]
AnySlot = Annotated[str | None, typer.Argument(metavar="[SLOT]", help="Else every slot.")]
Intent = Annotated[str, typer.Argument(metavar="INTENT", help="Such as IN:book, or book.")]
_SHOWN = 10


@values.command("import")
def import_values_command(
    slot: Slot,
    path: Annotated[
        Path, typer.Argument(metavar="PATH", exists=True, help="A phrase a line, then a tab and its value; or a table.")
    ],
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=NAME", help="A table's column for phrase, value or synonyms. Repeatable."),
    ] = None,
    header: Annotated[
        bool | None, typer.Option("--header/--no-header", help="Whether the first row names the columns.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Else it is detected.")] = None,
    skip_invalid: Annotated[bool, typer.Option("--skip-invalid", help="Take the valid rows, list the rest.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and add nothing.")] = False,
) -> None:
    """Add a file's phrases to a slot, as one undoable step."""
    columns = pairs("--column", "ROLE=NAME, as in phrase=Name", column)
    columns |= {} if header is None else {"header": "yes" if header else "no"}
    store = open_store(create=True)
    slot = new_or_known(store, slot, SLOT)
    with refusing_invalid_rows(), progress() as report:
        reading = read_values(path, slot, columns=columns, encoding=encoding, on_progress=report)
        if dry_run:
            done = preview_import(store, reading, report)
        else:
            done = import_reading(store, reading, skip_invalid=skip_invalid, on_progress=report)
    first = [row[1:] for row in islice(catalog_rows(reading.contents), _SHOWN)]
    repeats = f"; {plural(done.duplicates, 'duplicate')}" if done.duplicates else ""
    data = {
        name: item for name, item in done.to_dict().items() if name in ("duplicates", "rejected", "notes", "change")
    }
    notes = (f"Note: {note}" for note in done.notes)
    lines = (
        f"{'Would add' if dry_run else 'Added'} {plural(done.values, 'phrase')} to {slot}{repeats}.",
        *(table(["Phrase", "Value"], first) if dry_run else ()),
        *notes,
    )
    emit_import(done, {"slot": slot, "added": done.values} | data, lines, dry_run=dry_run, skip_invalid=skip_invalid)


@values.command("add")
def add_values_command(
    slot: Slot,
    phrases: Annotated[list[str], typer.Argument(metavar="PHRASE...", help="Words that fill the slot.")],
    value: Annotated[str, typer.Option(metavar="TEXT", help="What they all mean; else each means itself.")] = "",
) -> None:
    """Add phrases to a slot."""
    store = open_store(create=True)
    change = add_values(store, new_or_known(store, slot, SLOT), [Value(phrase, value) for phrase in phrases])
    emit_change(change, "They were listed already.")


@values.command("list")
def list_values(
    slot: AnySlot = None,
    search: Annotated[str, typer.Option(metavar="TEXT", help="A piece of a phrase or of its value.")] = "",
    limit: Annotated[int | None, typer.Option(min=1, max=10**9, metavar="N", help="At most this many a slot.")] = None,
) -> None:
    """List phrases with their canonical values."""
    store = open_store()
    labels = [known_label(store, slot, SLOT)] if slot else [info.label for info in list_labels(store) if info.phrases]
    pages = {label: find_values(store, label, search=search, limit=limit) for label in labels}
    rows = [(label, value.phrase, value.canonical) for label, page in pages.items() for value in page.items]
    lines = [*table(["Slot", "Phrase", "Value"], rows), f"{len(rows):,} of {sum(p.total for p in pages.values()):,}"]
    emit(
        [dict(zip(("slot", "phrase", "value"), row, strict=True)) for row in rows], *(lines if rows else ["No values."])
    )


@values.command("remove")
def remove_values_command(
    slot: Slot,
    phrases: Annotated[
        list[str] | None, typer.Argument(metavar="PHRASE...", help="A phrase, or a value with all its phrases.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Empty the slot's list.")] = False,
) -> None:
    """Remove phrases from a slot."""
    if bool(phrases) == everything:
        raise RafError("Name the phrases to remove, or else give --all.")
    store = open_store()
    slot = known_label(store, slot, SLOT)
    emit_change(remove_values(store, slot, phrases or None), f"{slot} lists no such phrase.")


@values.command("check")
def check_values(slot: AnySlot = None, limit: Limit = 20) -> None:
    """Report shared phrases and spans outside a closed list, and suggest values from the train rows."""
    store = open_store()
    slot = slot and known_label(store, slot, SLOT)
    shared = shared_phrases(store, slot)
    spans = {"outside": outside_closed_lists(store, slot), "suggested": suggest_values(store, slot)}
    lines = [f"{plural(len(shared), 'phrase')} with more than one value"]
    lines += [f"  {one.slot}  {one.phrase}: {', '.join(v.canonical for v in one.values)}" for one in shared[:limit]]
    for unlisted, what in zip(spans.values(), ("outside a closed list", "of train rows that no list has"), strict=True):
        lines.append(f"{plural(len(unlisted), 'span')} {what}")
        lines += [f"  {one.slot}  {one.phrase} ({plural(one.examples, 'example')})" for one in unlisted[:limit]]
    data = {name: [asdict(one) for one in own[:limit]] for name, own in (spans | {"shared": shared}).items()}
    emit(data, *lines)


@slots.command("set")
def set_slot_command(
    slot: Slot,
    type: Annotated[
        Literal["text", "number", "datetime", "duration", "boolean", "money", "free-text"] | None,
        typer.Option(help="What its words resolve to."),
    ] = None,
    closed: Annotated[bool | None, typer.Option("--closed/--open", help="Whether only its list may fill it.")] = None,
    pattern: Annotated[str | None, typer.Option(metavar="REGEX", help="Words that fill it; '' removes it.")] = None,
    min: Annotated[str | None, typer.Option(metavar="N", help="Its least value; '' or none removes it.")] = None,
    max: Annotated[str | None, typer.Option(metavar="N", help="Its greatest value; '' or none removes it.")] = None,
    prefer: Annotated[
        Literal["past", "future", "auto"] | None, typer.Option(help="Which way a date is read; auto follows the tense.")
    ] = None,
) -> None:
    """Set a slot's type, closedness, pattern, range or preference. With no option, show them."""
    check_pattern(pattern or ""), read_bound(min), read_bound(max)  # A mistake should not leave a new workspace behind.
    store = open_store(create=True)
    slot = new_or_known(store, slot, SLOT)
    change = set_slot(store, slot, type=type, closed=closed, pattern=pattern, min=min, max=max, prefer=prefer)
    info = label_info(store, slot)
    state = f"{slot}: {info.type}, {'closed' if info.closed else 'open'}, {plural(info.phrases, 'phrase')}"
    state += f", pattern {info.pattern}" if info.pattern else ""
    state = ", ".join([state, *reading_texts(info.settings)])
    data = {"slot": slot, **info.settings, "phrases": info.phrases}
    emit(data | change_data(change), *([change_line(change)] if change else []), state)


@intents.command("set")
def set_intent_command(
    intent: Intent,
    off_topic: Annotated[
        bool | None, typer.Option("--off-topic/--on-topic", help="Whether the parser should decline its examples.")
    ] = None,
    slots: Annotated[
        list[str] | None,
        typer.Option("--slot", metavar="SLOT", help="One that it takes in any order. Repeatable; '' for none."),
    ] = None,
    required: Annotated[
        list[str] | None, typer.Option(metavar="SLOT", help="One that it needs. Repeatable; '' for none.")
    ] = None,
) -> None:
    """Set the slots that an intent takes and needs, or mark it as off-topic. With no option, show these."""
    store = open_store(create=True)
    intent = new_or_known(store, intent, INTENT)
    change = set_intent(store, intent, off_topic=off_topic, slots=slots or None, required=required or None)
    info = label_info(store, intent)
    taken = listed([each.slot + " (required)" * each.required for each in info.signature.arguments])
    state = f"{intent} is {'off' if info.off_topic else 'on'}-topic{f', and takes {taken}' if taken else ''}."
    data = {"slots": list(info.signature.by_slot), "required": info.signature.required}
    emit(
        {"intent": intent, "off_topic": info.off_topic} | data | change_data(change),
        change_line(change) if change else state,
    )


def new_or_known(store: Store, name: str, prefix: str) -> str:
    label = resolve_label(store, name, prefix)
    if remark := new_label_remark(store, label):
        tell(remark)
    return label


def known_label(store: Store, name: str, prefix: str) -> str:
    return get_label(store, resolve_label(store, name, prefix)).label
