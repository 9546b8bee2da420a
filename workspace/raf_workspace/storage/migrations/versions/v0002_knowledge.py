"""Slots' values and types, phrasings and off-topic intents; frames' origins; changes' authors; synced folders."""

import json
from collections import Counter
from typing import Any

import sqlalchemy as sa
from alembic import op

from raf_core.data.examples import Example
from raf_core.data.notation import read_scenario
from raf_workspace.storage.counts import CountChanges
from raf_workspace.storage.rows import Row, extra_row, load_frame, phrase_row, phrasing_row

revision = "0002"
down_revision = "0001"

_PLAIN_SLOT = {"type": "text", "closed": False, "pattern": ""}
_TABLES = {"value": "phrases", "slot": "slots", "phrasing": "phrasings", "off_topic": "off_topic", "extra": "extras"}


def upgrade() -> None:
    db = op.get_bind()
    _add_columns(db)
    _add_tables()
    _convert_extras(db)


def _add_columns(db: sa.Connection) -> None:
    op.add_column("examples", sa.Column("origin", sa.Text()))
    op.add_column("examples", sa.Column("draft_confidence", sa.Float()))
    op.execute(
        "UPDATE past SET content = json_set(content, '$.origin', NULL, '$.draft_confidence', NULL) "
        "WHERE kind = 'example'"
    )
    op.add_column("predictions", sa.Column("familiarity", sa.Float()))
    for name in ("author", "old_label", "new_label"):
        op.add_column("changes", sa.Column(name, sa.Text()))
    op.add_column("shapes", sa.Column("root", sa.Text()))
    op.create_index("ix_shapes_root", "shapes", ["root"])
    for id, scenario in db.exec_driver_sql("SELECT id, scenario FROM shapes").all():
        db.exec_driver_sql("UPDATE shapes SET root = ? WHERE id = ?", (read_scenario(scenario).label, id))


def _add_tables() -> None:
    def required(kind: Any, *names: str) -> list[sa.Column[Any]]:
        return [sa.Column(name, kind, nullable=False) for name in names]

    def content(name: str, *columns: sa.Column[Any]) -> None:
        op.create_table(name, sa.Column("id", sa.Text, primary_key=True), *required(sa.Integer, "revision"), *columns)

    content("phrases", *required(sa.Text, "label", "phrase", "canonical", "folded"))
    op.create_index("ix_phrases_revision", "phrases", ["revision"])
    op.create_index("ix_phrases_canonical", "phrases", ["label", "canonical", "phrase"])
    op.create_index("ix_phrases_folded", "phrases", ["label", "folded"])
    content("slots", *required(sa.Text, "type"), *required(sa.Boolean, "closed"), *required(sa.Text, "pattern"))
    content("phrasings", *required(sa.Text, "label", "template", "slots"))
    content("off_topic")
    op.create_table(
        "knowledge_counts",
        sa.Column("label", sa.Text, primary_key=True),
        *required(sa.Integer, "phrases", "checksum", "phrasings"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "synced",
        sa.Column("folder", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        *required(sa.Integer, "revision"),
        *required(sa.LargeBinary, "content"),
    )


def _convert_extras(db: sa.Connection) -> None:
    """Make values of the lists and synonyms that were only kept for export.

    Each new row belongs to the import that brought its list, so the history gains no step and that one can be undone.
    """
    extras = db.exec_driver_sql("SELECT * FROM extras ORDER BY position").all()
    with_synonyms = db.exec_driver_sql("""SELECT min(revision) FROM examples WHERE instr(frame, '"value":')""").scalar()
    if not (imports := sorted({extra.revision for extra in extras}) or [with_synonyms] * bool(with_synonyms)):
        return
    annotated = db.exec_driver_sql("SELECT text, frame, split, domain FROM examples WHERE frame IS NOT NULL")
    examples = [Example(text, load_frame(frame), split, domain) for text, frame, split, domain in annotated]
    rows: dict[tuple[str, str], Row] = {}
    since: dict[tuple[str, str], int] = {}
    for imported in imports:
        so_far = [
            (extra.domain, extra.format, json.loads(extra.item)) for extra in extras if extra.revision <= imported
        ]
        rows = _converted(examples, so_far)
        since = dict.fromkeys(rows, imported) | since
    growth: Counter[int] = Counter()
    for extra in extras:
        if rows.pop(("extra", extra.id), None) is None:
            db.exec_driver_sql("DELETE FROM extras WHERE id = ?", (extra.id,))
            growth[extra.revision] -= 1
    counts = CountChanges()
    for kind, name in _TABLES.items():
        if new := [row | {"revision": since[key]} for key, row in rows.items() if key[0] == kind]:
            db.execute(sa.insert(sa.table(name, *map(sa.column, new[0]))), new)
        for row in new:
            counts.note(kind, row, 1)
            growth[row["revision"]] += 1
    counts.apply(db)
    for change, more in growth.items():
        db.exec_driver_sql("UPDATE changes SET added = added + ? WHERE id = ?", (more, change))


def _converted(examples: list[Example], extras: list[Any]) -> dict[tuple[str, str], Row]:
    from raf_core.formats.contents import Contents, catalog_rows  # A new workspace need not load the formats.
    from raf_core.formats.platforms.definitions import convert_extras

    contents = convert_extras(Contents(examples, extras=extras))
    settings = {label: {name: getattr(spec, name) for name in _PLAIN_SLOT} for label, spec in contents.slots.items()}
    rows = {
        "value": [phrase_row(*listed) for listed in catalog_rows(contents)],
        "slot": [{"id": label, **setting} for label, setting in settings.items() if setting != _PLAIN_SLOT],
        "phrasing": [phrasing_row(*phrasing) for phrasing in contents.phrasings],
        "off_topic": [{"id": intent} for intent in contents.off_topic],
        "extra": [extra_row(position, *extra) for position, extra in enumerate(contents.extras, 1)],
    }
    return {(kind, row["id"]): row for kind, of_kind in rows.items() for row in of_kind}
