"""The vectors that the kernels compare. Each joins several unit views, so a dot product is a mean of cosines.

None depends on any other row, which is what lets a row be added without refitting the rest.
"""

from __future__ import annotations

import zlib
from functools import lru_cache

import numpy as np

from raf_core.encoder.features import LAYERS, SHAPES, Encoded

SENTENCE = {"sentence": 0.85, "embeddings": 0.05, "middle": 0.05, "letters": 0.05}
WORD = {"embedding": 0.17, "context": 0.5, "before": 0.2, "after": 0.08, "shape": 0.05}
_LETTER_BUCKETS = 768
_TITLE = 2


def sentence_vector(utterance: Encoded) -> np.ndarray:
    """``[1, width]``"""
    embeddings, middle, _ = np.split(utterance.vectors.mean(0), LAYERS)
    letters = np.sum([_letters(word) for word in set(utterance.spelled)], 0)
    views = {"sentence": utterance.sentence, "embeddings": embeddings, "middle": middle, "letters": letters}
    return np.concatenate([_scaled(views[name], weight) for name, weight in SENTENCE.items()])[None]


def sentences_in(points: np.ndarray, width: int) -> np.ndarray:
    """The encoder's own unit vectors, out of rows of ``sentence_vector``."""
    return points[:, :width] / np.float32(SENTENCE["sentence"] ** 0.5)


def word_vectors(utterance: Encoded) -> np.ndarray:
    """``[words, width]``: each word alone and in context, its neighbours, and its shape."""
    embedding, middle, _ = np.split(utterance.vectors, LAYERS, axis=1)
    neighbours = np.ones((len(embedding) + 2, embedding.shape[1]), np.float32)
    neighbours[1:-1] = embedding
    shapes = np.array(utterance.shapes)
    shapes[0] *= shapes[0] != _TITLE  # A first word's capital says nothing of it.
    views = {
        "embedding": embedding,
        # A sentence encoder gives every word a share of the whole sentence, from which a tagger would memorise rows.
        "context": middle - middle.sum(0) / (len(middle) + 1),
        "before": neighbours[:-2],
        "after": neighbours[2:],
        "shape": np.eye(SHAPES, dtype=np.float32)[shapes],
    }
    return np.concatenate([_scaled(views[name], weight) for name, weight in WORD.items()], axis=1)


def _scaled(view: np.ndarray, weight: float) -> np.ndarray:
    scaled: np.ndarray = view * np.sqrt(weight / (np.einsum("...i,...i", view, view)[..., None] + np.float32(1e-9)))
    return scaled


@lru_cache(maxsize=8192)
def _letters(word: str) -> np.ndarray:
    """The word's character 3- to 5-grams, hashed with signs."""
    counts, marked = np.zeros(_LETTER_BUCKETS, np.float32), f" {word[:30]} "
    for size in (3, 4, 5):
        for start in range(len(marked) - size + 1):
            sign, bucket = divmod(zlib.crc32(marked[start : start + size].encode()) % (2 * len(counts)), len(counts))
            counts[bucket] += 2 * sign - 1
    return counts
