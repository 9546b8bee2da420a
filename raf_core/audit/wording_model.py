"""A second opinion on every row, from linear models of its wording that are cross-validated on all the rows.

The parser's ridge holds only a sample of a large workspace. These models cost little for each row, so they learn
from all of it, and their mistakes are not the encoder's.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np

from raf_core.audit.rows import Row
from raf_core.data.examples import text_key
from raf_core.model.ridge.instances import rank

_FOLDS, _STEPS, _PENALTY = 8, 15, 0.7


@dataclass(frozen=True, eq=False)
class Leads:
    """How far the best other label scores above the given one, for a row's ``intent`` and for each of its ``words``.

    Scores run from about 0 to 1. The rivals are those other labels.
    """

    intent: float
    rival: str
    words: np.ndarray
    rivals: Sequence[str]


def wording_leads(rows: Sequence[Row], tick: Callable[[], None] = lambda: None) -> list[Leads]:
    """``tick`` is called often, so that the work can be cancelled."""
    from sklearn.feature_extraction import FeatureHasher
    from sklearn.feature_extraction.text import TfidfVectorizer

    folds, sizes = np.array([rank(text_key(row.example.text)) % _FOLDS for row in rows]), [len(r.tags) for r in rows]
    sentences = TfidfVectorizer(analyzer=_of_sentence, sublinear_tf=True).fit_transform(rows)
    intents, rivals = _held_out_leads(sentences, [row.example.gold.label for row in rows], folds, tick)
    uses = Counter(word for row in rows for word in set(row.shapes))
    described = (each for row in rows for each in _of_words(row, uses))
    words = FeatureHasher(input_type="string").transform(chain(described, [[]]))[:-1]  # It needs at least one.
    tags, others = _held_out_leads(words / 4, [tag for row in rows for tag in row.tags], folds.repeat(sizes), tick)
    parts = (np.split(each, np.cumsum(sizes)[:-1]) for each in (tags, others))
    return [Leads(*each) for each in zip(intents.tolist(), rivals.tolist(), *parts, strict=True)]


def _of_sentence(row: Row) -> list[str]:
    padded = ("", *row.shapes, "")
    pairs = [f"{one} {two}" for one, two in pairwise(padded)]
    slots = [child.label for child in row.example.gold.children]
    return [*row.shapes, *pairs, *(f"{word[:4]}-" for word in row.shapes), *slots, "+".join(slots)]


def _of_words(row: Row, uses: Counter[str]) -> Iterator[list[str]]:
    """Words that no other row has are all one word, so that their contexts speak for them."""
    padded, intent = (
        ("", "", *(word if uses[word] > 1 else "?!" for word in row.shapes), "", ""),
        row.example.gold.label,
    )
    for at, (start, _) in enumerate(row.words):
        far, before, word, after, beyond = padded[at : at + 5]
        own = [word, f"{word} {intent}", f"{before} {word}", f"{word} {after}", f"{before} {word} {after}"]
        around = [before, after, far, beyond, f"{far} {before}", f"{after} {beyond}", f"{before} {after}"]
        spelling = [row.shapes[at][-3:], f"{at > 0 and row.example.text[start].isupper()} {intent}"]
        yield [f"{kind} {each}" for kind, each in enumerate([*own, *around, *spelling])]


def _held_out_leads(
    features: Any, labels: Sequence[str], folds: np.ndarray, tick: Callable[[], None]
) -> tuple[np.ndarray, np.ndarray]:
    names, given = np.unique(np.array(labels, str), return_inverse=True)
    if len(names) < 2:
        return np.zeros(len(given)), names[given]
    # A feature that one row has alone can say nothing of another.
    features = features[:, np.bincount(features.indices, minlength=features.shape[1]) > 1].astype(np.float32)
    scores, targets = np.zeros((len(given), len(names)), np.float32), np.eye(len(names), dtype=np.float32)[given]
    for fold in np.unique(folds):
        scores[folds == fold] = features[folds == fold] @ _ridge(features[folds != fold], targets[folds != fold], tick)
    own = scores[np.arange(len(given)), given]
    scores[np.arange(len(given)), given] = -np.inf
    return scores.max(1) - own, names[scores.argmax(1)]


def _ridge(features: Any, targets: np.ndarray, tick: Callable[[], None]) -> np.ndarray:
    """Preconditioned conjugate gradients for all the targets at once. scikit-learn's take one at a time."""
    across = features.T.tocsr()
    scales = 1 / (np.asarray(across.multiply(across).sum(1)) + np.float32(_PENALTY))
    residual = across @ targets
    weights, direction = np.zeros_like(residual), residual * scales
    size = np.einsum("ij,ij->j", residual, direction)
    for _ in range(_STEPS):
        tick()
        moved = across @ (features @ direction) + _PENALTY * direction
        step = size / np.maximum(np.einsum("ij,ij->j", direction, moved), 1e-20)
        weights += step * direction
        residual -= step * moved
        scaled, before = residual * scales, size
        size = np.einsum("ij,ij->j", residual, scaled)
        direction = scaled + size / np.maximum(before, 1e-20) * direction
    return np.asarray(weights)
