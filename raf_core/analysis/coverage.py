"""How much of the traffic a parser is sure of, and how often those answers are right, by its track record."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from raf_core.analysis.power_law import USUAL_SLOPE
from raf_core.config import Config
from raf_core.pipeline.track_record import TrackRecord

_DRAWS = 40


@dataclass(frozen=True)
class Point:
    """The ``rows`` with at least this ``confidence``, a ``share`` of all. ``interval`` is Wilson's, at 95%."""

    confidence: float
    rows: int
    share: float
    precision: float
    interval: tuple[float, float]


def coverage_curve(record: TrackRecord) -> list[Point]:
    """A point for each confidence in the record, the highest first."""
    from scipy.stats import binomtest

    points, hits = [], np.cumsum(record.right).tolist()
    for at in np.flatnonzero(np.diff(record.confidences, append=-1.0)).tolist():
        low, high = binomtest(hits[at], at + 1).proportion_ci(method="wilson")
        share = (at + 1) / len(record)
        points.append(Point(float(record.confidences[at]), at + 1, share, hits[at] / (at + 1), (low, high)))
    return points


def fewest_rows(precision: float) -> int | None:
    """How many held-out rows, all right, it takes to show this precision. None can show that it is perfect."""
    return math.ceil(1 / (1 - precision) - 1e-6) - 1 if precision < 1 else None


def share_with_more_rows(record: TrackRecord, precision: float, times: int, config: Config) -> float:
    """The share expected to be sure with so many ``times`` the train rows.

    It draws larger records from this one, with mistakes and doubts made rarer by the usual learning curve.
    """
    if not len(record):
        return 0.0
    chance, kept, shares = np.random.default_rng(0), times**-USUAL_SLOPE, []
    size = max(min(times * len(record), config.ridge.calibration_rows), len(record))
    for _ in range(_DRAWS):
        rows = chance.integers(len(record), size=size)
        confidences = 1 - kept * (1 - record.confidences[rows])
        right = record.right[rows] | (chance.random(len(rows)) > kept)
        least = TrackRecord.of(zip(confidences, right, strict=True)).sure_from(precision, config)
        shares.append(np.mean(confidences >= least))
    return float(np.mean(shares))
