"""A snapshot of the workspace as the lines of a synced folder, and applying a merge's lines to the workspace."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, insert, select

from raf_core.data.editing import drop_stale_values
from raf_core.data.signatures import Signature
from raf_core.data.slot_settings import PLAIN_SLOT
from raf_core.progress import OnProgress, Progress
from raf_workspace.data.examples import read_examples
from raf_workspace.storage import tables
from raf_workspace.storage.editor import Editor
from raf_workspace.storage.knowledge import (
    put_locale,
    put_off_topic,
    put_phrases,
    put_phrasing,
    put_rule,
    put_signature,
    put_slot,
)
from raf_workspace.storage.rows import Row, chunks, example_row, extra_row, load_signature, stored_example
from raf_workspace.sync import records
from raf_workspace.sync.records import Record

_IS_DISMISSAL = tables.decisions.c.change_id.is_(None)


class LineSource(NamedTuple):
    """The ``file`` that a line belongs in, and its database row. Pinning an example changes its ``version`` too."""

    file: str
    kind: str
    id: Any
    version: int = 0


def read_snapshot(db: Connection, earlier: Mapping[str, LineSource], on_progress: OnProgress) -> dict[str, LineSource]:
    """The workspace's current lines. Those of unchanged examples and phrases are reused from ``earlier``."""
    written = {(source.kind, source.id, source.version): line for line, source in earlier.items()}
    pinned = set(db.scalars(select(tables.pins.c.id)))
    versions = db.exec_driver_sql("SELECT id, revision FROM examples").all()
    keys = [("example", id, 2 * revision + (id in pinned)) for id, revision in versions]
    keys += (("value", id, 0) for id in db.scalars(select(tables.phrases.c.id)))
    snapshot = {line: earlier[line] for key in keys if (line := written.get(key))}
    new = [key for key in keys if key not in written]
    for done, chunk in enumerate(chunks(new)):
        on_progress(Progress("Reading the workspace", done * len(chunk), len(new)))
        snapshot.update(_line(record, *key) for key, record in _large_kinds(db, chunk))
    snapshot.update(_line(record, kind, id) for kind, id, record in _small_kinds(db))
    return snapshot


def apply_lines(edit: Editor, removed: Mapping[str, LineSource], added: Set[str], edited: Mapping[str, str]) -> None:
    """Stage the removal of some rows and the arrival of others. An example that was ``edited`` keeps its id.

    ``edited`` gives the removed line that an added one comes from.
    """
    for source in removed.values():
        if source.kind == "dismissed":
            edit.db.execute(delete(tables.decisions).where(tables.decisions.c.finding_key == source.id, _IS_DISMISSAL))
    for kind in tables.CONTENT.keys() - {"example"}:
        edit.ledger.remove(kind, [source.id for source in removed.values() if source.kind == kind])
    arriving = defaultdict(list)
    ids = {line: source.id for line, source in removed.items() if source.kind == "example"}
    edit.ledger.load("example", ids.values())
    examples = []
    for line in sorted(added):
        if (kind := records.kind_of(record := json.loads(line))) == "text":
            examples.append((record, ids.pop(edited.get(line, ""), None)))
        else:
            arriving[kind].append(record)
    edit.delete(map(str, ids.values()))
    _put_examples(edit, examples)
    phrases = defaultdict(list)
    for record in arriving.pop("phrase", []):
        phrases[record["of"]].append((record["phrase"], record.get("value", record["phrase"])))
    for slot, pairs in phrases.items():
        put_phrases(edit, slot, pairs)
    first = (edit.db.scalar(select(func.max(tables.extras.c.position))) or 0) + 1
    for position, record in enumerate((record for of_kind in arriving.values() for record in of_kind), first):
        _put(edit, record, position)


def _line(record: Record, kind: str, id: Any, version: int = 0) -> tuple[str, LineSource]:
    return records.line_of(record), LineSource(records.file_of(record), kind, id, version)


