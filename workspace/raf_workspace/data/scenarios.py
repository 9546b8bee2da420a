"""The workspace's scenarios: those that were authored, and those that examples have."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, func, select

from raf_core.data.examples import DEFAULT_DOMAIN
from raf_core.data.notation import read_scenario
from raf_core.wording import plural
from raf_workspace.data.labels import match_labels, read_labels
from raf_workspace.errors import Conflict, NotFound
from raf_workspace.storage import tables
from raf_workspace.storage.editor import editing
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.rows import Page, fold
from raf_workspace.storage.shapes import shape_of, shapes_with
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import UNLABELLED, shapes

_counts = tables.scenario_counts.c
_SUMS = [func.sum(_counts[name]).label(name) for name in ("train", "eval", "test", "authored")]
_EXAMPLES = func.sum(_counts.train + _counts.eval + _counts.test)


@dataclass(frozen=True)
class ScenarioInfo:
    """A scenario with its number of examples in each split. Those that differ only in order share a ``family``."""

    scenario: str
    family: str
    domains: tuple[str, ...]
    train: int
    eval: int
    test: int
    authored: bool

    @property
    def examples(self) -> int:
        return self.train + self.eval + self.test

    @property
    def in_bank(self) -> bool:
        """Whether a run trained now could choose it."""
        return self.authored or self.train > 0


def find_scenarios(
    store: Store,
    *,
    search: str = "",
    domain: str | None = None,
    label: str | None = None,
    family: str | None = None,
    order: str = "examples",
    offset: int = 0,
    limit: int | None = 50,
) -> Page[ScenarioInfo]:
    """A page of the scenarios that hold every word of ``search``.

    ``order`` is ``examples`` (most first), ``fewest`` (train examples), ``name``, or ``family`` (the largest
    family first, with its members together).
    """
    query = select(_counts.shape_id).where(_counts.shape_id != UNLABELLED).group_by(_counts.shape_id)
    if domain is not None:
        query = query.where(_counts.domain == domain)
    if label is not None:
        query = query.where(_counts.shape_id.in_(shapes_with(label)))
    named = [func.instr(shapes.c.folded, word) > 0 for word in fold(search).split()]
    named += [] if family is None else [shapes.c.family == family]
    if named:
        query = query.where(_counts.shape_id.in_(select(shapes.c.id).where(*named)))
    keys: dict[str, list[Any]] = {
        "examples": [_EXAMPLES.desc()],
        "fewest": [func.sum(_counts.train), _EXAMPLES],
        "name": [shapes.c.scenario],
    }
    ranked = query.join(shapes, shapes.c.id == _counts.shape_id) if order in ("name", "family") else query
    if order == "family":
        # Ranking the families first, and only as many as can reach this page, is several times faster than a window.
        sizes = ranked.with_only_columns(shapes.c.family, _EXAMPLES.label("size")).group_by(None)
        sizes = sizes.group_by(shapes.c.family).order_by(_EXAMPLES.desc(), shapes.c.family)
        leading = sizes.limit(None if limit is None else offset + limit).subquery()
        ranked = ranked.join(leading, leading.c.family == shapes.c.family)
        keys[order] = [leading.c.size.desc(), shapes.c.family, _EXAMPLES.desc()]
    with store.read() as db:
        total = db.scalar(select(func.count()).select_from(query.subquery())) or 0
        # Only the page's own scenarios are read in full.
        ids = db.scalars(ranked.order_by(*keys[order], _counts.shape_id).offset(offset).limit(limit)).all()
        listed = func.json_each(json.dumps(ids)).table_valued("value")
        infos = _details(db, query.where(_counts.shape_id.in_(select(listed.c.value))))
    return Page([infos[id] for id in ids], total)


def get_scenario(store: Store, bracket: str) -> ScenarioInfo:
    with store.read() as db:
        return _get(db, bracket)


def add_scenarios(store: Store, brackets: Iterable[str], domain: str = DEFAULT_DOMAIN) -> Change | None:
    """Author scenarios, so that they are in the bank with or without examples. See ``typed_label`` for their names."""
    with editing(store, "") as edit:
        known = read_labels(edit.db)
        meant = (match_labels(read_scenario(bracket), known).scenario for bracket in brackets)
        new = [scenario for scenario in meant if edit.add_scenario(scenario, domain)]
        edit.summary = f"Add the scenario {new[0]}" if len(new) == 1 else f"Add {plural(len(new), 'scenario')}"
    return edit.change


def remove_scenario(store: Store, bracket: str) -> Change | None:
    """Remove an authored scenario from every domain. Raises ``Conflict`` while examples use it."""
    scenario = read_scenario(bracket).scenario
    with editing(store, f"Remove the scenario {scenario}") as edit:
        if used := _get(edit.db, scenario).examples:
            raise Conflict(f"{scenario} is used by {plural(used, 'example')}. Change or delete those first.")
        authored = tables.scenarios.c
        for id in edit.db.scalars(select(authored.id).where(authored.shape_id == shape_of(scenario))).all():
            edit.ledger.put("scenario", id, None)
    return edit.change


def _get(db: Connection, bracket: str) -> ScenarioInfo:
    query = select(_counts.shape_id).where(_counts.shape_id == shape_of(bracket)).group_by(_counts.shape_id)
    for info in _details(db, query).values():
        return info
    raise NotFound(f"There is no scenario {read_scenario(bracket).scenario}. Look for it in the list of scenarios.")


def _details(db: Connection, query: Select[Any]) -> dict[int, ScenarioInfo]:
    domains = func.json_group_array(_counts.domain).label("domains")
    query = query.join(shapes, shapes.c.id == _counts.shape_id)
    return {
        row.shape_id: ScenarioInfo(
            row.scenario,
            row.family,
            tuple(sorted(json.loads(row.domains))),
            row.train,
            row.eval,
            row.test,
            row.authored > 0,
        )
        for row in db.execute(query.add_columns(shapes.c.scenario, shapes.c.family, domains, *_SUMS))
    }
