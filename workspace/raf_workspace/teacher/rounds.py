"""The teacher's steps for a command or a program, which must first parse the inbox as a page's job would have."""

from __future__ import annotations

from typing import Any

from raf_core.progress import OnProgress
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.evaluation.predictions import open_predictor
from raf_workspace.inbox.actions import accept
from raf_workspace.inbox.agreement import agreements, with_proposals
from raf_workspace.inbox.drafts import proposed_draft
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.store import Store
from raf_workspace.teacher.planning import Plan, plan_teaching
from raf_workspace.teacher.settings import required_teacher


def plan_round(store: Store, on_progress: OnProgress, **wanted: Any) -> Plan:
    """Takes the keywords of ``plan_teaching``."""
    required_teacher(store)
    if wanted.get("label") and (waiting := list_examples(store, ExampleFilter(labelled=False))):
        open_predictor(store, None, on_progress).predict(waiting, on_progress=on_progress)
    return plan_teaching(store, **wanted)


def accept_agreed(store: Store, on_progress: OnProgress) -> Change | None:
    if rows := with_proposals(store):
        open_predictor(store, None, on_progress).predict(rows, on_progress=on_progress)
    agreed = agreements(store, rows)
    return accept(store, [(row, draft) for row in rows if agreed.get(row.id) and (draft := proposed_draft(row))])
