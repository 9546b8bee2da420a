"""Familiarity: an utterance's nearest-neighbour similarity to the train rows. It decides when a parser declines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from raf_core.config import FamiliarityConfig
from raf_core.encoder.features import on_grid


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Unit sentence vectors of train rows, and the similarity at which each of ``shares`` of rows is reached."""

    references: np.ndarray
    knots: np.ndarray
    shares: Sequence[float]

    def similarities(self, sentences: np.ndarray) -> np.ndarray:
        """``[n, references]``: the cosines of ``[n, width]`` unit vectors."""
        cosines: np.ndarray = on_grid(sentences) @ self.references.T
        return cosines

    def share(self, similarity: np.ndarray) -> np.ndarray:
        """The share of train rows that lie further than this from the other train rows."""
        shares: np.ndarray = np.interp(similarity, self.knots, self.shares)
        return shares

    def of(self, sentences: np.ndarray) -> np.ndarray:
        return self.share(self.similarities(sentences).max(1))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"familiarity.references": self.references.astype(np.float16), "familiarity.knots": self.knots}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], config: FamiliarityConfig) -> Familiarity:
        return cls(on_grid(arrays["familiarity.references"]), arrays["familiarity.knots"], config.shares)


def fit_familiarity(
    sentences: np.ndarray, nonsense: np.ndarray, config: FamiliarityConfig, off_topic: np.ndarray | None = None
) -> Familiarity:
    """From unit sentence vectors: of the train rows, of the config's nonsense, and of requests to be declined."""
    references = on_grid(
        sentences[np.linspace(0, len(sentences) - 1, min(len(sentences), config.references)).astype(int)]
    )
    floor = float(np.median((on_grid(nonsense) @ references.T).max(1)))
    similarities = references[:: len(references) // 1000 + 1] @ references.T
    nearest = np.where(similarities > config.same_text, floor, similarities).max(1)
    knots = np.quantile(nearest, config.shares)
    lowest, highest = (floor + share * (1 - floor) for share in config.cut_range)
    knots[1] = np.clip(knots[1], lowest, highest)
    if off_topic is not None and len(off_topic) >= config.enough_off_topic:
        knots[1] = max(knots[1], _best_cut(nearest, (on_grid(off_topic) @ references.T).max(1), config))
    knots[0], knots[-1] = floor - 0.1, 1
    return Familiarity(references, np.maximum.accumulate(knots) + 1e-6 * np.arange(len(knots)), config.shares)


def _best_cut(good: np.ndarray, bad: np.ndarray, config: FamiliarityConfig) -> float:
    """The similarity below which to decline, from those of the train rows and of the off-topic rows."""
    cuts = np.minimum(np.sort(bad) + config.off_topic_margin, np.quantile(good, config.most_declined))
    gains = (bad < cuts[:, None]).mean(1) - config.declining_cost * (good < cuts[:, None]).mean(1)
    return float(cuts[gains.argmax()])
