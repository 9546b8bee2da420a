"""``raf import``, ``raf export``, ``raf split`` and ``raf example``."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from raf_app.cli.history import change_line, emit_change
from raf_app.cli.options import Expect, Limit, OnlyDomain, OpenIntents, SplitName, pairs
from raf_app.cli.session import emit, open_store, progress, session, table, tell
from raf_core.data.examples import DEFAULT_DOMAIN, make_example
from raf_core.data.notation import write_frame
from raf_core.errors import RafError
from raf_core.formats.reading import read_paths
from raf_core.formats.writing import WITHOUT_EXAMPLES
from raf_core.wording import plural, quoted
from raf_workspace.data.drafts import Edited, add_edited, example_context, meant_frame
from raf_workspace.data.edits import pin_examples
from raf_workspace.data.examples import ExampleFilter, find_examples
from raf_workspace.data.splitting import KEPT_IN_TRAIN, hold_out
from raf_workspace.data.transfer import ImportRefused, ImportReport, export, import_reading, preview_in_folder
from raf_workspace.storage.store import DATABASE, Store
from raf_workspace.sync.records import Record, line_of
from raf_workspace.sync.report import DeletionRefused, Synced
from raf_workspace.sync.syncing import sync

commands = typer.Typer()
example = typer.Typer(help="Add and find examples, and pin those that every run must get right.", no_args_is_help=True)
commands.add_typer(example, name="example")
OnlySplit = Annotated[SplitName | None, typer.Option("--split", help="Only this split.")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Ids from `raf example list`.")]
_SHOWN = 10


@commands.command("import")
def import_(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, folders or zips.")],
    split: Annotated[SplitName | None, typer.Option(help="Else the row's, the file name's, or train.")] = None,
    domain: Annotated[str | None, typer.Option(metavar="D", help="Put every row in this domain.")] = None,
    format: Annotated[str | None, typer.Option(metavar="F", help="Else it is detected.")] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=NAME", help="A table's column, as in text=Query. Repeatable.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Else it is detected.")] = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="Which of Home Assistant's languages, if there are several.")
    ] = None,
    skip_invalid: Annotated[
        bool, typer.Option("--skip-invalid", help="Take the valid rows, and list the rest.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and write nothing.")] = False,
) -> None:
    """Import examples, scenarios or descriptions as one undoable step."""
    columns = pairs("--column", "ROLE=NAME, as in text=Query", column)
    with refusing_invalid_rows(), progress() as report:
        reading = read_paths(
            paths,
            format=format,
            split=split,
            domain=domain,
            columns=columns,
            encoding=encoding,
            language=language,
            on_progress=report,
        )
        if dry_run:
            result = preview_in_folder(session.folder, reading)
        else:
            result = import_reading(open_store(create=True), reading, skip_invalid=skip_invalid, on_progress=report)
    emit_import(result, result.to_dict(), _import_lines(result, dry_run), dry_run=dry_run, skip_invalid=skip_invalid)


@commands.command("export")
def export_command(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file; or, for some formats, a folder or zip.")],
    format: Annotated[str | None, typer.Option(metavar="F", help="Else the suffix tells; .jsonl is native.")] = None,
    split: OnlySplit = None,
    domain: OnlyDomain = None,
    spis: Annotated[int | None, typer.Option(min=1, metavar="N", help="A sample with N of each label.")] = None,
) -> None:
    """Write examples. --format domain also writes scenarios and descriptions."""
    written = export(open_store(), path, format=format, split=split, domain=domain, spis=spis)
    losses = (f"Left out: {loss}" for loss in written.losses)
    what = "" if format in WITHOUT_EXAMPLES else f"{plural(written.written, 'example')} to "
    emit(asdict(written), f"Wrote {what}{path}.", *losses)


@commands.command("sync")
def sync_command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of text files, as for git.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")] = False,
    allow_deletes: Annotated[
        bool, typer.Option("--allow-deletes", help="Go on even if that deletes over a tenth of the examples.")
    ] = False,
) -> None:
    """Merge the workspace and a folder both ways, deletions included. Either is created if needed."""
    try:
        with progress() as report, TemporaryDirectory(ignore_cleanup_errors=True) as empty:
            is_absent = dry_run and not (session.folder / DATABASE).exists()
            store = Store.open(empty) if is_absent else open_store(create=True)
            done = sync(store, folder, report, dry_run=dry_run, allow_deletes=allow_deletes)
    except DeletionRefused as refusal:
        emit(refusal.preview.to_dict(), *_sync_lines(refusal.preview, folder, is_preview=True))
        raise RafError(str(refusal).replace("allow_deletes=True", "--allow-deletes")) from None
    emit(done.to_dict(), *_sync_lines(done, folder, is_preview=dry_run))
    if done.needs_confirmation and not allow_deletes:
        tell("This sync deletes so much that it needs --allow-deletes.")


@commands.command("split")
def split_(
    eval_share: Annotated[float, typer.Option("--eval", metavar="SHARE", help="The share to have in eval.")] = 0.15,
    test_share: Annotated[float, typer.Option("--test", metavar="SHARE", help="The share to have in test.")] = 0.0,
    domain: OnlyDomain = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed holds out other rows.")] = 0,
) -> None:
    """Hold train rows out for eval and test, keeping equal texts together."""
    change = hold_out(open_store(), eval_share=eval_share, test_share=test_share, domain=domain, seed=seed)
    emit_change(
        change, f"Nothing moved: the shares are met, or no scenario has over {KEPT_IN_TRAIN} train rows to give."
    )


@example.command("add")
def add_example_command(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The utterance.")],
    frame: Annotated[
        str, typer.Argument(metavar="FRAME", help="Such as '[IN:TURN_ON [SL:area hall ] [SL:domain [=fan] ] ]'.")
    ],
    split: Annotated[SplitName, typer.Option(help="Its split.")] = "train",
    domain: Annotated[str, typer.Option(metavar="D", help="Its domain.")] = DEFAULT_DOMAIN,
    expect: Expect = None,
    intents: OpenIntents = None,
) -> None:
    """Add an utterance with its frame, in bracket form."""
    checked = make_example(text, frame, split=split, domain=domain)
    store = open_store(create=True)
    meant = meant_frame(store, text, checked.gold, None, store.revision())
    expected = example_context(store, checked.gold, expect or (), intents or ())
    emit_change(
        add_edited(store, Edited(text, meant), split=split, domain=domain, expected=expected), "It was there already."
    )


@example.command("list")
def list_examples(
    search: Annotated[str, typer.Argument(metavar="[TEXT]", help="A piece of the utterance, in any case.")] = "",
    split: OnlySplit = None,
    domain: OnlyDomain = None,
    scenario: Annotated[str | None, typer.Option(metavar="BRACKET", help="Only this scenario.")] = None,
    label: Annotated[str | None, typer.Option("--label", metavar="LABEL", help="Only frames with this label.")] = None,
    pinned: Annotated[bool, typer.Option("--pinned", help="Only pinned examples.")] = False,
    limit: Limit = 50,
) -> None:
    """List examples with their ids."""
    wanted = ExampleFilter(search, split, domain, scenario, label, pinned=pinned or None)
    page = find_examples(open_store(), wanted, limit=limit)
    rows = [
        (
            row.id,
            row.split,
            row.domain,
            "yes" * row.pinned,
            write_frame(row.frame, row.text, all_words=True) if row.frame else row.text,
        )
        for row in page.items
    ]
    data = [row.to_dict() | {"pinned": row.pinned} for row in page.items]
    emit(data, *table([">Id", "Split", "Domain", "Pinned", "Example"], rows), f"{len(rows):,} of {page.total:,}")


@example.command()
def pin(ids: Ids) -> None:
    """Mark examples as must-pass, for `raf evaluate --pinned`."""
    emit_change(pin_examples(open_store(), ids), "They were pinned already.")


@example.command()
def unpin(ids: Ids) -> None:
    """Stop treating examples as must-pass."""
    emit_change(pin_examples(open_store(), ids, pinned=False), "They were not pinned.")


def emit_import(report: ImportReport, data: object, lines: Iterable[str], *, dry_run: bool, skip_invalid: bool) -> None:
    """List an import's invalid rows, and give its result. A dry run fails if the import itself would."""
    for remark in report.rejected:
        tell(f"{'Invalid' if dry_run else 'Skipped'}: {remark}")
    emit(data, *lines)
    if dry_run and report.rejected and not skip_invalid:
        raise RafError("The import would be refused for its invalid rows. Correct them, or add --skip-invalid.")


