"""Intents and slots: their descriptions and example values, and renaming or merging them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches

from sqlalchemy import Connection, func, select

from raf_core.data.bank import VALUES_PER_SLOT
from raf_core.data.descriptions import automatic_description
from raf_core.data.frames import INTENT, check_label, relabel
from raf_core.data.notation import read_scenario
from raf_core.wording import plural
from raf_workspace.data.examples import ExampleFilter, read_matching
from raf_workspace.errors import Conflict, NotFound, WorkspaceError
from raf_workspace.storage.editor import Editor, editing
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.rows import fold
from raf_workspace.storage.shapes import shapes_with
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import label_counts, labels, scenarios, value_counts


@dataclass(frozen=True)
class LabelInfo:
    """A label with its handmade ``description`` and ``values``, and how many examples of each split use it.

    ``authored`` counts the authored scenarios that use it. ``version`` is for ``set_label``.
    """

    label: str
    description: str = ""
    values: tuple[str, ...] = ()
    train: int = 0
    eval: int = 0
    test: int = 0
    authored: int = 0
    version: int = 0

    @property
    def automatic(self) -> str:
        return automatic_description(self.label)

    @property
    def examples(self) -> int:
        return self.train + self.eval + self.test

    @property
    def is_intent(self) -> bool:
        return self.label.startswith(INTENT)


def list_labels(store: Store, *, domain: str | None = None, search: str = "") -> list[LabelInfo]:
    """Every label that is used or declared, sorted. One that nothing uses yet belongs to every domain."""
    with store.read() as db:
        infos = read_labels(db, domain).values()
    piece = fold(search)
    return [info for info in infos if not piece or piece in fold(f"{info.label} {info.automatic} {info.description}")]


def get_label(store: Store, label: str) -> LabelInfo:
    with store.read() as db:
        return _get(read_labels(db), label)


def common_values(store: Store, label: str, limit: int = VALUES_PER_SLOT) -> list[tuple[str, int]]:
    """The commonest texts of a slot in train rows, each with its count."""
    with store.read() as db:
        return read_values(db, label, None, limit)


def set_label(
    store: Store,
    label: str,
    *,
    description: str | None = None,
    values: Iterable[str] | None = None,
    version: int | None = None,
) -> Change | None:
    """Declare a label, and set its handmade description or example values. An empty description is the automatic one.

    With the ``version`` that was read, this raises ``StaleEdit`` if the label has been edited since.
    """
    verb = "Describe" if description else "Add the label" if description is None and values is None else "Edit"
    with editing(store, f"{verb} {label}") as edit:
        edit.set_label(label, description, values, version)
    return edit.change


def remove_label(store: Store, label: str) -> Change | None:
    """Remove a label with its description. Raises ``Conflict`` while anything uses it."""
    with editing(store, f"Remove the label {label}") as edit:
        info = _get(read_labels(edit.db), label)
        if info.examples or info.authored:
            uses = plural(info.examples, "example") if info.examples else plural(info.authored, "scenario")
            raise Conflict(f"{label} is used by {uses}. Change those first, or merge it into another label.")
        edit.ledger.put("label", label, None)
    return edit.change


def rename_label(store: Store, old: str, new: str, merge: bool = False) -> Change | None:
    """Rewrite every frame and scenario that uses a label, as one step. ``merge`` allows a name that is taken.

    Examples that become equal are merged. The label that stays keeps its description, if it has one.
    """
    if check_label(new)[:3] != check_label(old)[:3]:
        raise WorkspaceError(f"An intent and a slot cannot trade places. Start the new name of {old} with {old[:3]}.")
    with editing(store, f"Rename {old} to {new}") as edit:
        known = read_labels(edit.db)
        source = _get(known, old)
        if old == new:
            return None
        if new in known:
            if not merge:
                raise Conflict(f"There is already a label {new}. Merge {old} into it, or choose another name.")
            edit.summary = f"Merge {old} into {new}"
        _rewrite(edit, old, new)
        if source.version:
            target = known.get(new, LabelInfo(new))
            edit.set_label(new, target.description or source.description, [*target.values, *source.values])
            edit.ledger.put("label", old, None)
    return edit.change


def nearest_label(label: str, known: Iterable[str]) -> str | None:
    """The known label that this one may be a slip for."""
    spellings = {name.casefold(): name for name in known}
    return next((spellings[near] for near in get_close_matches(label.casefold(), spellings, n=1, cutoff=0.75)), None)


def new_label_remark(store: Store, label: str) -> str | None:
    """What to tell someone who is about to make a label by naming it; None if it exists."""
    with store.read() as db:
        known = read_labels(db)
    if label in known:
        return None
    near = nearest_label(label, known)
    return f"{label} is a new label." + (f" If you meant {near}, undo this." if near else "")


def read_labels(db: Connection, domain: str | None = None) -> dict[str, LabelInfo]:
    counts = label_counts.c
    sums = select(counts.label, *(func.sum(counts[name]).label(name) for name in ("train", "eval", "test", "authored")))
    infos = {row.label: LabelInfo(**row._asdict()) for row in db.execute(sums.group_by(counts.label))}
    elsewhere: set[str] = set()
    if domain is not None:
        here = db.execute(sums.where(counts.domain == domain).group_by(counts.label))
        used, infos = set(infos), {row.label: LabelInfo(**row._asdict()) for row in here}
        elsewhere = used - set(infos)
    for row in db.execute(select(labels)):
        if row.id not in elsewhere:
            info, values = infos.get(row.id, LabelInfo(row.id)), tuple(json.loads(row.example_values))
            infos[row.id] = replace(info, description=row.description, values=values, version=row.revision)
    return dict(sorted(infos.items()))


def read_values(
    db: Connection, label: str, domains: Iterable[str] | None, limit: int = VALUES_PER_SLOT
) -> list[tuple[str, int]]:
    values = value_counts.c
    total = func.sum(values.train)
    query = select(values.value, total).where(values.label == label).group_by(values.value)
    query = query if domains is None else query.where(values.domain.in_(domains))
    return [(value, count) for value, count in db.execute(query.order_by(total.desc(), values.value).limit(limit))]


def _get(known: dict[str, LabelInfo], label: str) -> LabelInfo:
    if label not in known:
        near = nearest_label(label, known)
        advice = f"Did you mean {near}?" if near else "`raf label list` shows them all."
        raise NotFound(f"There is no label {label}. {advice}")
    return known[label]


def _rewrite(edit: Editor, old: str, new: str) -> None:
    users = read_matching(edit.db, ExampleFilter(label=old))
    edit.update(replace(example, frame=relabel(example.gold, {old: new})) for example in users)
    for row in edit.db.execute(select(scenarios).where(scenarios.c.shape_id.in_(shapes_with(old)))).all():
        edit.ledger.put("scenario", row.id, None)
        edit.add_scenario(relabel(read_scenario(row.scenario), {old: new}).scenario, row.domain)
