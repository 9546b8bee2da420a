"""Reading examples: one, a page, all that match, or all as they were at a revision."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, literal, select

from raf_core.data.examples import SPLITS
from raf_workspace.errors import NotFound, WorkspaceError
from raf_workspace.storage.ledger import rows_at
from raf_workspace.storage.merging import past_example
from raf_workspace.storage.rows import Page, StoredExample, chunks, fold, number, stored_example
from raf_workspace.storage.shapes import shape_of, shapes_with
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import UNLABELLED, examples, pins, scenario_counts


@dataclass(frozen=True)
class ExampleFilter:
    """Which examples to read; None means any. ``search`` is a piece of the text, in any case."""

    search: str = ""
    split: str | None = None
    domain: str | None = None
    scenario: str | None = None
    label: str | None = None
    labelled: bool | None = None
    pinned: bool | None = None
    ids: Sequence[str] | None = None


ALL = ExampleFilter()
PINNED = ExampleFilter(pinned=True, labelled=True)
IS_PINNED = examples.c.id.in_(select(pins.c.id))


def find_examples(
    store: Store, filter: ExampleFilter = ALL, *, offset: int = 0, limit: int = 50, newest_first: bool = False
) -> Page[StoredExample]:
    """A page of the matching examples, in the order in which they were added."""
    query = matching(filter).order_by(examples.c.id.desc() if newest_first else examples.c.id)
    with store.read() as db:
        total = _count(db, filter)
        ids = db.scalars(query.offset(offset).limit(limit)).all() if total > offset else []
        return Page(read_examples(db, ids), total)


def count_examples(store: Store, filter: ExampleFilter = ALL) -> int:
    with store.read() as db:
        return _count(db, filter)


def example_ids(store: Store, filter: ExampleFilter = ALL) -> list[str]:
    with store.read() as db:
        return [str(id) for id in db.scalars(matching(filter).order_by(examples.c.id))]


def list_examples(store: Store, filter: ExampleFilter = ALL) -> list[StoredExample]:
    """Every matching example. This is for jobs and bulk edits; a page uses ``find_examples``."""
    with store.read() as db:
        return read_matching(db, filter)


def get_examples(store: Store, ids: Iterable[str]) -> list[StoredExample]:
    """The examples with these ids, in that order, without those that were deleted."""
    with store.read() as db:
        return read_examples(db, [number(id) for id in ids])


def get_example(store: Store, id: str) -> StoredExample:
    if not (matches := get_examples(store, [id])):
        raise NotFound(f"There is no example {id}. It may have been deleted; see the history.")
    return matches[0]


def examples_as_read(store: Store, versions: Sequence[tuple[str, int]]) -> list[StoredExample]:
    """The examples with these ids, each as it was at its ``version``."""
    with store.read() as db:
        today = {(row.id, row.version): row for row in read_examples(db, [number(id) for id, _ in versions])}
        copies = [today.get(version) or past_example(db, *version) for version in versions]
    for (id, version), copy in zip(versions, copies, strict=True):
        if copy is None:
            raise NotFound(f"There is no example {id} with the version {version}. Read the examples again.")
    return list(filter(None, copies))


def examples_at(
    store: Store, revision: int, *, splits: Iterable[str] | None = None, domain: str | Iterable[str] | None = None
) -> list[StoredExample]:
    """The examples as they were at a revision, in an order that depends only on their content."""
    with store.read() as db:
        rows = rows_at(db, "example", revision, split=splits, domain=[domain] if isinstance(domain, str) else domain)
        by_identity = {row["identity"]: stored_example(row) for row in rows}
    return [by_identity[identity] for identity in sorted(by_identity)]


def read_examples(db: Connection, ids: Sequence[int]) -> list[StoredExample]:
    query = select(examples, IS_PINNED.label("pinned"))
    by_id = {
        row["id"]: stored_example(row)
        for chunk in chunks(ids)
        for row in db.execute(query.where(examples.c.id.in_(chunk))).mappings()
    }
    return [by_id[id] for id in ids if id in by_id]


def read_matching(db: Connection, filter: ExampleFilter) -> list[StoredExample]:
    query = matching(filter).with_only_columns(examples, IS_PINNED.label("pinned")).order_by(examples.c.id)
    return [stored_example(row) for row in db.execute(query).mappings()]


def matching(filter: ExampleFilter) -> Select[Any]:
    """SQL for the ids of the matching examples."""
    query = select(examples.c.id).where(*_by_shape(filter, examples.c))
    if filter.split is not None:
        # A scenario's index is the narrower one, and adding nothing to the split keeps SQLite off the other.
        split = examples.c.split if filter.scenario is None else examples.c.split.concat("")
        query = query.where(split == check_split(filter.split))
    if piece := fold(filter.search):
        query = query.where(func.instr(examples.c.folded, piece) > 0)
    if filter.pinned is not None:
        query = query.where(IS_PINNED if filter.pinned else ~IS_PINNED)
    if filter.ids is not None:
        listed = func.json_each(json.dumps([number(id) for id in filter.ids])).table_valued("value")
        query = query.where(examples.c.id.in_(select(listed.c.value)))
    return query


def check_split(split: str) -> str:
    if split not in SPLITS:
        raise WorkspaceError(f"The split {split!r} is unknown. Use train, eval or test.")
    return split


def _by_shape(filter: ExampleFilter, columns: Any) -> list[ColumnElement[bool]]:
    """The conditions that apply alike to examples and to their counts."""
    conditions = []
    if filter.domain is not None:
        conditions.append(columns.domain == filter.domain)
    if filter.scenario is not None:
        conditions.append(columns.shape_id == shape_of(filter.scenario))
    if filter.label is not None:
        conditions.append(columns.shape_id.in_(shapes_with(filter.label)))
    if filter.labelled is not None:
        conditions.append(columns.shape_id != UNLABELLED if filter.labelled else columns.shape_id == UNLABELLED)
    return conditions


def _count(db: Connection, filter: ExampleFilter) -> int:
    if replace(filter, split=None, domain=None, scenario=None, label=None, labelled=None) != ALL:
        return db.scalar(select(func.count()).select_from(matching(filter).subquery())) or 0
    splits = SPLITS if filter.split is None else [check_split(filter.split)]
    total: ColumnElement[int] = sum((scenario_counts.c[split] for split in splits), literal(0))
    return db.scalar(select(func.sum(total)).where(*_by_shape(filter, scenario_counts.c))) or 0
