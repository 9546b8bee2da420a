"""The database's tables. Changing one needs a migration and a new ``SCHEMA_VERSION``.

The *content* tables (``CONTENT``) hold today's rows, each with the ``revision`` of the change that wrote it.
Only ``ledger`` writes them: it moves the rows that it replaces to ``past`` and keeps the counts in step.
Nothing has a foreign key to an example, since an undo brings a deleted one back under its old id.
Times are seconds since the epoch.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Numeric,
    Table,
    Text,
)

SCHEMA_VERSION = "0003"
UNLABELLED = 0
"""The ``shape_id`` of an utterance with no frame."""

metadata = MetaData()


def _id() -> Column[Any]:
    return Column("id", Integer, primary_key=True)


def _required(name: str, *kind: Any, **options: Any) -> Column[Any]:
    return Column(name, *kind, nullable=False, **options)


def _counts() -> list[Column[Any]]:
    return [_required(name, Integer) for name in ("train", "eval", "test", "authored")]


# Every scenario that was ever seen, so that other rows can name one by a number. Rows are never removed.
shapes = Table(
    "shapes",
    metadata,
    _id(),
    _required("scenario", Text, unique=True),
    _required("family", Text, index=True),
    _required("folded", Text),
    Column("root", Text, index=True),  # its outermost intent
    sqlite_autoincrement=True,
)
shape_labels = Table(
    "shape_labels",
    metadata,
    Column("label", Text, primary_key=True),
    Column("shape_id", Integer, ForeignKey("shapes.id"), primary_key=True),
    sqlite_with_rowid=False,
)

examples = Table(
    "examples",
    metadata,
    _id(),
    _required("revision", Integer, index=True),
    _required("text", Text),
    Column("frame", Text),  # JSON
    _required("split", Text, index=True),
    _required("domain", Text, index=True),
    _required("count", Integer),
    Column("meta", Text),  # JSON
    _required("identity", Text, unique=True),
    _required("shape_id", Integer, index=True),
    Column("answer", Integer),  # see rows.answer
    _required("folded", Text, index=True),  # see rows.fold
    Column("origin", Text),  # one of rows.ORIGINS; NULL if there is no frame, or it is not known
    Column("draft_confidence", Float),
    Index("ix_examples_domain_split", "domain", "split"),
    sqlite_autoincrement=True,
)
# Authored scenarios. Those that only examples use are in scenario_counts.
scenarios = Table(
    "scenarios",
    metadata,
    Column("id", Text, primary_key=True),  # the shape's id, a space, and the domain
    _required("revision", Integer, index=True),
    _required("scenario", Text),
    _required("domain", Text),
    _required("shape_id", Integer, index=True),
)
# Labels that were declared or described. Those that are only used are in label_counts.
labels = Table(
    "labels",
    metadata,
    Column("id", Text, primary_key=True),  # the label
    _required("revision", Integer),
    _required("description", Text),
    _required("example_values", Text),  # JSON
)
pins = Table(
    "pins",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),  # the example's id
    _required("revision", Integer),
)
extras = Table(
    "extras",
    metadata,
    Column("id", Text, primary_key=True),  # a digest of the domain, format and item
    _required("revision", Integer, index=True),
    _required("position", Integer),
    _required("domain", Text),
    _required("format", Text),
    _required("item", Text),  # JSON
)
phrases = Table(
    "phrases",
    metadata,
    Column("id", Text, primary_key=True),  # rows.content_id of the label, phrase and canonical value
    _required("revision", Integer, index=True),
    _required("label", Text),
    _required("phrase", Text),
    _required("canonical", Text),
    _required("folded", Text),  # the phrase; see rows.fold
    Index("ix_phrases_canonical", "label", "canonical", "phrase"),
    Index("ix_phrases_folded", "label", "folded"),
)
# Slots that are not plain, open text.
slots = Table(
    "slots",
    metadata,
    Column("id", Text, primary_key=True),  # the label
    _required("revision", Integer),
    _required("type", Text),
    _required("closed", Boolean),
    _required("pattern", Text),
    Column("min", Numeric(asdecimal=False)),
    Column("max", Numeric(asdecimal=False)),
    _required("prefer", Text, server_default="auto"),
)
phrasings = Table(
    "phrasings",
    metadata,
    Column("id", Text, primary_key=True),  # rows.content_id of the label and template
    _required("revision", Integer),
    _required("label", Text),
    _required("template", Text),
    _required("slots", Text),  # JSON: the labels that the template names
)
rules = Table(
    "rules",
    metadata,
    Column("id", Text, primary_key=True),  # its name
    _required("revision", Integer),
    _required("template", Text),
    _required("slots", Text),  # JSON: the labels that the template names
)
# The settings that belong to the content, and so have a history and are synced: only the locale.
stated_settings = Table(
    "stated_settings",
    metadata,
    Column("id", Text, primary_key=True),  # its name
    _required("revision", Integer),
    _required("value", Text),
)
off_topic = Table(
    "off_topic",
    metadata,
    Column("id", Text, primary_key=True),  # the intent
    _required("revision", Integer),
)
signatures = Table(
    "signatures",
    metadata,
    Column("id", Text, primary_key=True),  # the intent
    _required("revision", Integer),
    _required("signature", Text),  # JSON
    _required("slots", Text),  # JSON: the labels that it takes
)
CONTENT = {
    "example": examples,
    "scenario": scenarios,
    "label": labels,
    "pin": pins,
    "extra": extras,
    "value": phrases,
    "slot": slots,
    "phrasing": phrasings,
    "off_topic": off_topic,
    "rule": rules,
    "setting": stated_settings,
    "signature": signatures,
}

# One row per undoable step. Its id is the workspace's revision after it.
changes = Table(
    "changes",
    metadata,
    _id(),
    _required("at", Float),
    _required("summary", Text),
    _required("source", Text),
    _required("added", Integer),
    _required("changed", Integer),
    _required("removed", Integer),
    _required("test_rows", Integer),
    _required("affects_runs", Boolean),
    Column("undoes", Integer),
    Column("undone_by", Integer),
    Column("author", Text),
    # A rename or merge has both, a label's removal only the old one, and an undo has them swapped.
    Column("old_label", Text),
    Column("new_label", Text),
    sqlite_autoincrement=True,
)
# Rows of the content tables that held from revision `since` up to, but not including, `until`. Append-only.
past = Table(
    "past",
    metadata,
    _id(),
    _required("kind", Text),
    _required("since", Integer, index=True),
    _required("until", Integer, index=True),
    _required("key", Text),
    _required("content", JSON),
    Index("ix_past_key", "kind", "key"),
)

scenario_counts = Table(
    "scenario_counts",
    metadata,
    Column("shape_id", Integer, primary_key=True),
    Column("domain", Text, primary_key=True),
    *_counts(),
    sqlite_with_rowid=False,
)
label_counts = Table(
    "label_counts",
    metadata,
    Column("label", Text, primary_key=True),
    Column("domain", Text, primary_key=True),
    *_counts(),
    sqlite_with_rowid=False,
)
# How often each text fills a leaf slot in train rows.
value_counts = Table(
    "value_counts",
    metadata,
    Column("label", Text, primary_key=True),
    Column("value", Text, primary_key=True),
    Column("domain", Text, primary_key=True),
    _required("train", Integer),
    sqlite_with_rowid=False,
)
# A label's listed phrases, and the templates of or with it. The checksum adds up the phrases' ids, and keys caches.
knowledge_counts = Table(
    "knowledge_counts",
    metadata,
    Column("label", Text, primary_key=True),
    *(_required(name, Integer) for name in ("phrases", "checksum", "phrasings")),
    sqlite_with_rowid=False,
)

# What a synced folder and the workspace last had in common; see sync.agreements.
synced = Table(
    "synced",
    metadata,
    Column("folder", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    _required("revision", Integer),
    _required("content", LargeBinary),
)

settings = Table("settings", metadata, Column("key", Text, primary_key=True), _required("value", JSON))

jobs = Table(
    "jobs",
    metadata,
    _id(),
    _required("kind", Text),
    _required("params", Text),  # JSON with sorted keys, so that equal jobs have equal text
    _required("lane", Text),
    _required("revision", Integer),
    _required("state", Text, index=True),
    _required("cancelling", Boolean),
    _required("stage", Text),
    _required("done", Integer),
    _required("total", Integer),
    _required("curve", JSON),
    Column("seconds_left", Float),
    _required("created", Float),
    Column("started", Float),
    Column("heartbeat", Float),  # Unused: a lock shows that a job is alive, even across a laptop's sleep.
    Column("finished", Float),
    Column("pid", Integer),
    Column("result", JSON(none_as_null=True)),
    Column("error", Text),
    sqlite_autoincrement=True,
)
runs = Table(
    "runs",
    metadata,
    _id(),
    _required("name", Text),
    _required("created", Float),
    _required("revision", Integer),
    Column("job_id", Integer, unique=True),
    _required("folder", Text),  # its name under runs/
    _required("options", JSON),
    _required("encoder", Text),
    _required("device", Text),
    _required("settings", JSON),
    _required("seconds", Float),
    _required("train_rows", Integer),
    _required("scenarios", Integer),
    _required("curve", JSON),
    Column("scores", JSON(none_as_null=True)),
    sqlite_autoincrement=True,
)
# What a run said of the eval rows and pins when it was saved. It keeps the scores of a run that can no longer parse.
recorded_predictions = Table(
    "recorded_predictions",
    metadata,
    Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    Column("text", Text, primary_key=True),
    Column("frame", Text),  # JSON
    _required("confidence", Float),
    Column("familiarity", Float),
)

audits = Table(
    "audits",
    metadata,
    _id(),
    _required("created_at", Float),
    Column("run_id", Integer),
    _required("revision", Integer),
    _required("checks", JSON),
    _required("seconds", Float),
    sqlite_autoincrement=True,
)
findings = Table(
    "findings",
    metadata,
    _id(),
    _required("audit_id", Integer, ForeignKey("audits.id", ondelete="CASCADE"), index=True),
    _required("rank", Integer),
    _required("key", Text),
    _required("kind", Text),
    _required("score", Float),
    _required("data", JSON),
    sqlite_autoincrement=True,
)
decisions = Table(
    "decisions",
    metadata,
    _id(),
    _required("finding_key", Text, index=True),
    _required("action", Text),
    Column("change_id", Integer),  # the change that made the fix, if one did
    _required("finding", JSON),
    _required("created_at", Float),
    sqlite_autoincrement=True,
)
