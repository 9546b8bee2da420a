"""A model's track record on held-out rows, which says from what confidence its answers are sure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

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

    def sure_from(self, precision: float, riskiest: float, full: int) -> float:
        """The lowest confidence at which answers reach this precision; 1 if the record cannot show that any do.

        A short record counts the next answer as one more error, as in conformal selection, so 0.95 takes at least 19
        rows. From ``full`` rows on, the confidences are well calibrated. So that a few unlucky rows do not decide,
        it then adds ``1 / (1 - precision)`` rows instead, with the errors that the confidences foretell.
        No single answer may be more than ``riskiest`` times as likely to be wrong as the precision allows.
        """
        allowed, rows = 1 - precision + 1e-9, np.arange(1, len(self) + 1)
        added, doubt = (1 / allowed, np.cumsum(1 - self.confidences) / rows) if len(self) >= full else (1, 1)
        reached = self.confidences[(np.cumsum(~self.right) + added * doubt) / (rows + added) <= allowed]
        return max(float(reached[-1]), 1 - riskiest * allowed) if len(reached) else 1.0

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"record.confidences": self.confidences, "record.right": self.right}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> TrackRecord:
        """A model of an older format has no record, so only its exact matches are sure."""
        return cls(arrays["record.confidences"], arrays["record.right"]) if "record.right" in arrays else cls()