def _large_kinds(db: Connection, keys: list[tuple[str, Any, int]]) -> Iterator[tuple[tuple[str, Any, int], Record]]:
    versions = {id: version for kind, id, version in keys if kind == "example"}
    for example in read_examples(db, list(versions)):
        yield ("example", int(example.id), versions[int(example.id)]), records.example_record(example, example.pinned)
    ids = [id for kind, id, _ in keys if kind == "value"]
    for row in db.execute(select(tables.phrases).where(tables.phrases.c.id.in_(ids))):
        yield ("value", row.id, 0), records.phrase_record(row.label, row.phrase, row.canonical)


def _small_kinds(db: Connection) -> Iterator[tuple[str, Any, Record]]:
    for row in db.execute(select(tables.scenarios)):
        yield "scenario", row.id, {"scenario": row.scenario, "domain": row.domain}
    for row in db.execute(select(tables.labels)):
        yield "label", row.id, records.label_record(row.id, row.description, json.loads(row.example_values))
    for row in db.execute(select(tables.slots)):
        yield "slot", row.id, records.slot_record(row.id, row._asdict())
    for row in db.execute(select(tables.phrasings)):
        yield "phrasing", row.id, {"phrasing": row.template, "of": row.label}
    for row in db.execute(select(tables.rules)):
        yield "rule", row.id, {"rule": row.id, "template": row.template}
    for row in db.execute(select(tables.stated_settings)):
        yield "setting", row.id, {"setting": row.id, "value": row.value}
    for row in db.execute(select(tables.off_topic)):
        yield "off_topic", row.id, {"off_topic": row.id}
    for row in db.execute(select(tables.signatures)):
        yield "signature", row.id, records.signature_record(row.id, load_signature(row.signature))
    for row in db.execute(select(tables.extras)):
        yield "extra", row.id, records.extra_record(row.format, row.domain, json.loads(row.item))
    dismissals = select(tables.decisions).where(_IS_DISMISSAL).order_by(tables.decisions.c.id)
    for key, finding in {row.finding_key: row.finding for row in db.execute(dismissals)}.items():
        yield "dismissed", key, records.dismissal_record(finding)


def _put_examples(edit: Editor, arriving: list[tuple[Record, int | None]]) -> None:
    olds: list[Row] = []
    replacements, additions, pins = [], [], []
    for record, id in arriving:
        example = records.example_of(record)
        old = edit.ledger.get("example", id) if id else None
        # Replacing words throughout a line changes those beside its values too. A renamed slot keeps its values.
        if old and example.frame and (was := stored_example(old)).frame and was.gold.scenario == example.gold.scenario:
            example = drop_stale_values(was, example)
        row = example_row(example)
        pins.append((row, "pinned" in record))
        if old:
            olds.append(old)
            row |= {"origin": "imported" if example.frame else None, "draft_confidence": None}
            row |= {name: old[name] for name in ("origin", "draft_confidence") if row["frame"] == old["frame"]}
            replacements.append((row, example.frame))
        else:
            additions.append((row, example.frame))
    edit.replace_rows(olds, replacements)
    edit.add_rows(additions, "imported")
    edit.ledger.load("pin", (row["id"] for row, _ in pins))
    for row, pinned in pins:
        edit.ledger.put("pin", row["id"], {"id": row["id"]} if pinned else None)


def _put(edit: Editor, record: Record, position: int) -> None:
    match records.kind_of(record):
        case "scenario":
            edit.add_scenario(record["scenario"], record["domain"])
        case "label":
            edit.set_label(record["label"], record.get("description", ""), record.get("values", []))
        case "slot":
            put_slot(edit, record["slot"], **{name: record.get(name, plain) for name, plain in PLAIN_SLOT.items()})
        case "phrasing":
            put_phrasing(edit, record["of"], record["phrasing"])
        case "rule":
            put_rule(edit, record["rule"], record["template"])
        case "setting":
            put_locale(edit, record["value"])
        case "off_topic":
            put_off_topic(edit, record["off_topic"], True)
        case "intent":
            put_signature(edit, record["intent"], Signature.from_dict(record))
        case "extra":
            row = extra_row(position, record["domain"], record["extra"], record["item"])
            edit.ledger.put("extra", row["id"], row)
        case "dismissed":
            finding = records.finding_of(record)
            decision = {"finding_key": record["dismissed"], "action": "dismissed", "finding": finding}
            edit.db.execute(insert(tables.decisions).values(**decision, created_at=time.time()))
