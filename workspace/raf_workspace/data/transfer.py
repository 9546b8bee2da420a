"""Importing and exporting. An import is one undoable step: all of it happens, or none."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, func, select

from raf_core.data.proposals import relabelled
from raf_core.data.sampling import sample_spis
from raf_core.data.slot_settings import PLAIN_SLOT, said_of_slot
from raf_core.formats.contents import Contents, ImportedRows, Remark, Written, catalog_rows
from raf_core.formats.writing import write_path
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.wording import plural
from raf_workspace.data.contents import read_contents
from raf_workspace.data.domains import check_known_domain
from raf_workspace.data.examples import ExampleFilter, read_matching
from raf_workspace.data.import_fitting import fitted, with_tools_and_calls
from raf_workspace.data.import_report import ImportReport, Rows, make_report
from raf_workspace.errors import WorkspaceError
from raf_workspace.storage import tables
from raf_workspace.storage.editor import Editor, editing
from raf_workspace.storage.knowledge import (
    put_locale,
    put_off_topic,
    put_phrases,
    put_phrasing,
    put_rule,
    put_signature,
    put_slot,
)
from raf_workspace.storage.leaks import held_out_twins
from raf_workspace.storage.rows import chunks, example_row, extra_row
from raf_workspace.storage.store import DATABASE, Store, explained
from raf_workspace.storage.temporary_files import scratch


class ImportRefused(WorkspaceError):
    """Some rows are invalid, so nothing was imported. ``rejected`` lists them all."""

    def __init__(self, rejected: list[Remark], *, skipping: bool = False) -> None:
        advice = "Correct them." if skipping else "Correct them, or skip the invalid rows."
        problem = "every row is invalid" if skipping else f"of {plural(len(rejected), 'invalid row')}"
        self.summary, self.rejected = f"Nothing was imported, because {problem}. {advice}", rejected
        super().__init__(f"{self.summary} The first is {rejected[0]}")


def preview_import(store: Store, reading: ImportedRows, on_progress: OnProgress = ignore_progress) -> ImportReport:
    """What importing the valid rows would do. This writes nothing."""
    reading = with_tools_and_calls(store, reading, on_progress)
    rows = _rows(reading, on_progress)
    with store.read() as db:
        return make_report(db, fitted(db, reading), *_without_leaks(db, rows), on_progress)


def preview_in_folder(folder: Path, reading: ImportedRows) -> ImportReport:
    """``preview_import`` for a folder that may not be a workspace yet, and is not made one."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        return preview_import(Store.open(folder if (folder / DATABASE).exists() else empty), reading)


def import_reading(
    store: Store, reading: ImportedRows, *, skip_invalid: bool = False, on_progress: OnProgress = ignore_progress
) -> ImportReport:
    """Add what was read and is not there yet. Raises ``ImportRefused`` for invalid rows, unless they are skipped."""
    was_empty, reading = reading.contents == Contents(), with_tools_and_calls(store, reading, on_progress)
    rows = _rows(reading, on_progress)
    files = list(reading.formats)
    with editing(store, f"Import {files[0] if len(files) == 1 else plural(len(files), 'file')}", on_progress) as edit:
        reading = fitted(edit.db, reading)
        contents = reading.contents
        if reading.rejected and (not skip_invalid or was_empty):
            raise ImportRefused(reading.rejected, skipping=was_empty)
        rows, held_out = _without_leaks(edit.db, rows)
        report = make_report(edit.db, reading, rows, held_out, on_progress)
        _follow_changed_tools(edit, contents)
        edit.add_rows(rows, "imported")
        for scenario, domain in contents.scenarios:
            edit.add_scenario(scenario, domain)
        for label in sorted({*contents.descriptions, *contents.values}):
            description, values = contents.descriptions.get(label), contents.values.get(label, ())
            if description or values or label in report.new_labels:
                edit.set_label(label, description or None, [*edit.label_values(label), *values])
        _keep_knowledge(edit, contents)
        _keep_extras(edit, contents)
    return replace(report, change=edit.change)


