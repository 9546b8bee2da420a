"""A model's track record on held-out rows, which says from what confidence its answers are sure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from raf_core.config import Config

DEFAULT_PRECISION = 0.95
"""How often an answer that is marked sure must be right."""


@dataclass(frozen=True, eq=False)
class TrackRecord:
    """The ``confidences`` of held-out predictions, highest first, and whether each was ``right``."""

    confidences: np.ndarray = field(default_factory=lambda: np.zeros(0))
    right: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))

    @classmethod
    def of(cls, outcomes: Iterable[tuple[float, bool]]) -> TrackRecord:
        ordered = sorted(outcomes, key=lambda outcome: (-outcome[0], outcome[1]))
        return cls(np.array([each for each, _ in ordered], float), np.array([each for _, each in ordered], bool))

    def __len__(self) -> int:
        return len(self.right)

    def __add__(self, other: TrackRecord) -> TrackRecord:
        return self.of(pair for each in (self, other) for pair in zip(each.confidences, each.right, strict=True))

    def sure_from(self, precision: float, config: Config) -> float:
        """The lowest confidence at which answers reach this precision; 1 if the record cannot show that any do.

        A short record counts the next answer as one more error, as in conformal selection, so 0.95 takes at least 19
        rows. A full one has well calibrated confidences. It adds the errors that they foretell instead, so that a few
        unlucky rows do not decide.
        """
        allowed, rows, added, doubt = 1 - precision + 1e-9, np.arange(1, len(self) + 1), 1, np.ones(len(self))
        if len(self) >= config.ridge.calibration_rows:
            added, doubt = config.confidence.foretold_rows, np.cumsum(1 - self.confidences) / rows
        rates = (np.cumsum(~self.right) + added * doubt) / (rows + added)
        reached = self.confidences[(rates <= allowed) & (np.diff(self.confidences, append=-1) != 0)]
        return max(float(reached[-1]), 1 - config.confidence.riskiest * allowed) if len(reached) else 1.0

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"record.confidences": self.confidences, "record.right": self.right}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> TrackRecord:
        """A model of an older format has no record, so only its exact matches are sure."""
        return cls(arrays["record.confidences"], arrays["record.right"]) if "record.right" in arrays else cls()
