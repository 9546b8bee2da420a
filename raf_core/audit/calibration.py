"""Turning signals into the chance that a frame is wrong."""

from collections.abc import Callable

import numpy as np

Detector = Callable[[np.ndarray], np.ndarray]
PRIOR = 0.05


def fit_detector(given: np.ndarray, damaged: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, Detector]:
    """The chance that each given frame is wrong, and the function that gives it for other frames' signals."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=300))

    def detector(signals: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-model.decision_function(signals) - shift))

    trusted = np.ones(len(given), bool)
    for _ in range(2):
        sound, bad = given[trusted], damaged[trusted[sources]]
        model.fit(np.vstack([sound, bad]), np.arange(len(sound) + len(bad)) >= len(sound))
        shift = np.log(PRIOR / (1 - PRIOR) * len(sound) / len(bad))
        trusted = detector(given) < 0.3
    return detector(given), detector