def export(
    store: Store,
    path: str | PathLike[str],
    *,
    format: str | None = None,
    split: str | None = None,
    domain: str | None = None,
    spis: int | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Written:
    """Write the examples, with the scenarios and all that is known of the labels, if the format holds them."""
    check_known_domain(store, domain)
    if (target := Path(path).expanduser()).resolve() == store.folder / DATABASE:
        raise WorkspaceError(f"{path} is the workspace's own database. Export to another path.")
    on_progress(Progress("Reading"))
    contents = read_contents(store, split=split, domain=domain)
    if spis is not None:
        contents = replace(contents, examples=list(sample_spis([row for row in contents.examples if row.frame], spis)))
    on_progress(Progress("Writing"))
    with explained(target.parent):
        return write_path(target, contents, format=format, scratch=partial(scratch, store, "export"))


def _without_leaks(db: Connection, rows: Rows) -> tuple[Rows, int]:
    """Drop the train rows whose text is held out. Also counts the dropped rows that the workspace lacks."""
    leaks = held_out_twins(db, (row for row, _ in rows))
    identity = tables.examples.c.identity
    there = sum(len(db.execute(select(identity).where(identity.in_(chunk))).all()) for chunk in chunks(leaks))
    return [entry for entry in rows if entry[0]["identity"] not in leaks], len(leaks) - there


def _rows(reading: ImportedRows, on_progress: OnProgress) -> Rows:
    rows: Rows = []
    for chunk in chunks(reading.contents.examples, 2000):
        on_progress(Progress("Checking", len(rows), len(reading.contents.examples)))
        rows += ((example_row(example), example.frame) for example in chunk)
    return rows


def _follow_changed_tools(edit: Editor, contents: Contents) -> None:
    """Take out what a tool's old definition said of its slots. Examples follow an argument to its own slot."""
    for slot, old in contents.redefined.items():
        put_slot(edit, slot, **PLAIN_SLOT)
        if gone := set(old.phrases.values()) - set(contents.slots[slot].phrases.values()):
            listed = select(tables.phrases.c.id, tables.phrases.c.canonical).where(tables.phrases.c.label == slot)
            edit.ledger.remove("value", [id for id, value in edit.db.execute(listed) if value in gone])
    for intent in {intent for intent, _, _ in contents.moved}:
        names = {old: new for owner, old, new in contents.moved if owner == intent}
        rows = read_matching(edit.db, ExampleFilter(label=intent))
        edit.update((relabelled(row, names) for row in rows), keep_origin=True)


def _keep_knowledge(edit: Editor, contents: Contents) -> None:
    phrases = defaultdict(list)
    for slot, phrase, canonical in catalog_rows(contents):
        phrases[slot].append((phrase, canonical))
    for slot, spec in contents.slots.items():
        put_phrases(edit, slot, phrases[slot])
        said = said_of_slot(vars(spec))
        # Half of a file's range and half of the workspace's might make no range at all.
        put_slot(edit, slot, **({"min": None, "max": None} if said.keys() & {"min", "max"} else {}) | said)
    for name, template in contents.rules.items():
        put_rule(edit, name, template)
    if contents.locale:
        put_locale(edit, contents.locale)
    for intent, template in contents.phrasings:
        put_phrasing(edit, intent, template)
    for intent, signature in contents.signatures.items():
        put_signature(edit, intent, signature)
    for intent in contents.off_topic:
        put_off_topic(edit, intent, True)


def _keep_extras(edit: Editor, contents: Contents) -> None:
    first = (edit.db.scalar(select(func.max(tables.extras.c.position))) or 0) + 1
    for position, extra in enumerate(contents.extras, first):
        row = extra_row(position, *extra)
        if edit.ledger.get("extra", row["id"]) is None:
            edit.ledger.put("extra", row["id"], row)
