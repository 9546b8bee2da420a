"""Three-way merging, for an example that was saved from a copy that is no longer current."""

from __future__ import annotations

from dataclasses import replace
from operator import attrgetter

from sqlalchemy import Connection, select

from raf_core.data.examples import Example
from raf_core.data.frames import relabel
from raf_core.wording import quoted
from raf_workspace.errors import StaleEdit
from raf_workspace.storage.renames import name_today, renames_after
from raf_workspace.storage.rows import Row, StoredExample, stored_example
from raf_workspace.storage.tables import past

# Spans count characters of the text, so those two change as one.
_PARTS = (("text", "frame"), ("split",), ("domain",), ("count",), ("meta",))


def merge_stale(db: Connection, edited: StoredExample, today: Row) -> Example:
    """Apply the edits made to an old copy to today's example. Raises ``StaleEdit`` if both changed the same part."""
    theirs = stored_example(today)
    base = past_example(db, edited.id, edited.version)
    if base is None:
        raise stale_example(theirs, "changed")
    if base.frame:
        renames = renames_after(db, edited.version)
        names = {node.label: name_today(db, node.label, renames) or node.label for node in base.frame.walk()}
        base, edited = (replace(side, frame=side.frame and relabel(side.frame, names)) for side in (base, edited))
    merged = theirs
    for fields in _PARTS:
        part = attrgetter(*fields)
        if part(edited) == part(base):
            continue
        # Two who each count one more repeat do not agree, though they write the same number.
        if part(theirs) != part(base) and (part(theirs) != part(edited) or fields == ("count",)):
            raise stale_example(theirs, "changed")
        merged = replace(merged, **{name: getattr(edited, name) for name in fields})
    return merged


def past_example(db: Connection, id: str, version: int) -> StoredExample | None:
    """An example as it was before it was replaced; None if the history does not have that version."""
    row = db.scalar(
        select(past.c.content).where(past.c.kind == "example", past.c.key == id, past.c.since + 0 == version)
    )
    return stored_example(row | {"revision": version}) if row else None


def stale_example(example: Example, fate: str) -> StaleEdit:
    advice = "History can bring it back." if fate == "deleted" else "Look at it again, then repeat your edit."
    return StaleEdit(
        f"Example {example.id}, {quoted(example.text)}, was {fate} elsewhere after you opened it, "
        f"so nothing was saved. {advice}"
    )
