"""Confidence: a logistic model of the chance of an exact match."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    probabilities: np.ndarray = 0.5 + 0.5 * np.tanh(logits / 2)
    return probabilities


def tempered(confidence: float, familiarity: float | None, strange: float) -> float:
    """Lower the confidence of a very unfamiliar utterance. No fit to eval rows can, as they are all good requests."""
    return confidence if familiarity is None else confidence * -math.expm1(-familiarity / strange)


def calibrate(signals: np.ndarray, right: np.ndarray, prior: np.ndarray, pull: np.ndarray | float) -> np.ndarray:
    """Weights fitted to whether each prediction was right, pulled towards ``prior`` so that few rows are safe."""
    weights = prior.astype(np.float64)
    # A fixed bound on the curvature makes every step an improvement, which Newton's method does not promise.
    step = np.linalg.inv(signals.T @ signals / 4 + pull * np.eye(len(prior)))
    for _ in range(300):
        weights = weights - step @ (signals.T @ (sigmoid(signals @ weights) - right) + pull * (weights - prior))
    return weights


def recalibrated(confidences: np.ndarray, signals: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The confidences that these predictions would have had under other weights."""
    scaled: np.ndarray = confidences * sigmoid(signals @ new) / sigmoid(signals @ old).clip(min=1e-12)
    return scaled


def softmax(scores: Sequence[float]) -> list[float]:
    return list(np.exp(log_softmax(np.array(scores))).tolist()) if len(scores) else []


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(-1, keepdims=True)
    normalised: np.ndarray = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    return normalised
