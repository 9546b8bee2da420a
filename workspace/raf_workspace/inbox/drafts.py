"""The live parser's drafts of frames, for someone to accept or correct."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.errors import RafError
from raf_core.inbox.groups import is_unfamiliar
from raf_core.parser import Parser
from raf_core.pipeline.decide import is_declined
from raf_workspace.data.drafts import Edited
from raf_workspace.errors import WorkspaceError
from raf_workspace.evaluation.predictions import stored_predictions
from raf_workspace.evaluation.refreshing import Wanted, refresh
from raf_workspace.live.parser import live_now
from raf_workspace.predictions.table import Stored
from raf_workspace.storage.store import Store


@dataclass(frozen=True)
class Draft:
    """What the parser made of one utterance. It is ``stale`` if the parser has learned since."""

    text: str
    frame: Frame | None
    confidence: float
    is_new: bool
    is_unfamiliar: bool
    stale: bool

    @classmethod
    def of(cls, stored: Stored) -> Draft:
        one = stored.prediction
        is_new = any(candidate.is_new for candidate in one.candidates[:1])
        return cls(one.text, one.frame, one.confidence, is_new, is_unfamiliar(one), stored.stale)

    @property
    def as_it_is(self) -> Edited:
        return Edited(self.text, self.frame, "accepted", self.confidence if self.frame else None)


def drafting_parser(store: Store) -> Parser | None:
    """The live parser, even if it is behind; None if there is none yet."""
    with suppress(RafError):
        return live_now(store, patience=0).parser
    return None


def read_drafts(store: Store, texts: Mapping[str, str]) -> dict[str, Draft]:
    """The stored drafts of those utterances that have one. Both are by example id."""
    stored = stored_predictions(store, None, list(map(Example, texts.values())))
    return {id: Draft.of(one) for id, one in zip(texts, stored, strict=True) if one}


def draft_now(store: Store, texts: Mapping[str, str]) -> dict[str, Draft]:
    """``read_drafts`` for a page of utterances, after parsing them with the newest parser that this process has."""
    with suppress(RafError):
        if predictor := live_now(store, patience=0).predictor:
            refresh(predictor, Wanted(list(map(Example, texts.values()))))
    return read_drafts(store, texts)


def suggest(store: Store, text: str, intent: str | None = None, *, asked: bool = False) -> Edited | None:
    """The likeliest frame of an utterance, or the likeliest with this intent. Unless ``asked``, never a wild guess."""
    if (parser := live_now(store, patience=3).parser) is None:
        raise WorkspaceError("The parser is still getting ready. Try again in a moment.")
    (prediction,) = parser.predict([text])
    if not (asked or intent) and is_declined(prediction, parser.bank, parser.threshold):
        return None
    for place, candidate in enumerate(prediction.candidates):
        if intent in (None, candidate.frame.label):
            return Edited(text, candidate.frame, "accepted", candidate.probability if place else prediction.confidence)
    return None
