"""Confidence: a logistic model of the chance of an exact match."""

from __future__ import annotations

import numpy as np

_PULL = 4.0


def chance(signals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """``[n]`` probabilities from ``[n, k]`` signals, one of which is the constant 1."""
    probabilities: np.ndarray = 0.5 + 0.5 * np.tanh(signals @ weights / 2)
    return probabilities


def calibrate(signals: np.ndarray, right: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Weights fitted to whether each prediction was right, pulled towards ``prior`` so that few rows are safe."""
    weights = prior.astype(np.float64)
    # A fixed bound on the curvature makes every step an improvement, which Newton's method does not promise.
    step = np.linalg.inv(signals.T @ signals / 4 + _PULL * np.eye(len(prior)))
    for _ in range(300):
        weights = weights - step @ (signals.T @ (chance(signals, weights) - right) + _PULL * (weights - prior))
    return weights
