"""The rule that no change puts a text that is held out for eval or test in train. ``Editor.save`` enforces it.

Texts are equal in any case, spacing or domain. A dataset's own overlap is kept, for the audit to report: rows that
are added together, and new eval or test rows, are not checked against train.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, select

from raf_workspace.storage.ledger import Ledger, rows_at
from raf_workspace.storage.rows import Row, chunks
from raf_workspace.storage.tables import examples, scenario_counts


@dataclass(frozen=True)
class Leak:
    """A train ``row`` with the text of the ``held`` one. Unless it ``is_entering`` train, it was there before."""

    row: Row
    held: Row
    is_entering: bool


def held_out_twins(db: Connection, rows: Iterable[Row]) -> dict[str, tuple[str, str]]:
    """Which of these new rows would leak: the held-out example's id and split, by the train row's identity."""
    train = [row for row in rows if row["split"] == "train"]
    held = {twin["folded"]: (str(twin["id"]), twin["split"]) for twin in _held_out(db, train)}
    return {row["identity"]: held[row["folded"]] for row in train if row["folded"] in held}


def find_leaks(ledger: Ledger, undoes: int | None) -> list[Leak]:
    """The leaks that the staged edits would make. An undo may bring back one that its change had removed."""
    edits, db = list(ledger.edits("example")), ledger.db
    touched = {before["id"] for before, _ in edits if before}
    entering: list[Row] = []
    staying: list[Row] = []
    held: dict[str, Row] = {}  # By folded text, as is ``moved``: those of them that were not held out before.
    moved: dict[str, Row] = {}
    for before, after in edits:
        if after is None:
            continue
        is_same = before is not None and before["folded"] == after["folded"] and _role(before) == _role(after)
        if _role(after) == "held out":
            if before or undoes:
                held[after["folded"]] = after
                moved |= {} if is_same else {after["folded"]: after}
        elif _role(after) == "trained":
            (staying if is_same else entering).append(after)
        elif not (before or undoes):
            entering.append(after)
    held |= {twin["folded"]: twin for twin in _held_out(db, entering) if twin["id"] not in touched}
    # Adding nothing to the split keeps SQLite off its index, and so on that of the texts.
    trained = _twins(db, moved.values(), (examples.c.split.concat("") == "train") & examples.c.frame.is_not(None))
    staying += (twin for twin in trained if twin["id"] not in touched)
    leaks = [Leak(row, held[row["folded"]], True) for row in entering if row["folded"] in held]
    leaks += (Leak(row, moved[row["folded"]], False) for row in staying if row["folded"] in moved)
    if undoes:
        texts = chunks({leak.row["folded"] for leak in leaks})
        then = {
            (row["folded"], _role(dict(row)))
            for chunk in texts
            for row in rows_at(db, "example", undoes - 1, folded=chunk)
        }
        return [leak for leak in leaks if not {(leak.row["folded"], role) for role in ("trained", "held out")} <= then]
    return leaks


def _role(row: Row) -> str:
    return "held out" if row["split"] != "train" else "trained" if row["frame"] else "waiting"


def _held_out(db: Connection, rows: Iterable[Row]) -> Iterator[Row]:
    if db.scalar(select(scenario_counts.c.shape_id).where(scenario_counts.c.eval + scenario_counts.c.test > 0)) is None:
        return iter(())
    return _twins(db, rows, examples.c.split != "train")


def _twins(db: Connection, rows: Iterable[Row], wanted: ColumnElement[bool]) -> Iterator[Row]:
    for chunk in chunks({row["folded"] for row in rows}):
        yield from map(dict, db.execute(select(examples).where(wanted, examples.c.folded.in_(chunk))).mappings().all())
