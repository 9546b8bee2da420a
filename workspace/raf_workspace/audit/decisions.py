"""What people decide about findings. A fix is one change in the history, so it can be undone there too."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from json import loads

from sqlalchemy import Connection, Text, cast, delete, insert, select

from raf_core.audit.findings import Finding, Fix
from raf_core.audit.fixes import Plan, plan_fix
from raf_core.wording import plural, quoted
from raf_workspace.audit.records import last_audit
from raf_workspace.data.edits import editing
from raf_workspace.data.examples import StoredExample, get_examples, read_examples
from raf_workspace.data.labels import rename_in
from raf_workspace.errors import NotFound, StaleEdit
from raf_workspace.storage.editor import Editor
from raf_workspace.storage.history import Change, undo
from raf_workspace.storage.rows import moment, number
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import changes, decisions


@dataclass(frozen=True)
class Decision:
    """``action`` is ``accepted``, ``edited`` or ``dismissed``. The first two made the change ``change_id``.

    ``undone_at`` is the revision that took that change back, if one has.
    """

    id: str
    key: str
    action: str
    at: datetime
    change_id: str | None
    summary: str
    test_rows: int
    undone_at: int | None
    written_finding: str

    @property
    def can_undo(self) -> bool:
        """False once the history has forgotten the change that it made."""
        return self.change_id is None or bool(self.summary)

    @cached_property
    def finding(self) -> Finding:
        """The finding as it was when it was decided."""
        return Finding.from_dict(loads(self.written_finding))


def list_decisions(store: Store) -> list[Decision]:
    """Newest first, with those whose change was undone."""
    query = select(
        *(column for column in decisions.c if column.name != "finding"),
        cast(decisions.c.finding, Text).label("written"),
        changes.c.summary,
        changes.c.test_rows,
        changes.c.undone_by,
    ).outerjoin(changes, changes.c.id == decisions.c.change_id)
    with store.read() as db:
        rows = db.execute(query.order_by(decisions.c.id.desc())).all()
    return [
        Decision(
            id=str(row.id),
            key=row.finding_key,
            action=row.action,
            at=moment(row.created_at),
            change_id=None if row.change_id is None else str(row.change_id),
            summary=row.summary or "",
            test_rows=row.test_rows or 0,
            undone_at=row.undone_by,
            written_finding=row.written,
        )
        for row in rows
    ]


def preview(store: Store, fix: Fix) -> Plan:
    """What the fix would do to today's examples."""
    return plan_fix(fix, {str(row.id): row for row in get_examples(store, _ids(fix))})


def accept(store: Store, finding: Finding, fix: Fix) -> Change | None:
    """Apply one of the finding's fixes, as one change. Rows that were edited in a clashing way are left alone.

    The fix names labels as the audit knew them, so renames made since then are followed.
    """
    audit = last_audit(store)
    with editing(store.as_seen(audit.revision_for(finding.kind)) if audit else store, "") as edit:
        if fix.rename:
            # The label also lives in authored scenarios and descriptions, which are no part of the fix's edits.
            rename_in(edit, *fix.rename, merge=True)
        else:
            _apply(edit, finding, fix)
        _record(edit.db, finding, "accepted", edit.revision)
    return edit.change


def _apply(edit: Editor, finding: Finding, fix: Fix) -> None:
    plan = plan_fix(fix, {str(row.id): row for row in read_examples(edit.db, [number(id) for id in _ids(fix)])})
    if not plan.changed and not plan.deleted:
        raise StaleEdit("This finding's examples have changed since the audit, so nothing was done.")
    edit.update(plan.changed)
    edit.delete(plan.deleted)
    edit.summary = _summary(finding, fix, plan)


def correct(store: Store, finding: Finding, example: StoredExample) -> Change | None:
    """Settle a finding by a person's own edit of its example. Saving it unchanged dismisses the finding."""
    with editing(store, f"Correct {quoted(example.text)} after review") as edit:
        before = read_examples(edit.db, [number(example.id)])
        edit.update(example)
        changed = [(row.text, row.frame) for row in before] != [(example.text, example.frame)]
        _record(edit.db, finding, "edited" if changed else "dismissed", edit.revision if changed else None)
    return edit.change


def dismiss(store: Store, finding: Finding) -> None:
    """Keep the finding out of this audit's queue and every later one's."""
    earlier = delete(decisions).where(decisions.c.finding_key == finding.key, decisions.c.action == "dismissed")
    with editing(store, "") as edit:
        edit.db.execute(earlier)
        _record(edit.db, finding, "dismissed", None)


def take_back(store: Store, decision: Decision) -> None:
    """Undo the decision's change, if it made one, and put the finding back in the queue."""
    if decision.change_id:
        undo(store, decision.change_id)
        return
    with editing(store, "") as edit:
        if not edit.db.execute(delete(decisions).where(decisions.c.id == int(decision.id))).rowcount:
            raise NotFound("That decision was already taken back.")


def _ids(fix: Fix) -> Sequence[str]:
    return [str(edit.example.id) for edit in fix.edits]


def _summary(finding: Finding, fix: Fix, plan: Plan) -> str:
    if len(finding.examples) == 1:
        return f"Accept the suggestion for {quoted(finding.examples[0].text)}"
    return f"{fix.title} ({plural(len(plan.changed) + len(plan.deleted), 'example')})"


def _record(db: Connection, finding: Finding, action: str, change_id: int | None) -> None:
    # Later findings learn from how far the verdict was from the audit's own score.
    written = replace(finding, score=finding.audited or finding.score).to_dict()
    row = {"finding_key": finding.key, "action": action, "change_id": change_id, "finding": written}
    db.execute(insert(decisions).values(**row, created_at=time.time()))
