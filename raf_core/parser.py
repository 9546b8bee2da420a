"""One parser for every recipe."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from raf_core.data.bank import Bank
from raf_core.data.examples import Example, check_text
from raf_core.data.frames import Frame
from raf_core.errors import ModelError
from raf_core.inference.model_folder import read_model_folder
from raf_core.inference.predictions import Parse, Prediction
from raf_core.progress import OnProgress, Progress, ignore_progress

if TYPE_CHECKING:
    import numpy as np

DEFAULT_THRESHOLD = 0.02
"""A parser abstains on an utterance whose familiarity is below this: about the share of good requests it declines."""

_CHUNK = 256
# Each module has ``load(folder, manifest, bank, cache) -> Engine``, and is imported on use so that torch is too.
_ENGINES = {
    "quick": "raf_core.recipes.quick.torch_network",
    "quick-onnx": "raf_core.recipes.quick.packaged",
    "finetune": "raf_core.recipes.finetune.engine",
    "finetune-onnx": "raf_core.recipes.finetune.packaged",
    "span-pointer": "raf_core.recipes.span_pointer.engine",
}


class Engine(Protocol):
    """A trained model behind a ``Parser``."""

    @property
    def bank(self) -> Bank: ...

    def with_bank(self, bank: Bank) -> Engine:
        """The same weights over other scenarios and descriptions. This engine is left as it was."""

    def predict(
        self, texts: Sequence[str], gold: Sequence[Frame] | None = None, *, strict: bool = False, evidence: bool = False
    ) -> list[Prediction]:
        """A prediction for each of a few hundred texts at most.

        ``gold`` is used only for ``oracle``, never for the prediction. ``strict`` keeps to
        the bank. ``evidence`` asks for ``Prediction.evidence`` from an engine that has it.
        """

    def scenario_vectors(self) -> np.ndarray | None:
        """``[scenarios, width]`` in the bank's order and the utterances' space; None without a bank."""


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


def load_engine(folder: Path, cache: Path | None = None) -> Engine:
    """The engine of a model folder. ``cache`` is a folder where it may keep encoder features."""
    manifest, bank = read_model_folder(folder)
    if manifest.engine not in _ENGINES:
        raise ModelError(f"The model in {folder} needs the engine {manifest.engine!r}. Upgrade RAF Workbench.")
    engine: Engine = import_module(_ENGINES[manifest.engine]).load(folder, manifest, bank, cache)
    return engine


def predict(
    engine: Engine,
    rows: Sequence[str] | Sequence[Example],
    *,
    strict: bool = False,
    evidence: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> list[Prediction]:
    """Predictions for any number of utterances, or of labelled examples, in their order."""
    texts = [row if isinstance(row, str) else row.text for row in rows]
    gold = [row.gold for row in rows if isinstance(row, Example)]
    # Utterances of like length share a batch, which saves padding.
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    found: dict[int, Prediction] = {}
    for first in range(0, len(order), _CHUNK):
        on_progress(Progress("Parsing", first, len(order)))
        chunk = order[first : first + _CHUNK]
        frames = [gold[index] for index in chunk] if gold else None
        batch = engine.predict([texts[index] for index in chunk], frames, strict=strict, evidence=evidence)
        found.update(zip(chunk, batch, strict=True))
    return [found[index] for index in range(len(texts))]
