"""The live parser's drafts of frames, for someone to accept or correct."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from raf_core.data.frames import Frame
from raf_core.errors import RafError
from raf_core.inbox.groups import is_unfamiliar
from raf_core.pipeline.scorer import Engine, predict
from raf_core.pipeline.predictions import Prediction
from raf_core.parser import is_declined
from raf_workspace.data.drafts import Edited
from raf_workspace.errors import WorkspaceError
from raf_workspace.live.parser import live_now
from raf_workspace.storage.rows import dump_frame, load_frame
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store


@dataclass(frozen=True)
class Draft:
    """What the parser made of one utterance. The frame stays written, since few of a large inbox's are looked at."""

    text: str
    written_frame: str | None
    confidence: float
    is_new: bool
    is_unfamiliar: bool

    @classmethod
    def of(cls, prediction: Prediction) -> Draft:
        is_new = any(candidate.is_new for candidate in prediction.candidates[:1])
        frame, confidence = dump_frame(prediction.frame), float(prediction.confidence)
        return cls(prediction.text, frame, confidence, is_new, bool(is_unfamiliar(prediction)))

    @property
    def frame(self) -> Frame | None:
        return load_frame(self.written_frame)

    @property
    def as_it_is(self) -> Edited:
        return Edited(self.text, self.frame, "accepted", self.confidence if self.written_frame else None)


def drafting_engine(store: Store, patience: float = 0) -> Engine | None:
    """The live parser, even if it is behind; None if there is none yet."""
    with suppress(RafError):
        return live_now(store, patience).engine
    return None


def draft_now(store: Store, texts: Sequence[str]) -> tuple[Draft, ...]:
    """Drafts for a page of utterances, by the parser as it is now; none if there is no parser yet."""
    engine = drafting_engine(store)
    return _drafts(engine, tuple(texts), parser_settings(store).strict) if engine and texts else ()


def suggest(store: Store, text: str, intent: str | None = None, *, asked: bool = False) -> Edited | None:
    """The likeliest frame of an utterance, or the likeliest with this intent. Unless ``asked``, never a wild guess."""
    if (engine := live_now(store, patience=3).engine) is None:
        raise WorkspaceError("The parser is still getting ready. Try again in a moment.")
    settings = parser_settings(store)
    (prediction,) = predict(engine, [text], strict=settings.strict)
    if not (asked or intent) and is_declined(prediction, engine.bank, settings.threshold):
        return None
    for place, candidate in enumerate(prediction.candidates):
        if intent in (None, candidate.frame.label):
            return Edited(text, candidate.frame, "accepted", candidate.probability if place else prediction.confidence)
    return None


@lru_cache(maxsize=2)
def _drafts(engine: Engine, texts: tuple[str, ...], strict: bool) -> tuple[Draft, ...]:
    return tuple(map(Draft.of, predict(engine, texts, strict=strict)))
