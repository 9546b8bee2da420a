"""Taking a text out of the database for good: from today's rows, their history, and the records that quote them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, and_, delete, func, not_, or_, select, update

from raf_core.data.templates import check_template
from raf_core.errors import TemplateError
from raf_workspace.storage.history import change_pairs
from raf_workspace.storage.ledger import Ledger
from raf_workspace.storage.rows import Row, chunks, load_signature, rule_row, signature_row, to_json
from raf_workspace.storage.tables import (
    CONTENT,
    changes,
    decisions,
    examples,
    findings,
    jobs,
    past,
    recorded_predictions,
    runs,
)

Test = Callable[[str], bool]
"""Whether a string has what is to go."""

_TEXTS = {
    "example": ("text", "frame", "meta"),
    "value": ("phrase", "canonical"),
    "phrasing": ("template",),
    "rule": ("template",),
    "label": ("description", "example_values"),
    "slot": ("pattern",),
    "extra": ("item",),
    "signature": ("signature",),
}
"""The columns that hold what people wrote."""
_RUN = re.compile(r"(?:\\.|\{(?:\\.|[^\\{}])*\}|[^\\()\[\]|;{])+")  # Words and slots between a template's brackets.
_QUOTING = {
    jobs: ("params", "result", "error"),
    findings: ("data",),
    decisions: ("finding",),
    recorded_predictions: ("text", "frame"),
}


@dataclass(frozen=True)
class Version:
    """A row of a content table as it was from revision ``since`` up to ``until``, which is None for today's."""

    kind: str
    row: Row
    since: int
    until: int | None

    def held_at(self, revision: int) -> bool:
        return self.since <= revision and (self.until is None or revision < self.until)


def strings(data: Any) -> Iterator[str]:
    """The strings in a cell or in JSON data, at any depth and with JSON's escapes undone, but no frame's labels."""
    if isinstance(data, str):
        yield data if not (nested := _as_json(data)) else ""
        yield from strings(nested)
    elif isinstance(data, dict):
        yield from strings([each for key, each in data.items() if key != "label" or "children" not in data])
    elif isinstance(data, list):
        yield from (text for each in data for text in strings(each))


def texts_of(kind: str, row: Mapping[Any, Any]) -> list[str]:
    """What people wrote in a content row. Its first column is plain text, whatever it looks like."""
    if kind == "signature":
        return load_signature(row[kind]).prose()
    first, *others = (row[name] for name in _TEXTS[kind])
    return list(filter(None, [*(strings(first) if kind == "extra" else [first]), *strings(others)]))


def find_versions(db: Connection, test: Test) -> list[Version]:
    """Every row, of today or of the history, that has the text."""
    found = []
    for kind in _TEXTS:
        for row in db.execute(select(CONTENT[kind])).mappings():
            if any(map(test, texts_of(kind, row))):
                found.append(Version(kind, {k: v for k, v in row.items() if k != "revision"}, row["revision"], None))
    for old in db.execute(select(past).where(past.c.kind.in_(_TEXTS))):
        if any(map(test, texts_of(old.kind, old.content))):
            found.append(Version(old.kind, old.content, old.since, old.until))
    return found


def scrub_content(db: Connection, found: Iterable[Version], test: Test) -> None:
    """Remove those versions, so that the history reads as if they had never been."""
    ledger, keys = Ledger(db), {(each.kind, each.row["id"]) for each in found}
    for kind, id in keys:
        if (row := ledger.get(kind, id)) and any(map(test, texts_of(kind, row))):
            ledger.put(kind, id, _cleaned(kind, row, test))
            if kind == "example":
                ledger.put("pin", id, None)
    ledger.commit({"summary": "", "source": "command", "undoes": None, "author": ""})
    touched = {revision for kind, id in keys for revision in _drop_versions(db, kind, id, test)}
    for change in db.execute(select(changes.c.id, changes.c.summary)).all():
        this = changes.c.id == change.id
        if change.id in touched:
            _recount(db, change.id)
            # A summary quotes only the start of a long text, which the test would miss.
            db.execute(update(changes).where(this).values(summary=re.sub("“.*”", "“…”", change.summary)))
        if test(db.scalar(select(changes.c.summary).where(this)) or ""):
            db.execute(update(changes).where(this).values(summary="A change whose summary was erased"))


