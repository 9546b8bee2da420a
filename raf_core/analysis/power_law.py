"""The learning curve: the share of mistakes falls as a power of the train rows, ``rows ** -slope``."""

from __future__ import annotations

import math

USUAL_SLOPE = 0.4
"""For a workspace too small to measure its own."""

_SLOPES = 0.25, 1.0


def slope_between(smaller: float, larger: float, times: float) -> float:
    """The curve's slope, from the error rate on a ``smaller`` set and on a ``larger`` one ``times`` its size."""
    slope = math.log(smaller / larger, times) if smaller and larger else USUAL_SLOPE
    return min(max(slope, _SLOPES[0]), _SLOPES[1])


def rows_to_halve(have: int, slope: float) -> int:
    """How many more train rows should halve a label's mistakes. Its name and description count as one."""
    return math.ceil((have + 1) * (2 ** (1 / slope) - 1))
