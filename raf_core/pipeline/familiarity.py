"""Familiarity: an utterance's nearest-neighbour similarity to the train rows. It decides when a parser declines."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from raf_core.pipeline.scorer import DEFAULT_THRESHOLD

NONSENSE = ("qwfp arst", "zzzz", "hjkl asdf ghj", "lorem ipsum dolor", "mnbv cxz 0x", "blip blop brrr", "?!", "kjh uyt")
"""Texts that mean nothing. How near they come shows where this encoder's similarities stop meaning anything."""

_REFERENCES = 4000
_ENOUGH_OFF_TOPIC = 5
_SHARES = np.array([0, DEFAULT_THRESHOLD, 0.05, 0.1, 0.25, 0.5, 1])


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Unit sentence vectors of train rows, and the similarity to them at which each share of rows is reached."""

    references: np.ndarray
    knots: np.ndarray

    def similarity(self, sentences: np.ndarray) -> np.ndarray:
        """The cosine of each of ``[n, width]`` unit vectors with its nearest train row."""
        nearest: np.ndarray = (sentences @ self.references.T).max(1)
        return nearest

    def share(self, similarity: np.ndarray) -> np.ndarray:
        """The share of train rows that lie further than this from the other train rows."""
        shares: np.ndarray = np.interp(similarity, self.knots, _SHARES)
        return shares

    def of(self, sentences: np.ndarray) -> np.ndarray:
        return self.share(self.similarity(sentences))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"familiarity.references": self.references.astype(np.float16), "familiarity.knots": self.knots}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Familiarity:
        return cls(arrays["familiarity.references"].astype(np.float32), arrays["familiarity.knots"])


def fit_familiarity(sentences: np.ndarray, nonsense: np.ndarray, off_topic: np.ndarray | None = None) -> Familiarity:
    """From the unit sentence vectors of the train rows, of ``NONSENSE``, and of requests that should be declined."""
    chosen = np.linspace(0, len(sentences) - 1, min(len(sentences), _REFERENCES)).astype(int)
    references = sentences[chosen].astype(np.float16).astype(np.float32)
    floor = float(np.median((nonsense.astype(np.float32) @ references.T).max(1)))
    similarities = references[:: len(references) // 1000 + 1] @ references.T
    nearest = np.where(similarities > 0.995, floor, similarities).max(1)
    knots = np.quantile(nearest, _SHARES)
    # A handful of rows would accept anything, and rows made from templates would accept nothing new.
    knots[1] = np.clip(knots[1], floor + 0.15 * (1 - floor), floor + 0.37 * (1 - floor))
    if off_topic is not None and len(off_topic) >= _ENOUGH_OFF_TOPIC:
        knots[1] = max(knots[1], _best_cut(nearest, (off_topic @ references.T).max(1)))
    knots[0], knots[-1] = floor - 0.1, 1
    return Familiarity(references, np.maximum.accumulate(knots) + 1e-6 * np.arange(len(knots)))


def _best_cut(good: np.ndarray, bad: np.ndarray) -> float:
    """The similarity below which to decline. Declining a good request counts thrice, and at most a tenth are."""
    cuts = np.minimum(np.sort(bad) + 0.02, np.quantile(good, 0.1))
    gains = (bad < cuts[:, None]).mean(1) - 3 * (good < cuts[:, None]).mean(1)
    return float(cuts[gains.argmax()])
