"""The points that the kernels compare. Each joins several unit views, so that a dot product is a mean of cosines.

No point depends on any other row, so a row's points outlast edits to the rest.
"""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from raf_core.config import Fitted
from raf_core.encoder.features import LAYERS, SHAPES, Encoded, on_grid
from raf_core.model.ridge.regression import Points
from raf_core.prior.reader import MARKS

_TITLE, _BUCKETS = 2, 768
_SHAPES = np.eye(SHAPES, dtype=np.float32)


def sentence_views(utterance: Encoded) -> dict[str, np.ndarray]:
    """Without a reader, all acts are one."""
    embeddings, middle, _ = utterance.vectors.mean(0).reshape(LAYERS, -1)
    hashed = np.concatenate([_letters(word) for word in set(utterance.spelled)])
    letters = np.subtract(*np.bincount(hashed, minlength=2 * _BUCKETS).reshape(2, -1)[::-1])
    views = {"sentence": utterance.sentence, "embeddings": embeddings, "middle": middle, "letters": letters}
    return views | {"act": utterance.cues.act if utterance.cues else np.ones(1, np.float32)}


def sentence_point(utterance: Encoded, config: Fitted) -> Points:
    vector = _joined(sentence_views(utterance), config.sentence_views)
    marks = utterance.cues.marks if utterance.cues else np.zeros(len(MARKS))
    return Points(vector[None], on_grid(marks[None]), np.ones(1, bool))


def sentences_in(points: Points, width: int, config: Fitted) -> np.ndarray:
    """The encoder's own unit vectors, out of sentence points."""
    return on_grid(points.vectors[:, :width] / np.float32(config.sentence_views["sentence"] ** 0.5))


def word_views(utterance: Encoded) -> dict[str, np.ndarray]:
    """Each word in context, its shape and its kind. Without a reader, all words are of one kind."""
    middle = utterance.vectors.reshape(len(utterance.words), LAYERS, -1)[:, 1]
    shapes = np.array(utterance.shapes)
    shapes[0] *= shapes[0] != _TITLE  # A first word's capital says nothing of it.
    # A sentence encoder gives every word a share of the whole sentence, from which a tagger would memorise rows.
    views = {"context": middle - middle.sum(0) / (len(middle) + 1), "shape": _SHAPES[shapes]}
    return views | {"kind": utterance.cues.kinds if utterance.cues else np.ones((len(shapes), 1), np.float32)}


def word_points(utterance: Encoded, config: Fitted) -> Points:
    """The words' views, and each word alone."""
    embeddings = utterance.vectors.reshape(len(utterance.words), LAYERS, -1)[:, 0]
    vectors = _joined(word_views(utterance), config.word_views)
    return Points(vectors, on_grid(_scaled(embeddings, 1)), np.arange(len(vectors)) == 0)


def kinds_in(points: Points) -> np.ndarray:
    """The view of their kinds, out of word points."""
    return points.vectors[:, points.embeddings.shape[1] + SHAPES :]


def word_vectors(utterance: Encoded, config: Fitted) -> np.ndarray:
    """``[words, width]`` unit vectors whose dot products are those of the word kernel."""
    points, weights = word_points(utterance, config), config.word_views
    padded = np.pad(points.embeddings, ((1, 1), (0, 0)), constant_values=1)
    views = {"embedding": points.embeddings, "before": padded[:-2], "after": padded[2:]}
    return np.concatenate([points.vectors, *(_scaled(view, weights[name]) for name, view in views.items())], axis=1)


def _joined(views: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    return on_grid(np.concatenate([_scaled(view, weights[name]) for name, view in views.items() if weights[name]], -1))


def _scaled(view: np.ndarray, weight: float) -> np.ndarray:
    scaled: np.ndarray = view * np.sqrt(weight / (np.square(view).sum(-1, keepdims=True) + np.float32(1e-9)))
    return scaled


@lru_cache(maxsize=16_384)
def _letters(word: str) -> np.ndarray:
    """Hashes of the word's character 3- to 5-grams. Those in the lower half count against their bucket."""
    marked = f" {word[:30]} "
    grams = (marked[start : start + size] for size in (3, 4, 5) for start in range(len(marked) - size + 1))
    return np.array([zlib.crc32(gram.encode()) % (2 * _BUCKETS) for gram in grams], np.int32)
