"""Predictions on disk, by the parser's digest, the text with its context, and whether the text was held out.

They can all be made again, so they are a SQLite file among the caches, and no part of a backup.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar

import raf_core
from raf_core.data.examples import Example
from raf_core.pipeline.predictions import Prediction
from raf_workspace.data.examples import count_examples
from raf_workspace.storage.derived import digest
from raf_workspace.storage.store import BUSY_SECONDS, Store, explained

T = TypeVar("T")

KEPT = 3
"""How many versions of a parser keep their prediction for a text, so that an undo finds the earlier ones."""

_SPARE_ROWS = 5_000  # For texts that are not examples, such as the off-topic list.
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS predictions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, parser TEXT, held_out INTEGER, text TEXT, digest TEXT,
    gold TEXT, confidence REAL, brief BLOB, whole BLOB, UNIQUE (parser, held_out, text, digest)
);
"""
_SAME_TEXT = "SELECT id FROM predictions WHERE parser = :parser AND held_out = :held_out AND text = {text}"
_BEST = _SAME_TEXT.format(text="value") + " ORDER BY digest = :digest DESC, id DESC LIMIT 1"
_SUPERSEDED = _SAME_TEXT.format(text=":text") + f" ORDER BY id DESC LIMIT -1 OFFSET {KEPT}"


@dataclass(frozen=True)
class Version:
    """A parser at one time. ``parser`` is ``live`` or a run's folder name; ``digest`` covers all that it parses by."""

    parser: str
    digest: str

    @classmethod
    def of(cls, parser: str, *inputs: object) -> Version:
        return cls(parser, digest(_core_digest(), *inputs))


@dataclass(frozen=True)
class Stored:
    """A prediction from the store. It is ``stale`` if an earlier version of the parser made it."""

    prediction: Prediction
    stale: bool = False


def read_brief(store: Store, version: Version, texts: Sequence[str], held_out: bool) -> dict[str, Stored]:
    """What pages show, by text: the version's own prediction, or else the parser's newest.

    They have two candidates at most, and no ranking, oracle or evidence, which makes them quick to read.
    """
    rows = _select(store, version, texts, held_out, "brief")
    return {text: Stored(_decode_brief(brief), not is_current) for text, is_current, brief in rows}


def read_whole(store: Store, version: Version, rows: Sequence[Example], held_out: bool) -> list[Prediction | None]:
    """The version's own predictions in full. None if there is none, or its oracle is of another gold scenario."""
    found = _select(store, version, [row.asked for row in rows], held_out, "gold, whole")
    current = {text: (gold, whole) for text, is_current, gold, whole in found if is_current}
    pairs = ((_gold(row, held_out), *current.get(row.asked, (None, None))) for row in rows)
    return [Prediction.from_bytes(whole) if whole and wanted in (None, gold) else None for wanted, gold, whole in pairs]


def read_confidences(store: Store, version: Version, texts: Sequence[str]) -> dict[str, float]:
    """Only the confidences of what ``read_brief`` gives, for sorting many texts."""
    return {text: confidence for text, _, confidence in _select(store, version, texts, False, "confidence")}


def lacking(store: Store, version: Version, rows: Sequence[Example], held_out: bool) -> list[Example]:
    """The rows that this version has not parsed."""
    found = _select(store, version, [row.asked for row in rows], held_out, "id")
    current = {text for text, is_current, _ in found if is_current}
    return [row for row in rows if row.asked not in current]


def write_predictions(
    store: Store, version: Version, rows: Sequence[Example], predictions: Sequence[Prediction], held_out: bool = False
) -> None:
    """Keep predictions, and drop the oldest: those beyond ``KEPT`` of a text, then those beyond the parser's room."""
    key = {"parser": version.parser, "digest": version.digest, "held_out": held_out}
    values = [
        key
        | {"text": row.asked, "gold": _gold(row, held_out), "confidence": float(prediction.confidence)}
        | {"brief": _brief(prediction).to_bytes(), "whole": prediction.to_bytes()}
        for row, prediction in zip(rows, predictions, strict=True)
    ]
    room = 2 * KEPT * count_examples(store) + _SPARE_ROWS  # A text may be there both held out and not.

    def write(db: sqlite3.Connection) -> None:
        columns = ":parser, :held_out, :text, :digest, :gold, :confidence, :brief, :whole"
        db.executemany(f"REPLACE INTO predictions VALUES (NULL, {columns})", values)
        db.executemany(f"DELETE FROM predictions WHERE id IN ({_SUPERSEDED})", values)
        own = "SELECT id FROM predictions WHERE parser = :parser"
        if (excess := db.execute(f"SELECT count(*) FROM ({own})", key).fetchone()[0] - room) > 0:
            db.execute(f"DELETE FROM predictions WHERE id IN ({own} ORDER BY id LIMIT {excess})", key)

    _transact(store, write)


def forget_parser(store: Store, parser: str) -> None:
    _transact(store, lambda db: db.execute("DELETE FROM predictions WHERE parser = ?", [parser]))


def last_written(store: Store) -> int:
    """A number that changes whenever a prediction is stored."""
    return int(_transact(store, lambda db: db.execute("SELECT max(id) FROM predictions").fetchone()[0] or 0))


def _select(store: Store, version: Version, texts: Sequence[str], held_out: bool, columns: str) -> list[Any]:
    """For each text that has a prediction: the text, whether the prediction is this version's, and the columns."""
    best = f"SELECT ({_BEST}) FROM json_each(:texts)"
    query = f"SELECT text, digest = :digest, {columns} FROM predictions WHERE id IN ({best})"
    given = {"parser": version.parser, "digest": version.digest, "held_out": held_out, "texts": json.dumps(texts)}
    return _transact(store, lambda db: db.execute(query, given).fetchall()) if texts else []


def _transact(store: Store, work: Callable[[sqlite3.Connection], T]) -> T:
    """Do the work in one transaction. A damaged file is deleted, and the work is done on a new one."""
    path = store.derived / "predictions.sqlite"

    def attempt() -> T:
        with closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as db, db:
            db.executescript(_SCHEMA)
            return work(db)

    with explained(store.folder):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            return attempt()
        except sqlite3.DatabaseError as error:
            if not getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise
        path.unlink(missing_ok=True)
        return attempt()


def _gold(row: Example, held_out: bool) -> str | None:
    """The scenario that a row's oracle fills. Held-out predictions have no oracle."""
    return row.frame.scenario if row.frame and not held_out else None


def _brief(prediction: Prediction) -> Prediction:
    candidates, requests = prediction.candidates[:2], tuple(map(_brief, prediction.requests))
    return replace(prediction, candidates=candidates, requests=requests, ranking=None, oracle=None, evidence=None)


_decode_brief = lru_cache(maxsize=25_000)(Prediction.from_bytes)  # Enough for the largest map.


@cache
def _core_digest() -> str:
    """A digest of the core's code and data files, since a checkout changes without a new version number."""
    paths = sorted(
        path for path in Path(raf_core.__file__).parent.rglob("*") if path.suffix in (".py", ".json", ".toml")
    )
    return blake2b(b"".join(path.read_bytes() for path in paths)).hexdigest()
