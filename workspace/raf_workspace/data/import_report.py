"""What an import does, or would do, to a workspace."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection, Table, func, select

from raf_core.data.expectations import Expectation
from raf_core.data.frames import Frame
from raf_core.data.notation import read_scenario
from raf_core.data.slot_settings import said_of_slot
from raf_core.data.slots import SlotSpec
from raf_core.data.templates import template_slots
from raf_core.formats.contents import ImportedRows, Remark, catalog_rows
from raf_core.progress import OnProgress, Progress
from raf_core.wording import plural
from raf_workspace.data.labels import LabelInfo, read_labels
from raf_workspace.storage import tables
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.rows import Row, chunks, content_id, load_frame

CONFLICTS_SHOWN = 50
Rows = list[tuple[Row, Frame | None]]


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
    ``conflict_count``. ``described`` counts the labels whose description, example values or settings were set.
    ``held_out`` of the duplicates are train rows whose text is in eval or test. ``values`` and ``phrasings`` count
    the new phrases of slots and the new templates. The rows of a file of one slot's values are its phrases.
    ``rules`` and ``tools`` count those that are new or changed, and ``locale`` is one that the import set.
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
    held_out: int = 0
    values: int = 0
    phrasings: int = 0
    rules: int = 0
    locale: str | None = None
    tools: int = 0

    def to_dict(self) -> dict[str, Any]:
        """The JSON form that ``raf import`` prints."""
        shown = [
            {"text": clash.text, "frames": [frame.to_dict() for frame in clash.frames]} for clash in self.conflicts
        ]
        return asdict(replace(self, conflicts=[])) | {"conflicts": shown, "change": self.change and self.change.id}


def make_report(
    db: Connection, reading: ImportedRows, rows: Rows, held_out: int, on_progress: OnProgress
) -> ImportReport:
    contents = reading.contents
    new, other_split, conflicts, conflict_count = _compare(db, rows, on_progress)
    trees = {frame.scenario: frame for frame in new if frame}
    trees |= {tree.scenario: tree for tree in (read_scenario(scenario) for scenario, _ in contents.scenarios)}
    used = select(tables.shapes.c.scenario).where(tables.shapes.c.id.in_(select(tables.scenario_counts.c.shape_id)))
    known, named = read_labels(db), {*contents.descriptions, *contents.values, *contents.slots, *contents.off_topic}
    named.update(label for intent, template in contents.phrasings for label in (intent, *template_slots(template)))
    named.update(label for intent, each in contents.signatures.items() for label in (intent, *each.by_slot))
    named.update(label for template in contents.rules.values() for label in template_slots(template))
    described = sum(
        contents.descriptions.get(info.label, "") not in ("", info.description)
        or not set(contents.values.get(info.label, ())) <= set(info.values)
        or not said_of_slot(vars(contents.slots.get(info.label, SlotSpec()))).items() <= info.settings.items()
        or (info.label in contents.off_topic and not info.off_topic)
        for info in (known.get(label, LabelInfo(label)) for label in named)
    )
    notes = list(reading.notes)
    if held_out:
        reason = (
            f"Left out of train: {plural(held_out, 'row')} with a text that the workspace holds out for eval or test. "
            "Files that are imported in one step keep such overlaps."
        )
        notes.append(Remark(", ".join(list(reading.formats)[:3]), None, reason))
    values = _count_new(db, tables.phrases, {content_id(*listed) for listed in catalog_rows(contents)})
    return ImportReport(
        added=len(new),
        duplicates=max(reading.rows, len(contents.examples)) - len(new)
        if contents.examples
        else max(reading.rows - values, 0),
        unlabelled=sum(frame is None for frame in new),
        other_split=other_split,
        new_labels=sorted(({node.label for tree in trees.values() for node in tree.walk()} | named) - set(known)),
        new_scenarios=len(set(trees) - set(db.scalars(used))),
        described=described,
        conflict_count=conflict_count,
        conflicts=conflicts,
        rejected=reading.rejected,
        notes=notes,
        formats=reading.formats,
        held_out=held_out,
        values=values,
        phrasings=_count_new(db, tables.phrasings, {content_id(*phrasing) for phrasing in contents.phrasings}),
        rules=len(contents.rules),
        locale=contents.locale or None,
        tools=sum(
            bool(each.tool) and known.get(intent, LabelInfo(intent)).signature != each
            for intent, each in contents.signatures.items()
        ),
    )


def _compare(
    db: Connection, rows: Rows, on_progress: OnProgress
) -> tuple[list[Frame | None], int, list[TextConflict], int]:
    """The frames of the new rows; how many have their text in another split; some conflicts, and their number."""
    incoming: defaultdict[str, Rows] = defaultdict(list)
    for entry in rows:
        incoming[entry[0]["folded"]].append(entry)
    table = tables.examples.c
    query = select(table.folded, table.text, table.identity, table.split, table.answer, table.frame, table.meta)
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
                # An answer's frame depends on the question.
                if row["frame"] and not (row["meta"] and Expectation.read(json.loads(row["meta"]))):
                    readings[row["text"]][row["answer"]] = row["frame"]
            for text in dict.fromkeys(row["text"] for row, frame in fresh.values() if frame):
                conflict_count += len(readings[text]) > 1
                if len(readings[text]) > 1 and len(conflicts) < CONFLICTS_SHOWN:
                    conflicts.append(TextConflict(text, tuple(filter(None, map(load_frame, readings[text].values())))))
    return new, other_split, conflicts, conflict_count


def _count_new(db: Connection, table: Table, ids: set[str]) -> int:
    return len(ids) - sum(db.scalar(select(func.count()).where(table.c.id.in_(chunk))) or 0 for chunk in chunks(ids))
