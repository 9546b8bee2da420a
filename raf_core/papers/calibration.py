"""How a paper's model gets its confidence and familiarity. Packages use it too, so it imports no torch."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from raf_core.config import Config
from raf_core.pipeline.confidence import sigmoid, tempered
from raf_core.pipeline.familiarity import Familiarity
from raf_core.pipeline.predictions import Candidate, Prediction, half_precision
from raf_core.pipeline.track_record import TrackRecord


@dataclass(frozen=True, eq=False)
class Calibration:
    """What is fitted after training: a logistic model's ``weights``, and the familiarity, which is None until then."""

    weights: np.ndarray
    familiarity: Familiarity | None
    config: Config
    record: TrackRecord = field(default_factory=TrackRecord)

    def predict(
        self, text: str, candidates: tuple[Candidate, ...], log_probability: float, sentence: np.ndarray
    ) -> tuple[Prediction, np.ndarray]:
        """A prediction of these candidates, and the signals that ``weights`` turned into its confidence.

        ``log_probability`` is the best candidate's, and ``sentence`` is the utterance's unit vector.
        """
        margin, least = self.config.papers.share_margin, self.config.papers.least_log_probability
        share = min(max(candidates[0].probability if candidates else 0, margin), 1 - margin)
        signals = np.array([1, math.log(share / (1 - share)), max(log_probability, least)])
        vector = half_precision(sentence)
        familiarity = float(self.familiarity.of(vector[None])[0]) if self.familiarity else None
        confidence = float(sigmoid(signals @ self.weights)) if candidates else 0.0
        confidence = tempered(confidence, familiarity, self.config.confidence.strange)
        return Prediction(text, candidates, confidence, vector, familiarity=familiarity), signals

    def to_arrays(self) -> dict[str, np.ndarray]:
        familiarity = self.familiarity.to_arrays() if self.familiarity else {}
        return familiarity | self.record.to_arrays() | {"calibration": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], config: Config) -> Calibration:
        familiarity = Familiarity.from_arrays(arrays, config.familiarity)
        return cls(arrays["calibration"], familiarity, config, TrackRecord.from_arrays(arrays))
