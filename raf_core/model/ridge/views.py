"""The points that the kernels compare. Each joins several unit views, so that a dot product is a mean of cosines.

No point depends on any other row, so a row's points outlast edits to the rest.
"""

from __future__ import annotations

import zlib
from functools import lru_cache

import numpy as np

from raf_core.config import RidgeConfig
from raf_core.encoder.features import LAYERS, SHAPES, Encoded, on_grid
from raf_core.model.ridge.regression import Points

_TITLE = 2
_SHAPES = np.eye(SHAPES, dtype=np.float32)


def sentence_point(utterance: Encoded, config: RidgeConfig) -> Points:
    embeddings, middle, _ = utterance.vectors.mean(0).reshape(LAYERS, -1)
    hashed = np.concatenate([_letters(word, config.letter_buckets) for word in set(utterance.spelled)])
    letters = np.subtract(*np.bincount(hashed, minlength=2 * config.letter_buckets).reshape(2, -1)[::-1])
    views = {"sentence": utterance.sentence, "embeddings": embeddings, "middle": middle, "letters": letters}
    vector = np.concatenate([_scaled(view, config.sentence_views[name]) for name, view in views.items()])
    return Points(on_grid(vector[None]), np.zeros((1, 0), np.float32), np.ones(1, bool))


def sentences_in(points: Points, width: int, config: RidgeConfig) -> np.ndarray:
    """The encoder's own unit vectors, out of sentence points."""
    return on_grid(points.vectors[:, :width] / np.float32(config.sentence_views["sentence"] ** 0.5))


def word_points(utterance: Encoded, config: RidgeConfig) -> Points:
    """Each word in context, with its shape, and alone."""
    embeddings, middle, _ = utterance.vectors.reshape(len(utterance.words), LAYERS, -1).swapaxes(0, 1)
    shapes = np.array(utterance.shapes)
    shapes[0] *= shapes[0] != _TITLE  # A first word's capital says nothing of it.
    # A sentence encoder gives every word a share of the whole sentence, from which a tagger would memorise rows.
    views = {"context": middle - middle.sum(0) / (len(middle) + 1), "shape": _SHAPES[shapes]}
    vectors = np.concatenate([_scaled(view, config.word_views[name]) for name, view in views.items()], axis=1)
    return Points(on_grid(vectors), on_grid(_scaled(embeddings, 1)), np.arange(len(shapes)) == 0)


def word_vectors(utterance: Encoded, config: RidgeConfig) -> np.ndarray:
    """``[words, width]`` unit vectors whose dot products are those of the word kernel."""
    points, weights = word_points(utterance, config), config.word_views
    padded = np.pad(points.embeddings, ((1, 1), (0, 0)), constant_values=1)
    views = {"embedding": points.embeddings, "before": padded[:-2], "after": padded[2:]}
    return np.concatenate([points.vectors, *(_scaled(view, weights[name]) for name, view in views.items())], axis=1)


def _scaled(view: np.ndarray, weight: float) -> np.ndarray:
    scaled: np.ndarray = view * np.sqrt(weight / (np.square(view).sum(-1, keepdims=True) + np.float32(1e-9)))
    return scaled


@lru_cache(maxsize=16_384)
def _letters(word: str, buckets: int) -> np.ndarray:
    """Hashes of the word's character 3- to 5-grams. Those below ``buckets`` count against their bucket."""
    marked = f" {word[:30]} "
    grams = (marked[start : start + size] for size in (3, 4, 5) for start in range(len(marked) - size + 1))
    return np.array([zlib.crc32(gram.encode()) % (2 * buckets) for gram in grams], np.int32)
