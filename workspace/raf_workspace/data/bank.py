"""The workspace's bank: its scenarios, with their labels' descriptions and example values."""

from __future__ import annotations

import json
from collections.abc import Sequence

from sqlalchemy import Connection, select

from raf_core.data.bank import Bank, build_bank
from raf_core.data.examples import Example
from raf_workspace.data.labels import read_values
from raf_workspace.storage.ledger import rows_at
from raf_workspace.storage.store import Store, current_revision
from raf_workspace.storage.tables import scenario_counts, shapes, value_counts


def read_bank(
    store: Store,
    domains: Sequence[str] | None = None,
    *,
    every_split: bool = False,
    snapshot: tuple[int, Sequence[Example]] | None = None,
) -> Bank:
    """The authored scenarios and those of train rows; with ``every_split``, those of eval and test rows too.

    ``snapshot`` is a revision and the train rows to use. Without it this is today's bank, and reads no example.
    """
    with store.read() as db:
        revision, train = snapshot or (current_revision(db), ())
        labels = sorted(rows_at(db, "label", revision), key=lambda row: row["id"])
        values = {row["id"]: handmade for row in labels if (handmade := json.loads(row["example_values"]))}
        authored = {row["shape_id"] for row in rows_at(db, "scenario", revision, domain=domains)}
        if snapshot is None:
            shape_ids = _todays_shapes(db, domains, every_split)
            for label in db.scalars(select(value_counts.c.label).distinct()).all():
                if common := [text for text, _ in read_values(db, label, domains)]:
                    values[label] = [*values.get(label, ()), *common]
        else:
            held_out = rows_at(db, "example", revision, split=("eval", "test"), domain=domains) if every_split else ()
            shape_ids = {row["shape_id"] for row in held_out}
        shape_ids |= authored
        scenarios = [row.scenario for row in db.execute(select(shapes.c.id, shapes.c.scenario)) if row.id in shape_ids]
    return build_bank(train, scenarios, {row["id"]: row["description"] for row in labels if row["description"]}, values)


def _todays_shapes(db: Connection, domains: Sequence[str] | None, every_split: bool) -> set[int]:
    counts = scenario_counts.c
    query = select(counts.shape_id) if every_split else select(counts.shape_id).where(counts.train > 0)
    return set(db.scalars(query if domains is None else query.where(counts.domain.in_(domains))))
