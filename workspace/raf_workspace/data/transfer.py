"""Importing and exporting. An import is one undoable step: all of it happens, or none."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Connection, func, select

from raf_core import formats
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.data.notation import read_scenario
from raf_core.data.sampling import sample_spis
from raf_core.formats.contents import Contents, ImportedRows, Remark, Written
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.wording import plural
from raf_workspace.data.domains import check_known_domain
from raf_workspace.data.examples import ExampleFilter, read_matching
from raf_workspace.data.labels import LabelInfo, read_labels
from raf_workspace.errors import WorkspaceError
from raf_workspace.storage import tables
from raf_workspace.storage.editor import Editor, editing
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.rows import Row, chunks, example_row, load_frame, to_json
from raf_workspace.storage.store import DATABASE, Store, explained

CONFLICTS_SHOWN = 50
_Rows = list[tuple[Row, Frame | None]]


@dataclass(frozen=True)
class TextConflict:
    """One text with several frames, at least one of them from the import."""

    text: str
    frames: tuple[Frame, ...]


@dataclass(frozen=True)
class ImportReport:
    """What an import did, or would do.

    Of the valid rows, ``added`` are new examples (``unlabelled`` of them without a frame) and the rest are
    ``duplicates``: rows that the workspace had, or repeats that became a count. ``other_split`` counts the added
    examples whose text the workspace already had in another split. ``conflicts`` shows the first of
    ``conflict_count``. ``described`` counts the labels whose description or values were set.
    """

    added: int
    duplicates: int
    unlabelled: int
    other_split: int
    new_labels: list[str]
    new_scenarios: int
    described: int
    conflict_count: int
    conflicts: list[TextConflict]
    rejected: list[Remark]
    notes: list[Remark]
    formats: dict[str, str]
    change: Change | None = None

    def to_dict(self) -> dict[str, Any]:
        """The JSON form that ``raf import`` prints."""
        shown = [
            {"text": clash.text, "frames": [frame.to_dict() for frame in clash.frames]} for clash in self.conflicts
        ]
        return asdict(replace(self, conflicts=[])) | {"conflicts": shown, "change": self.change and self.change.id}


class ImportRefused(WorkspaceError):
    """Some rows are invalid, so nothing was imported. ``rejected`` lists them all."""

    def __init__(self, rejected: list[Remark], *, skipping: bool = False) -> None:
        advice = "Correct them." if skipping else "Correct them, or skip the invalid rows (--skip-invalid)."
        problem = "every row is invalid" if skipping else f"of {plural(len(rejected), 'invalid row')}"
        self.summary, self.rejected = f"Nothing was imported, because {problem}. {advice}", rejected
        super().__init__(f"{self.summary} The first is {rejected[0]}")


def preview_import(store: Store, reading: ImportedRows, on_progress: OnProgress = ignore_progress) -> ImportReport:
    """What importing the valid rows would do. This writes nothing."""
    rows = _rows(reading, on_progress)
    with store.read() as db:
        return _report(db, reading, rows, on_progress)


def preview_in_folder(folder: Path, reading: ImportedRows) -> ImportReport:
    """``preview_import`` for a folder that may not be a workspace yet, and is not made one."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        return preview_import(Store.open(folder if (folder / DATABASE).exists() else empty), reading)


def import_reading(
    store: Store, reading: ImportedRows, *, skip_invalid: bool = False, on_progress: OnProgress = ignore_progress
) -> ImportReport:
    """Add what was read and is not there yet. Raises ``ImportRefused`` for invalid rows, unless they are skipped."""
    contents = reading.contents
    if reading.rejected and (not skip_invalid or contents == Contents()):
        raise ImportRefused(reading.rejected, skipping=contents == Contents())
    rows = _rows(reading, on_progress)
    files = list(reading.formats)
    with editing(store, f"Import {files[0] if len(files) == 1 else plural(len(files), 'file')}", on_progress) as edit:
        report = _report(edit.db, reading, rows, on_progress)
        edit.add_rows(rows)
        for scenario, domain in contents.scenarios:
            edit.add_scenario(scenario, domain)
        for label in sorted({*contents.descriptions, *contents.values}):
            description, values = contents.descriptions.get(label), contents.values.get(label, ())
            if description or values or label in report.new_labels:
                edit.set_label(label, description or None, [*edit.label_values(label), *values])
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
) -> Written:
    """Write the examples, with the scenarios, descriptions and extras if the format holds them."""
    check_known_domain(store, domain)
    if (target := Path(path).expanduser()).resolve() == store.database:
        raise WorkspaceError(f"{path} is the workspace's own database. Export to another path.")
    contents = read_contents(store, split=split, domain=domain)
    if spis is not None:
        contents = replace(contents, examples=list(sample_spis([row for row in contents.examples if row.frame], spis)))
    with explained(target.parent):
        return formats.write_path(target, contents, format=format)


