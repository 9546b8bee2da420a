"""Setting a language model's proposals beside the parser's drafts."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy import func, select

from raf_core.data.frames import same_frame
from raf_core.data.proposals import PROPOSAL, proposed
from raf_workspace.data.examples import read_examples
from raf_workspace.evaluation.predictions import stored_predictions
from raf_workspace.storage.rows import StoredExample
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import UNLABELLED, examples


def with_proposals(store: Store) -> list[StoredExample]:
    """The waiting rows that have one."""
    has_one = examples.c.shape_id == UNLABELLED, func.instr(examples.c.meta, f'"{PROPOSAL}"') > 0
    with store.read() as db:
        return list(filter(proposed, read_examples(db, db.scalars(select(examples.c.id).where(*has_one)).all())))


def agreements(store: Store, rows: Sequence[StoredExample]) -> dict[str, bool]:
    """By id, whether the parser's stored draft is the proposal. A proposal that lacks an argument never agrees."""
    verdicts = {}
    for row, stored in zip(rows, stored_predictions(store, None, rows), strict=True):
        if (proposal := proposed(row)) and (stored or proposal.lacking):
            draft = stored.prediction.frame if stored and not stored.prediction.requests else None
            verdicts[row.id] = not proposal.lacking and same_frame(row.text, proposal.frame, draft)
    return verdicts
