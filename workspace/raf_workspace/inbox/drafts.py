"""The live parser's drafts of frames, for someone to accept or correct."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from raf_core.data.editing import as_annotation
from raf_core.data.frames import Frame
from raf_core.data.proposals import proposed
from raf_core.errors import RafError
from raf_core.parser import Parser
from raf_core.pipeline.decide import is_declined
from raf_core.pipeline.predictions import Prediction
from raf_workspace.data.drafts import Edited
from raf_workspace.errors import WorkspaceError
from raf_workspace.evaluation.predictions import stored_predictions
from raf_workspace.evaluation.refreshing import Wanted, refresh
from raf_workspace.live.parser import live_now
from raf_workspace.storage.rows import StoredExample
from raf_workspace.storage.store import Store


def drafting_parser(store: Store) -> Parser | None:
    """The live parser, even if it is behind; None if there is none yet."""
    with suppress(RafError):
        return live_now(store, patience=0).parser
    return None


def read_drafts(store: Store, rows: Sequence[StoredExample]) -> dict[str, Prediction]:
    """The stored drafts of those waiting utterances that have one, by example id."""
    stored = stored_predictions(store, None, [replace(row, frame=None) for row in rows])
    return {row.id: one.prediction for row, one in zip(rows, stored, strict=True) if one}


def draft_now(store: Store, rows: Sequence[StoredExample]) -> dict[str, Prediction]:
    """``read_drafts`` for a page of utterances, after parsing them with the newest parser that this process has."""
    with suppress(RafError):
        if predictor := live_now(store, patience=0).predictor:
            refresh(predictor, Wanted([replace(row, frame=None) for row in rows]))
    return read_drafts(store, rows)


def proposed_draft(row: StoredExample) -> Edited | None:
    """A language model's frame for a waiting utterance, as the start of an example."""
    return Edited(row.text, proposal.frame, "model") if (proposal := proposed(row)) else None


def suggest(store: Store, text: str, intent: str | None = None, *, asked: bool = False) -> Edited | None:
    """The likeliest frame of an utterance, or the likeliest with this intent. Unless ``asked``, never a wild guess."""
    if (parser := live_now(store, patience=3).parser) is None:
        raise WorkspaceError("The parser is still getting ready. Try again in a moment.")
    (prediction,) = parser.predict([text])
    if not (asked or intent) and is_declined(prediction, parser.bank, parser.threshold):
        return None
    for place, candidate in enumerate(prediction.candidates):
        if intent in (None, candidate.frame.label):
            return drafted(text, candidate.frame, candidate.probability if place else prediction.confidence)
    return None


def drafted(text: str, frame: Frame | None, confidence: float) -> Edited:
    """The parser's frame, if it has one, as the start of an example."""
    return Edited(text, as_annotation(frame), "accepted", confidence) if frame else Edited(text, None)
