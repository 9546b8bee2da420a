"""What every trained model offers, whichever recipe made it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Protocol

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.pipeline.predictions import Prediction
from raf_core.progress import OnProgress, Progress, ignore_progress

if TYPE_CHECKING:
    import numpy as np

DEFAULT_THRESHOLD = 0.02
"""A parser abstains on an utterance whose familiarity is below this: about the share of good requests it declines."""

_CHUNK = 256


class Engine(Hashable, Protocol):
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
    predictions: dict[int, Prediction] = {}
    for first in range(0, len(order), _CHUNK):
        on_progress(Progress("Parsing", first, len(order)))
        chunk = order[first : first + _CHUNK]
        frames = [gold[index] for index in chunk] if gold else None
        batch = engine.predict([texts[index] for index in chunk], frames, strict=strict, evidence=evidence)
        predictions.update(zip(chunk, batch, strict=True))
    return [predictions[index] for index in range(len(texts))]
