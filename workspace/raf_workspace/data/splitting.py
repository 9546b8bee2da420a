"""Holding train rows out for eval and test."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlalchemy import select

from raf_core.data.examples import text_key
from raf_core.wording import plural
from raf_workspace.data.domains import check_known_domain
from raf_workspace.data.examples import ExampleFilter, read_matching
from raf_workspace.errors import WorkspaceError
from raf_workspace.storage.editor import editing
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.rows import StoredExample
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import examples

KEPT_IN_TRAIN = 3
"""Every scenario keeps its first few train rows."""


def hold_out(
    store: Store, *, eval_share: float = 0.15, test_share: float = 0.0, domain: str | None = None, seed: int = 0
) -> Change | None:
    """Move train rows until eval and test have these shares of the annotated examples, or no more can go.

    Rows with the same text move together, and every scenario gives up about the same share. Rows that are held
    out already stay where they are, so doing this twice changes nothing.
    """
    if not (eval_share >= 0 and test_share >= 0 and 0 < eval_share + test_share < 1):
        raise WorkspaceError("The shares for eval and test must add up to more than 0 and less than 1, such as 0.15.")
    check_known_domain(store, domain)
    with editing(store, "") as edit:
        rows = read_matching(edit.db, ExampleFilter(domain=domain, labelled=True))
        others = select(examples.c.text).where(examples.c.domain != domain, examples.c.split == "train")
        staying = set() if domain is None else set(map(text_key, edit.db.scalars(others)))
        moved = _choose(rows, {"eval": eval_share, "test": test_share}, staying, seed)
        edit.update(moved)
        parts = Counter(row.split for row in moved)
        edit.summary = "Hold out " + " and ".join(
            f"{plural(parts[split], 'example')} for {split}" for split in sorted(parts)
        )
    return edit.change


def _choose(
    rows: Sequence[StoredExample], shares: Mapping[str, float], staying: set[str], seed: int
) -> list[StoredExample]:
    groups: defaultdict[str, list[StoredExample]] = defaultdict(list)
    sizes: Counter[str] = Counter()
    for row in rows:
        if row.split == "train":
            groups[text_key(row.text)].append(row)
            sizes[row.gold.scenario] += 1
        if row.split != "train" or sizes[row.gold.scenario] <= KEPT_IN_TRAIN:
            staying.add(text_key(row.text))
    # Each scenario's rows are spread evenly from 0 to 1, so that any first part of the order is stratified.
    places: dict[str, float] = {}
    taken: Counter[str] = Counter()
    for key in sorted(groups.keys() - staying, key=lambda key: _chance(seed, key)):
        scenario = groups[key][0].gold.scenario
        places[key] = (taken[scenario] + _chance(seed, scenario)) / sizes[scenario]
        taken[scenario] += len(groups[key])
    held = Counter(row.split for row in rows)
    wanted = {split: round(share * len(rows)) for split, share in shares.items()}
    moved = []
    for key in sorted(places, key=places.__getitem__):
        if not (short := [split for split in shares if held[split] < wanted[split]]):
            break
        split = min(short, key=lambda split: held[split] / wanted[split])
        held[split] += len(groups[key])
        moved += [replace(row, split=split) for row in groups[key]]
    return moved


def _chance(seed: int, name: str) -> float:
    return int.from_bytes(hashlib.blake2b(f"{seed} {name}".encode(), digest_size=6).digest(), "big") / 2**48
