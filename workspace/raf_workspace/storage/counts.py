"""Counts by scenario, label and slot value, kept in step with every change so that no page has to count examples."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Table, bindparam, delete
from sqlalchemy.dialects.sqlite import insert

from raf_core.data.notation import read_scenario
from raf_workspace.storage import tables
from raf_workspace.storage.rows import Row, chunks, load_frame

_Deltas = defaultdict[tuple[Any, ...], Counter[str]]


class CountChanges:
    """Sums the effect on the counts of added rows (``sign`` 1) and removed ones (-1), and then writes it."""

    def __init__(self) -> None:
        self._scenarios: _Deltas = defaultdict(Counter)
        self._labels: _Deltas = defaultdict(Counter)
        self._knowledge: _Deltas = defaultdict(Counter)
        self._values: Counter[tuple[str, str, str]] = Counter()

    def note(self, kind: str, row: Row | None, sign: int) -> None:
        if row and kind == "value":
            self._knowledge[(row["label"],)].update(phrases=sign, checksum=sign * checksum_of(row["id"]))
        elif row and kind in ("phrasing", "rule"):
            for label in labels_in(kind, row):
                self._knowledge[(label,)]["phrasings"] += sign
        if row is None or kind not in ("example", "scenario"):
            return
        if kind == "example":
            column, labels = row["split"], self._note_values(row, sign)
        else:
            column, labels = "authored", labels_in(kind, row)
        self._scenarios[row["shape_id"], row["domain"]][column] += sign
        for label in labels:
            self._labels[label, row["domain"]][column] += sign

    def apply(self, db: Connection) -> None:
        _add(db, tables.scenario_counts, self._scenarios)
        _add(db, tables.label_counts, self._labels)
        _add(db, tables.knowledge_counts, self._knowledge)
        _add(db, tables.value_counts, {key: {"train": count} for key, count in self._values.items()})

    def _note_values(self, example: Row, sign: int) -> set[str]:
        """Count an example's slot values, and return its labels."""
        nodes = [json.loads(example["frame"])] if example["frame"] else []
        for node in nodes:
            nodes.extend(node["children"])
            is_leaf = not node["children"] and node["label"].startswith("SL:")
            if is_leaf and example["split"] == "train" and node["start"] < node["end"]:
                self._values[node["label"], example["text"][node["start"] : node["end"]], example["domain"]] += sign
        return {node["label"] for node in nodes}


def checksum_of(phrase_id: str) -> int:
    """Forty bits of the id, so that the sum for millions of phrases fits SQLite's integers."""
    return int(phrase_id[:10], 16)


def labels_in(kind: str, row: Row) -> set[str]:
    """The labels that a row of a content table names."""
    if kind in ("example", "scenario"):
        tree = load_frame(row["frame"]) if kind == "example" else read_scenario(row["scenario"])
        return {node.label for node in tree.walk()} if tree else set()
    if kind in ("value", "phrasing"):
        return {row["label"], *json.loads(row.get("slots", "[]"))}
    if kind == "signature":
        return {row["id"], *json.loads(row["slots"])}
    if kind == "rule":
        return set(json.loads(row["slots"]))
    return set() if kind in ("pin", "extra", "setting") else {row["id"]}


def _add(db: Connection, table: Table, deltas: Mapping[Any, Mapping[str, int]]) -> None:
    if not deltas:
        return
    keys = [column.name for column in table.primary_key]
    counts = [column.name for column in table.columns if not column.primary_key]
    add = insert(table)
    add = add.on_conflict_do_update(keys, set_={name: table.c[name] + add.excluded[name] for name in counts})
    prune = delete(table).where(*(table.c[key] == bindparam(key) for key in keys), *(table.c[n] == 0 for n in counts))
    for chunk in chunks(sorted(key for key, delta in deltas.items() if any(delta.values())), 5000):
        places = [(dict(zip(keys, key, strict=True)), deltas[key]) for key in chunk]
        db.execute(add, [place | {name: delta.get(name, 0) for name in counts} for place, delta in places])
        if shrunk := [place for place, delta in places if min(delta.values()) < 0]:
            db.execute(prune, shrunk)
