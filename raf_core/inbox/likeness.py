"""Vectors for comparing utterances in the inbox: half a model's embedding, and half hashed words and word pairs.

Embeddings alone would take new wordings for old ones, and words alone would miss paraphrases.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from zlib import crc32

import numpy as np

from raf_core.analysis.projection import neighbours, unit
from raf_core.data.words import WordCutter

_WIDTH = 384
_BUCKETS = 2**16
_cut = WordCutter()


def words_of(text: str) -> list[str]:
    """The text's words in one case, without punctuation, and with every number as ``0``."""
    words = (text[start:end].casefold() for start, end in _cut(text))
    return ["0" if word.isdigit() else word for word in words if word[0].isalnum()]


@dataclass(frozen=True, eq=False)
class Space:
    """``centre`` is the mean of the model's unit vectors, and ``rarity`` the weight of each hashed word or pair."""

    centre: np.ndarray
    rarity: np.ndarray

    @classmethod
    def fit(cls, texts: Sequence[str], vectors: np.ndarray) -> Space:
        frequencies = Counter(bucket for text in texts for bucket in {term % _BUCKETS for term in _terms(text)})
        uses = np.zeros(_BUCKETS, np.float32)
        uses[list(frequencies)] = list(frequencies.values())
        # Shrunk, since the mean of a few utterances says more of them than of the model.
        centre = unit(vectors).sum(axis=0) / (len(vectors) + 10)
        return cls(centre, 1 + np.log((len(texts) + 1) / (uses + 1)))

    def place(self, texts: Sequence[str], vectors: np.ndarray) -> np.ndarray:
        """``[n, width]`` unit vectors for utterances, from the model's vectors of them."""
        wording = np.zeros((len(texts), _WIDTH), np.float32)
        for row, text in zip(wording, texts, strict=True):
            for term in _terms(text):
                # Random signs make the words that share a column cancel out on average.
                row[(term >> 1) % _WIDTH] += self.rarity[term % _BUCKETS] * (1 if term & 1 else -1)
        return unit(np.hstack([unit(unit(vectors) - self.centre), unit(wording)]))


def likeness_to(seeds: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each point's mean cosine with its three nearest seeds."""
    likeness: np.ndarray = neighbours(points, seeds, 3)[1].mean(axis=1)
    return likeness


def _terms(text: str) -> set[int]:
    words = words_of(text)
    return {crc32(term.encode()) for term in (*words, *map(" ".join, pairwise(words)))}
