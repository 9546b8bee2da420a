"""The one stage of the pipeline that differs between recipes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.pipeline.model_folder import Manifest
from raf_core.pipeline.predictions import Prediction
from raf_core.pipeline.track_record import TrackRecord


class Scorer(Protocol):
    """A model over a bank. Only ``Parser`` and training call it."""

    @property
    def bank(self) -> Bank: ...

    @property
    def record(self) -> TrackRecord: ...

    def predict(
        self, texts: Sequence[str], gold: Sequence[Frame | None] = (), *, strict: bool = False
    ) -> list[Prediction]:
        """A prediction for each of a few hundred texts, each read as one request.

        No prediction depends, even in its last digit, on the texts beside it. ``gold`` is empty or has an entry for
        each text, and is used only for ``oracle``. ``strict`` keeps to the bank's scenarios.
        """

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """``[texts, width]``: where the model puts these utterances."""

    def scenario_vectors(self) -> np.ndarray | None:
        """``[scenarios, width]`` in the bank's order and the space of ``vectors``; None without a retriever."""

    def export(self, folder: Path, int8: bool) -> Manifest:
        """Write this model's own files of a package into an existing folder. Raises ``ModelError`` if it cannot."""


class PaperScorer(Scorer, Protocol):
    """A paper's model, as a run keeps it."""

    def with_bank(self, bank: Bank) -> PaperScorer:
        """The same weights over other scenarios and descriptions. This scorer is left as it was."""
