"""One parser for every recipe."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from os import PathLike
from pathlib import Path

from raf_core.data.examples import check_text
from raf_core.data.frames import shift
from raf_core.pipeline.scorer import DEFAULT_THRESHOLD, Engine, predict
from raf_core.pipeline.model_folder import read_model_folder
from raf_core.pipeline.predictions import Parse, is_declined
from raf_core.pipeline.split import Requests, divide, texts_to_parse
from raf_core.knowledge.resolving import read_now, resolve_frame
from raf_core.recipes import load_engine


class Parser:
    """Turns utterances into frames. Open one with ``Parser.load``."""

    def __init__(self, engine: Engine, *, threshold: float = DEFAULT_THRESHOLD, strict: bool = False) -> None:
        self._engine, self._threshold, self._strict = engine, threshold, strict

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Parser:
        """Open a model folder. Raises ``RafError`` if it is missing, damaged or from a newer version."""
        engine, config = load_engine(Path(folder)), read_model_folder(Path(folder))[0].config
        return cls(engine, threshold=config.get("threshold", DEFAULT_THRESHOLD), strict=config.get("strict", False))

    @property
    def scenarios(self) -> tuple[str, ...]:
        """The bank, in bracket form."""
        return self._engine.bank.scenarios

    def parse(self, text: str, *, abstain: bool = True, now: datetime | str | None = None) -> Parse:
        """Parse one utterance. The frame is None for a blank one, and, if ``abstain``, for one that is declined.

        Dates are resolved against ``now``, a ``datetime`` or its ISO 8601 text; without it, against the clock.
        """
        return self.parse_many([text], abstain=abstain, now=now)[0]

    def parse_many(
        self, texts: Iterable[str], *, abstain: bool = True, now: datetime | str | None = None
    ) -> list[Parse]:
        """Parse utterances in batches, which is several times faster than one by one."""
        if isinstance(texts, str):
            raise TypeError("parse_many takes a list of utterances; use parse for one.")
        texts, moment = list(texts), read_now(now)
        spoken = [check_text(text) for text in texts if text.strip()]
        wanted = list(dict.fromkeys(part for text in spoken for part in texts_to_parse(text)))
        predictions = dict(zip(wanted, predict(self._engine, wanted, strict=self._strict), strict=True))
        return [
            self._answer(text, divide(text, predictions, self._threshold), abstain, moment)
            if text.strip()
            else Parse(text, None, 0.0)
            for text in texts
        ]

    def _answer(self, text: str, requests: Requests, abstain: bool, now: datetime) -> Parse:
        bank = self._engine.bank
        taken = [
            (at, part) for at, part in requests.parts if not (abstain and is_declined(part, bank, self._threshold))
        ]
        frames = tuple(resolve_frame(shift(part.frame, at), text, bank.slots, now) for at, part in taken if part.frame)
        confidence = requests.probability * math.prod(part.confidence for _, part in taken or requests.parts)
        at, first = (taken or requests.parts)[0]
        candidates = tuple(replace(each, frame=shift(each.frame, at)) for each in first.candidates)
        return Parse(text, frames[0] if frames else None, confidence, candidates, frames)
