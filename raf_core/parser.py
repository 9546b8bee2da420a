"""One parser for every recipe."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from os import PathLike
from pathlib import Path

from raf_core.data.bank import Bank
from raf_core.data.examples import check_text
from raf_core.inference.engine import DEFAULT_THRESHOLD, Engine, predict
from raf_core.inference.model_folder import read_model_folder
from raf_core.inference.predictions import Parse, Prediction
from raf_core.knowledge.resolving import read_now, resolve_frame
from raf_core.recipes.registry import load_engine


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
        predictions = iter(self._predict([check_text(text) for text in texts if text.strip()]))
        return [
            self._answer(next(predictions), abstain, moment) if text.strip() else Parse(text, None, 0.0)
            for text in texts
        ]

    def _predict(self, texts: Sequence[str]) -> list[Prediction]:
        return predict(self._engine, texts, strict=self._strict)

    def _answer(self, prediction: Prediction, abstain: bool, now: datetime) -> Parse:
        bank, text, frame = self._engine.bank, prediction.text, prediction.frame
        declined = abstain and is_declined(prediction, bank, self._threshold)
        frame = None if declined or not frame else resolve_frame(frame, text, bank.slots, now)
        return Parse(text, frame, prediction.confidence, prediction.candidates)


def is_declined(prediction: Prediction, bank: Bank, threshold: float) -> bool:
    """Whether a parser abstains: the utterance is unlike any that it knows, or its intent is off-topic."""
    if prediction.familiarity is not None and prediction.familiarity < threshold:
        return True
    return prediction.frame is not None and prediction.frame.label in bank.off_topic
