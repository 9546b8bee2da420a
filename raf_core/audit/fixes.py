"""What a fix would do to the examples as they are today."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace

from raf_core.audit.differences import apply_differences, compare_frames
from raf_core.audit.findings import Edit, Fix
from raf_core.data.examples import Example
from raf_core.data.frames import Frame, relabel, same_frame


@dataclass(frozen=True)
class Plan:
    """``changed`` holds today's rows with their new frames, and ``deleted`` those to remove.

    ``stale`` holds rows, as the audit saw them, that have since gone or been edited in a way that clashes.
    A row that is already as the fix would make it is in none of the three.
    """

    changed: tuple[Example, ...] = ()
    deleted: tuple[Example, ...] = ()
    stale: tuple[Example, ...] = ()

    @property
    def test_rows(self) -> int:
        """How many test rows it touches. Such changes flatter the model that suggested them."""
        return sum(example.split == "test" for example in (*self.changed, *self.deleted))


def narrowed(fix: Fix, ids: Container[str | None]) -> Fix:
    """The fix for only these examples."""
    edits = tuple(edit for edit in fix.edits if edit.example.id in ids)
    return fix if len(edits) == len(fix.edits) else Fix(fix.title.replace(" everywhere", " in some rows"), edits)


def plan_fix(fix: Fix, current: Mapping[str, Example]) -> Plan:
    """Work a fix out against today's examples, given by id. It keeps edits made since the audit."""
    changed, deleted, stale = [], [], []
    for edit in fix.edits:
        seen, row = edit.example, current.get(edit.example.id or "")
        if edit.frame is None:
            if row and (row.text, row.split) == (seen.text, seen.split):
                deleted.append(row)
            elif row:
                stale.append(seen)
        elif row is None or (frame := _merge(edit, row, fix.rename)) is None:
            stale.append(seen)
        elif frame != row.frame:
            changed.append(replace(row, frame=frame))
    return Plan(tuple(changed), tuple(deleted), tuple(stale))


def _merge(edit: Edit, row: Example, rename: tuple[str, str] | None) -> Frame | None:
    if row.frame is None or edit.frame is None:
        return None
    if rename:
        return relabel(row.frame, dict([rename]))
    if row.text != edit.example.text:
        return None
    if row.frame == edit.example.frame:
        return edit.frame
    if same_frame(row.text, row.frame, edit.frame):
        return row.frame
    return apply_differences(row.text, row.frame, compare_frames(row.text, edit.example.gold, edit.frame))