def scrub_records(db: Connection, test: Test) -> int:
    """Delete the jobs, findings, decisions and recorded predictions that quote the text, and say how many."""
    deleted = 0
    for table, names in _QUOTING.items():
        for row in db.execute(select(table)).mappings().all():
            if any(map(test, [row.get("text", ""), *strings([row[name] for name in names])])):
                db.execute(delete(table).where(*(key == row[key.name] for key in table.primary_key)))
                deleted += 1
    return deleted


def drop_unused_versions(db: Connection) -> None:
    """Delete the old rows that neither the history nor a run's snapshot needs, and the records that quote them."""
    # A job that has not ended, or a training that may be resumed, will still read its snapshot.
    last_training = select(func.max(jobs.c.id)).where(jobs.c.kind == "train").scalar_subquery()
    may_go_on = jobs.c.finished.is_(None) | ((jobs.c.id == last_training) & (jobs.c.state != "done"))
    needed = {*db.scalars(select(runs.c.revision)), *db.scalars(select(jobs.c.revision).where(may_go_on))}
    snapshots = (and_(past.c.since <= at, past.c.until > at) for at in needed)
    unused = past.c.until.not_in(select(changes.c.id)), not_(or_(False, *snapshots))
    gone = {row["text"] for row in db.scalars(select(past.c.content).where(past.c.kind == "example", *unused))}
    for chunk in chunks(list(gone)):
        gone -= set(db.scalars(select(examples.c.text).where(examples.c.text.in_(chunk))))
    db.exec_driver_sql("PRAGMA secure_delete = ON")
    db.execute(delete(past).where(*unused))
    if gone:
        scrub_records(db, gone.__contains__)


def cleaned_template(template: str, test: Test) -> str:
    """A rule's template without the text. It must stay a template, since others use it.

    Each run of words that has the text becomes an ellipsis, and a choice that is no more than that is dropped.
    """
    cleaned = _RUN.sub(lambda run: "…" if test(run[0]) else run[0], template)
    cleaned = re.sub(r"(?<![^(\[|])(?:…\|)+|(?<!\\)(?:\|…)+(?![^)\]])", "", cleaned)
    with suppress(TemplateError):
        return "…" if test(cleaned) else check_template(cleaned)
    return "…"


def _as_json(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text) if text.startswith(("[", "{")) else None
    return None


def _cleaned(kind: str, row: Row, test: Test) -> Row | None:
    """A label, a slot, a rule and a signature stay, without what has the text."""
    if kind == "signature":
        return signature_row(row["id"], load_signature(row[kind]).without(test))
    if kind == "rule":
        return rule_row(row["id"], cleaned_template(row["template"], test))
    if kind == "label":
        values = to_json([value for value in json.loads(row["example_values"]) if not test(value)])
        return row | {"description": "" if test(row["description"]) else row["description"], "example_values": values}
    return row | {"pattern": ""} if kind == "slot" else None


def _drop_versions(db: Connection, kind: str, id: Any, test: Test) -> set[int]:
    """Delete a row's old versions that have the text. One that followed such a version now begins where that began.

    Returns the revisions of the changes that wrote or retired them.
    """
    table, own, touched = CONTENT[kind], (past.c.kind == kind, past.c.key == str(id)), set()
    for old in db.execute(select(past).where(*own).order_by(past.c.since.desc())).all():
        if any(map(test, texts_of(kind, old.content))):
            db.execute(delete(past).where(past.c.id == old.id))
            db.execute(update(past).where(*own, past.c.since == old.until).values(since=old.since))
            db.execute(update(table).where(table.c.id == id, table.c.revision == old.until).values(revision=old.since))
            touched |= {old.since, old.until}
    if kind == "example" and db.scalar(select(table.c.id).where(table.c.id == id)) is None:
        pins = delete(past).where(past.c.kind == "pin", past.c.key == str(id)).returning(past.c.since, past.c.until)
        touched.update(revision for span in db.execute(pins) for revision in span)
    return touched


def _recount(db: Connection, change: int) -> None:
    """Make a change's counts those of the rows that it still has. One that has none is deleted."""
    sides = [(before is not None, after is not None) for _, before, after in change_pairs(db, change)]
    sizes = {"added": (False, True), "changed": (True, True), "removed": (True, False)}
    counted = update(changes).values({name: sides.count(side) for name, side in sizes.items()})
    db.execute((counted if sides else delete(changes)).where(changes.c.id == change))
