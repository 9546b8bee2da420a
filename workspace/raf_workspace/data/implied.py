"""The values that an example could imply for each slot, for the editor to offer."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from sqlalchemy import func, select

from raf_core.data.bank import Bank
from raf_core.data.frames import Frame, filling
from raf_core.data.slots import SlotSpec
from raf_core.data.templates import Implied, read_scalar, read_template
from raf_workspace.data.bank import read_bank
from raf_workspace.storage.rows import load_frame
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import examples

_MOST_VALUES = 100  # of a slot; a catalog is too long to send with every page
_NEWEST_ROWS = 5_000  # of those that hold any value


@dataclass(frozen=True)
class Offer:
    """A slot's type, and JSON values: those that are implied already, commonest first, and then the listed ones."""

    type: str
    values: tuple[Any, ...]


def offered_values(store: Store) -> dict[str, Offer]:
    """An offer for each slot that has a type, a list, or an implied value in an example or a phrasing."""
    revision, offers = store.memo.get("offered-values", (None, {}))
    if revision != (today := store.revision()):
        _, offers = store.memo["offered-values"] = today, _read_offers(store, today)
    return dict(offers)


def _read_offers(store: Store, revision: int) -> dict[str, Offer]:
    bank = read_bank(store, snapshot=(revision, ()))
    uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
    meanings = {}
    for leaf in _implied_leaves(store, bank):
        uses[leaf.label][key := filling("", leaf)] += 1
        meanings[key] = leaf.value
    offers = {}
    for slot in sorted({*uses, *bank.slots}):
        spec = bank.slots.get(slot, SlotSpec())
        values: dict[str, Any] = {}
        for value in chain((meanings[key] for key, _ in uses[slot].most_common()), _listed(spec)):
            values.setdefault(filling("", Frame(slot, value=value)), value)
            if len(values) == _MOST_VALUES:
                break
        offers[slot] = Offer(spec.type, tuple(values.values()))
    return offers


def _implied_leaves(store: Store, bank: Bank) -> Iterator[Frame]:
    query = select(examples.c.frame).where(func.instr(examples.c.frame, '"value":') > 0)
    with store.read() as db:
        stored = db.scalars(query.order_by(examples.c.id.desc()).limit(_NEWEST_ROWS)).all()
    for frame in filter(None, map(load_frame, stored)):
        yield from (leaf for leaf in frame.leaves() if leaf.is_implied)
    for template in bank.templates:
        stated = (node for node in read_template(template).references if isinstance(node, Implied))
        yield from (Frame(node.label, value=node.value) for node in stated)


def _listed(spec: SlotSpec) -> Iterator[Any]:
    """The canonical values, with the JSON type that the slot's words resolve to."""
    if spec.type == "boolean":
        yield from (True, False)
    elif not spec.is_typed:
        yield from filter(None, spec.phrases.values())
    else:
        yield from (number for number in map(read_scalar, spec.phrases.values()) if type(number) in (int, float))
