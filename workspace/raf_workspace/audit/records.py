"""The stored audit. Only the last is kept; decisions are apart from it, and outlive it."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import lru_cache

from sqlalchemy import Connection, delete, insert, select, update

from raf_core.audit.findings import KINDS, CheckResult, Finding, Report
from raf_workspace.storage.rows import moment
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import audits, findings

MODEL_KINDS = ("annotation_error", "slot_ambiguity", "underfit_scenario")
"""The checks that need predictions."""


@dataclass(frozen=True)
class Audit:
    """The checks that need a model saw the data at ``revision``, and the others at ``checked``, which may be later.

    ``method`` says where the predictions came from, and is empty if the checks that need them were not tried.
    """

    id: str
    created: datetime
    revision: int
    checked: int
    checks: tuple[CheckResult, ...]
    method: str
    seconds: float

    def has_checked(self, revision: int) -> bool:
        """Whether the checks that need no model saw this data. An older release's audit lacks some of them."""
        return self.checked == revision and len(self.checks) == len(KINDS)

    def revision_for(self, kind: str) -> int:
        return self.revision if kind in MODEL_KINDS else self.checked


def last_audit(store: Store) -> Audit | None:
    with store.read() as db:
        return _last(db)


@lru_cache(maxsize=2)
def stored_findings(store: Store, audit: Audit) -> tuple[Finding, ...]:
    """Worst first. They are kept in memory, since a reviewer reads them again at every key."""
    query = select(findings.c.data).where(findings.c.audit_id == int(audit.id))
    with store.read() as db:
        return tuple(map(Finding.from_dict, db.scalars(query.order_by(findings.c.score.desc(), findings.c.key))))


def save_audit(store: Store, report: Report, revision: int, method: str, seconds: float) -> None:
    with store.write() as db:
        _replace(db, report, revision, method, seconds)


def save_model_free(store: Store, report: Report, revision: int) -> None:
    """Bring the checks that need no model up to date, and leave the others' findings as they are."""
    with store.write() as db:
        audit = _last(db)
        if audit is None or not audit.method:
            _replace(db, report, revision, "", 0)
        elif revision >= audit.checked:
            kept = {check.kind: check for check in audit.checks if check.kind in MODEL_KINDS}
            checks = _checks((kept.get(check.kind, check) for check in report.checks), revision, audit.method)
            db.execute(update(audits).where(audits.c.id == int(audit.id)).values(checks=checks))
            db.execute(delete(findings).where(findings.c.kind.not_in(MODEL_KINDS)))
            _add_findings(db, int(audit.id), report.findings)


def _last(db: Connection) -> Audit | None:
    row = db.execute(select(audits).order_by(audits.c.id.desc()).limit(1)).first()
    if row is None:
        return None
    results = tuple(CheckResult(**result) for result in row.checks["results"])
    checked, method = row.checks["checked"], row.checks["method"]
    return Audit(str(row.id), moment(row.created_at), row.revision, checked, results, method, row.seconds)


def _checks(results: Iterable[CheckResult], checked: int, method: str) -> dict[str, object]:
    return {"results": list(map(asdict, results)), "checked": checked, "method": method}


def _replace(db: Connection, report: Report, revision: int, method: str, seconds: float) -> None:
    db.execute(delete(audits))
    row = {"created_at": time.time(), "revision": revision, "seconds": seconds}
    added = insert(audits).values(**row, checks=_checks(report.checks, revision, method)).returning(audits.c.id)
    _add_findings(db, db.execute(added).scalar_one(), report.findings)


def _add_findings(db: Connection, audit_id: int, ranked: Sequence[Finding]) -> None:
    rows = [
        {"rank": rank, "key": each.key, "kind": each.kind, "score": each.score, "data": each.to_dict()}
        for rank, each in enumerate(ranked, 1)
    ]
    if rows:
        db.execute(insert(findings).values(audit_id=audit_id), rows)
