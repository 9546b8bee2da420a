"""Texts that are held out for eval or test, which nothing may add to train."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from raf_workspace.storage.rows import Row, chunks
from raf_workspace.storage.tables import examples, scenario_counts


def held_out_twins(db: Connection, rows: Iterable[Row]) -> dict[str, tuple[str, str]]:
    """Find the train rows whose text is already in eval or test, in any case, spacing or domain.

    Returns the held-out example's id and split, by the train row's identity.
    """
    if db.scalar(select(scenario_counts.c.shape_id).where(scenario_counts.c.eval + scenario_counts.c.test > 0)) is None:
        return {}
    train = [row for row in rows if row["split"] == "train"]
    query = select(examples.c.folded, examples.c.id, examples.c.split).where(examples.c.split != "train")
    held = {
        folded: (str(id), split)
        for chunk in chunks({row["folded"] for row in train})
        for folded, id, split in db.execute(query.where(examples.c.folded.in_(chunk)))
    }
    return {row["identity"]: held[row["folded"]] for row in train if row["folded"] in held}
