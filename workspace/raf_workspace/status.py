"""What a workspace holds, from its maintained counts."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection, distinct, func, select

from raf_workspace.data.labels import read_labels
from raf_workspace.runs.records import Run, read_run
from raf_workspace.storage.history import count_edits
from raf_workspace.storage.settings import read_setting
from raf_workspace.storage.store import Store, current_revision
from raf_workspace.storage.tables import UNLABELLED, runs, scenario_counts

_counts = scenario_counts.c
_EXAMPLES = func.sum(_counts.train + _counts.eval + _counts.test)


@dataclass(frozen=True)
class Status:
    """``examples`` is the sum of the annotated ones in ``train``, ``eval`` and ``test`` and the ``unlabelled`` ones.

    ``bank`` counts the ``scenarios`` that were authored or have a train example. ``domains`` gives each domain's
    examples. ``edits_since_run`` counts the changes that the active run has not seen.
    """

    examples: int
    train: int
    eval: int
    test: int
    unlabelled: int
    scenarios: int
    bank: int
    intents: int
    slots: int
    domains: dict[str, int]
    runs: int
    active_run: Run | None
    edits_since_run: int
    revision: int

    def to_dict(self) -> dict[str, Any]:
        """The JSON form that ``raf status`` prints, in which ``active_run`` is an id."""
        return asdict(replace(self, active_run=None)) | {"active_run": self.active_run and self.active_run.id}


def status(store: Store) -> Status:
    labelled = _counts.shape_id != UNLABELLED
    totals = select(
        *(func.sum(_counts[split]) for split in ("train", "eval", "test")),
        func.count(distinct(_counts.shape_id)),
        func.count(distinct(_counts.shape_id)).filter(_counts.train + _counts.authored > 0),
    )
    with store.read() as db:
        train, eval, test, scenarios, bank = (total or 0 for total in db.execute(totals.where(labelled)).one())
        domains, labels = _domains(db), read_labels(db).values()
        run = read_run(store, db, None) if read_setting(db, "active_run") else None
        intents = sum(info.is_intent for info in labels)
        return Status(
            examples=sum(domains.values()),
            train=train,
            eval=eval,
            test=test,
            unlabelled=sum(domains.values()) - train - eval - test,
            scenarios=scenarios,
            bank=bank,
            intents=intents,
            slots=len(labels) - intents,
            domains=domains,
            runs=db.scalar(select(func.count()).select_from(runs)) or 0,
            active_run=run,
            edits_since_run=count_edits(db, run.revision) if run else 0,
            revision=current_revision(db),
        )


def _domains(db: Connection) -> dict[str, int]:
    query = select(_counts.domain, _EXAMPLES).group_by(_counts.domain).order_by(_counts.domain)
    return {row[0]: row[1] for row in db.execute(query)}