def read_contents(store: Store, *, split: str | None = None, domain: str | None = None) -> Contents:
    """All that the workspace, or one domain of it, holds today."""
    with store.read() as db:
        examples: list[Example] = list(read_matching(db, ExampleFilter(split=split, domain=domain)))
        authored = [(row.scenario, row.domain) for row in db.execute(select(tables.scenarios))]
        extras = db.execute(select(tables.extras).order_by(tables.extras.c.position)).all()
        labels = read_labels(db, domain).values()
    return Contents(
        examples,
        sorted(entry for entry in authored if domain in (None, entry[1])),
        # An empty description is what carries a label that nothing uses yet.
        {info.label: info.description for info in labels if info.description or not (info.examples or info.authored)},
        {info.label: info.values for info in labels if info.values},
        [(row.domain, row.format, json.loads(row.item)) for row in extras if domain in (None, row.domain)],
    )


def _rows(reading: ImportedRows, on_progress: OnProgress) -> _Rows:
    rows: _Rows = []
    for chunk in chunks(reading.contents.examples, 2000):
        on_progress(Progress("Checking", len(rows), len(reading.contents.examples)))
        rows += ((example_row(example), example.frame) for example in chunk)
    return rows


def _report(db: Connection, reading: ImportedRows, rows: _Rows, on_progress: OnProgress) -> ImportReport:
    contents = reading.contents
    new, other_split, conflicts, conflict_count = _compare(db, rows, on_progress)
    trees = {frame.scenario: frame for frame in new if frame}
    trees |= {tree.scenario: tree for tree in (read_scenario(scenario) for scenario, _ in contents.scenarios)}
    used = select(tables.shapes.c.scenario).where(tables.shapes.c.id.in_(select(tables.scenario_counts.c.shape_id)))
    known, named = read_labels(db), {*contents.descriptions, *contents.values}
    described = sum(
        contents.descriptions.get(info.label, "") not in ("", info.description)
        or not set(contents.values.get(info.label, ())) <= set(info.values)
        for info in (known.get(label, LabelInfo(label)) for label in named)
    )
    return ImportReport(
        added=len(new),
        duplicates=max(reading.rows, len(rows)) - len(new),
        unlabelled=sum(frame is None for frame in new),
        other_split=other_split,
        new_labels=sorted(({node.label for tree in trees.values() for node in tree.walk()} | named) - set(known)),
        new_scenarios=len(set(trees) - set(db.scalars(used))),
        described=described,
        conflict_count=conflict_count,
        conflicts=conflicts,
        rejected=reading.rejected,
        notes=reading.notes,
        formats=reading.formats,
    )


def _compare(
    db: Connection, rows: _Rows, on_progress: OnProgress
) -> tuple[list[Frame | None], int, list[TextConflict], int]:
    """The frames of the new rows; how many have their text in another split; some conflicts, and their number."""
    incoming: defaultdict[str, _Rows] = defaultdict(list)
    for entry in rows:
        incoming[entry[0]["folded"]].append(entry)
    table = tables.examples.c
    query = select(table.folded, table.text, table.identity, table.split, table.answer, table.frame)
    new: list[Frame | None] = []
    conflicts: list[TextConflict] = []
    other_split = conflict_count = 0
    for index, chunk in enumerate(chunks(incoming)):
        on_progress(Progress("Looking for duplicates", index * 900, len(incoming)))
        stored = defaultdict(list)
        for old in db.execute(query.where(table.folded.in_(chunk))):
            stored[old.folded].append(old)
        for folded in chunk:
            there = stored.get(folded, [])
            identities, splits = {old.identity for old in there}, {old.split for old in there}
            fresh = {
                row["identity"]: (row, frame) for row, frame in incoming[folded] if row["identity"] not in identities
            }
            new += (frame for _, frame in fresh.values())
            other_split += sum(bool(splits - {row["split"]}) for row, _ in fresh.values())
            if len(fresh) + len(there) == 1:
                continue
            readings: defaultdict[str, dict[int, str]] = defaultdict(dict)
            for row in (*(old._asdict() for old in there), *(row for row, _ in fresh.values())):
                if row["frame"]:
                    readings[row["text"]][row["answer"]] = row["frame"]
            for text in dict.fromkeys(row["text"] for row, frame in fresh.values() if frame):
                conflict_count += len(readings[text]) > 1
                if len(readings[text]) > 1 and len(conflicts) < CONFLICTS_SHOWN:
                    conflicts.append(TextConflict(text, tuple(filter(None, map(load_frame, readings[text].values())))))
    return new, other_split, conflicts, conflict_count


def _keep_extras(edit: Editor, contents: Contents) -> None:
    first = (edit.db.scalar(select(func.max(tables.extras.c.position))) or 0) + 1
    for position, (domain, format, item) in enumerate(contents.extras, first):
        id = hashlib.blake2b(json.dumps([domain, format, item], sort_keys=True).encode(), digest_size=16).hexdigest()
        if edit.ledger.get("extra", id) is None:
            row = {"id": id, "position": position, "domain": domain, "format": format, "item": to_json(item)}
            edit.ledger.put("extra", id, row)