@contextmanager
def refusing_invalid_rows() -> Iterator[None]:
    """List the rows that an import in the block is refused for."""
    try:
        yield
    except ImportRefused as refusal:
        for remark in refusal.rejected:
            tell(f"Invalid: {remark}")
        emit({"added": 0, "duplicates": 0, "rejected": [asdict(remark) for remark in refusal.rejected]})
        raise RafError(
            refusal.summary.replace("skip the invalid rows", "skip the invalid rows (--skip-invalid)")
        ) from None


def _sync_lines(done: Synced, folder: Path, *, is_preview: bool) -> Iterator[str]:
    if done.change:
        yield change_line(done.change)
    elif done.added or done.changed or done.removed:
        yield f"The workspace would have {done.added:,} added, {done.changed:,} changed and {done.removed:,} removed."
        yield from _records("+", done.incoming)
    else:
        yield "The workspace had nothing to take in."
    if done.deleted:
        yield f"{'Would delete' if is_preview else 'Deleted'} {done.losses} that {folder} no longer has:"
        yield from _records("-", done.deleted)
        yield from [f"`raf undo {done.change.id}` takes this sync back."] if done.change else []
    for text in done.held_out:
        yield f"Kept out of train, since eval or test has its text: {quoted(text)}"
    if done.files:
        dropped = f", deleting {plural(done.deleted_from_folder, 'line')}" if done.deleted_from_folder else ""
        yield f"{'Would update' if is_preview else 'Updated'} {plural(len(done.files), 'file')} in {folder}{dropped}."
    elif not (done.added or done.changed or done.removed or done.deleted):
        yield f"{folder} was up to date."
    for conflict in done.conflicts:
        yield f"Conflict: {conflict}"
        for side, records in (("workspace", conflict.workspace), ("folder", conflict.folder)):
            yield from [f"  {side}: {line_of(one)}" for one in records] or [f"  {side}: deleted"]


