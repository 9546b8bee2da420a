"""One parser for every recipe."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from raf_core.data.examples import check_text
from raf_core.inference.engine import DEFAULT_THRESHOLD, Engine, predict
from raf_core.inference.model_folder import read_model_folder
from raf_core.inference.predictions import Parse, Prediction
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

    def parse(self, text: str, *, abstain: bool = True) -> Parse:
        """Parse one utterance. The frame is None for a blank one, and, if ``abstain``, for one unlike any it knows."""
        return self.parse_many([text], abstain=abstain)[0]

    def parse_many(self, texts: Iterable[str], *, abstain: bool = True) -> list[Parse]:
        """Parse utterances in batches, which is several times faster than one by one."""
        if isinstance(texts, str):
            raise TypeError("parse_many takes a list of utterances; use parse for one.")
        texts = list(texts)
        spoken = [check_text(text) for text in texts if text.strip()]
        predictions = iter(predict(self._engine, spoken, strict=self._strict))
        return [self._answer(next(predictions), abstain) if text.strip() else Parse(text, None, 0.0) for text in texts]

    def _answer(self, prediction: Prediction, abstain: bool) -> Parse:
        declined = abstain and prediction.familiarity is not None and prediction.familiarity < self._threshold
        frame = None if declined else prediction.frame
        return Parse(prediction.text, frame, prediction.confidence, prediction.candidates)
