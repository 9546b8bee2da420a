"""Numbers for scenarios, so that rows and indexes need not repeat their text."""

from collections.abc import Iterable

from sqlalchemy import Connection, ScalarSelect, insert, select

from raf_core.data.frames import Frame, escape_label
from raf_core.data.notation import read_scenario
from raf_workspace.storage.rows import chunks, fold
from raf_workspace.storage.tables import shape_labels, shapes


def family(frame: Frame) -> str:
    """The scenario with all siblings sorted, which scenarios that differ only in order share."""
    return " ".join([f"[{escape_label(frame.label)}", *sorted(map(family, frame.children)), "]"])


def shape_ids(db: Connection, frames: Iterable[Frame | None]) -> dict[str, int]:
    """The id of each frame's scenario, giving one to those that have none."""
    trees = {frame.scenario: frame for frame in frames if frame}
    ids = _known(db, trees)
    if new := [scenario for scenario in trees if scenario not in ids]:
        rows = [{"scenario": name, "family": family(trees[name]), "folded": fold(name)} for name in new]
        db.execute(insert(shapes), [row | {"root": trees[row["scenario"]].label} for row in rows])
        ids |= _known(db, new)
        uses = {(node.label, ids[scenario]) for scenario in new for node in trees[scenario].walk()}
        db.execute(insert(shape_labels), [{"label": label, "shape_id": id} for label, id in sorted(uses)])
    return ids


def shape_of(scenario: str) -> ScalarSelect[int]:
    """SQL for the id of a scenario in any spelling."""
    return select(shapes.c.id).where(shapes.c.scenario == read_scenario(scenario).scenario).scalar_subquery()


def shapes_with(label: str) -> ScalarSelect[int]:
    """SQL for the ids of the scenarios that use a label."""
    return select(shape_labels.c.shape_id).where(shape_labels.c.label == label).scalar_subquery()


def _known(db: Connection, scenarios: Iterable[str]) -> dict[str, int]:
    return {
        row.scenario: row.id
        for chunk in chunks(scenarios)
        for row in db.execute(select(shapes.c.scenario, shapes.c.id).where(shapes.c.scenario.in_(chunk)))
    }