def _records(sign: str, records: list[Record]) -> list[str]:
    return [f"  {sign} {line_of(record)}" for record in records[:_SHOWN]] + ["  …"] * (len(records) > _SHOWN)


def _import_lines(report: ImportReport, dry_run: bool) -> Iterator[str]:
    files = next(iter(report.formats)) if len(report.formats) == 1 else plural(len(report.formats), "file")
    yield f"Read {files} as {', '.join(sorted(set(report.formats.values())))}."
    added = plural(report.added, "example") + (f" ({report.unlabelled:,} unlabelled)" if report.unlabelled else "")
    others = {"duplicate": report.duplicates, "invalid row": len(report.rejected)}
    others |= {"new scenario": report.new_scenarios, "label description": report.described}
    others |= {"phrase": report.values, "phrasing": report.phrasings, "rule": report.rules, "tool": report.tools}
    yield (
        "; ".join(
            [f"{'Would add' if dry_run else 'Added'} {added}", *(plural(n, noun) for noun, n in others.items() if n)]
        )
        + "."
    )
    if labels := report.new_labels:
        yield f"{plural(len(labels), 'new label')}: {', '.join(labels[:_SHOWN])}{', …' * (len(labels) > _SHOWN)}"
    if report.other_split:
        yield f"{report.other_split:,} of the new examples have a text that is already in another split."
    if report.conflict_count:
        yield f"{plural(report.conflict_count, 'text')} with more than one frame, such as:"
        for conflict in report.conflicts[:3]:
            yield f"  {conflict.text}"
            yield from (f"    {write_frame(frame, conflict.text)}" for frame in conflict.frames)
    yield from (f"Note: {note}" for note in report.notes)
