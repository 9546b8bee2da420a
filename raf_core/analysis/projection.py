"""Flat pictures of a model's space, and neighbours in that space.

Vectors are compared by cosine. t-SNE is only for looking: distances in its picture mean little, so neighbours
are always found among the vectors themselves.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from raf_core.errors import ModelError
from raf_core.progress import OnProgress, Progress, ignore_progress

LANDMARKS = 2_500
"""How many points t-SNE lays out. Any others are placed among them, which takes linear time."""

_STAGE = "Laying out the map"
_BLOCK = 4_000_000  # similarities held at once
_ANCHORS = 10  # neighbours that decide where a placed point goes
_FEWEST = 6  # t-SNE has nothing to go on below this many points
_ROUNDS = 5  # of choosing landmarks


def unit(vectors: np.ndarray) -> np.ndarray:
    """``[n, width]`` vectors scaled to length 1, in single precision. A zero vector stays zero."""
    vectors = np.asarray(vectors, dtype=np.float32)
    if not np.isfinite(vectors).all():
        raise ModelError("The model gave vectors that are not numbers, so its training diverged. Train it again.")
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def neighbours(queries: np.ndarray, among: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the rows of ``among`` that are most like it, nearest first, and their cosines.

    Both results are ``[queries, min(k, len(among))]``. Memory does not grow with queries × rows.
    """
    queries, among, k = unit(queries), unit(among), min(k, len(among))
    rows, cosines = np.zeros((len(queries), k), dtype=np.int64), np.zeros((len(queries), k), dtype=np.float32)
    if not k:
        return rows, cosines
    step = max(1, _BLOCK // len(among))
    for first in range(0, len(queries), step):
        block = queries[first : first + step] @ among.T
        best = np.argpartition(block, -k, axis=1)[:, -k:] if k > 1 else block.argmax(axis=1)[:, None]
        nearest = np.take_along_axis(block, best, axis=1)
        order = np.argsort(-nearest, axis=1, kind="stable")
        rows[first : first + step] = np.take_along_axis(best, order, axis=1)
        cosines[first : first + step] = np.take_along_axis(nearest, order, axis=1)
    return rows, cosines


def project(
    vectors: np.ndarray,
    *,
    start: np.ndarray | None = None,
    landmarks: int = LANDMARKS,
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
) -> np.ndarray:
    """``[n, 2]`` positions that keep like vectors together. The same input gives the same picture.

    Equal vectors share a position. ``start`` is another picture of the same rows for this one to begin from,
    so that the two can be compared side by side.
    """
    if not len(vectors):
        return np.zeros((0, 2), dtype=np.float32)
    distinct, first, back = np.unique(unit(vectors), axis=0, return_index=True, return_inverse=True)
    on_progress(Progress(_STAGE, 0, 3))
    chosen = _choose_landmarks(distinct, landmarks, np.random.default_rng(seed))
    on_progress(Progress(_STAGE, 1, 3))
    positions = np.zeros((len(distinct), 2), dtype=np.float32)
    positions[chosen] = _tsne(distinct[chosen], None if start is None else start[first][chosen], seed)
    on_progress(Progress(_STAGE, 2, 3))
    if not chosen.all():
        positions[~chosen] = place(distinct[~chosen], distinct[chosen], positions[chosen])
    return positions[back.ravel()]


def _choose_landmarks(vectors: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """A mask of ``count`` rows: most at random, the rest where the landmarks so far are far away.

    A plain sample would miss small clusters and strays, and those are what a person opens a map to find.
    """
    chosen = np.full(len(vectors), len(vectors) <= count)
    if chosen.all():
        return chosen
    gaps = np.full(len(vectors), 2.0)
    extra = count // (3 * _ROUNDS)
    fresh = random.choice(len(vectors), count - _ROUNDS * extra, replace=False)
    for _ in range(_ROUNDS if extra else 0):
        chosen[fresh] = True
        gaps = np.minimum(gaps, 1 - neighbours(vectors, vectors[fresh], 1)[1][:, 0])
        weights = np.where(chosen, 0, gaps**2 + 1e-12)
        fresh = random.choice(len(vectors), extra, replace=False, p=weights / weights.sum())
    chosen[fresh] = True
    return chosen


def _tsne(vectors: np.ndarray, start: np.ndarray | None, seed: int) -> np.ndarray:
    from sklearn.manifold import TSNE  # A second to import, which a page that shows a cached map need not pay.

    if len(vectors) < _FEWEST:
        return principal_plane(vectors)
    start = principal_plane(vectors) if start is None else start - start.mean(axis=0)
    # The jitter parts points that start together, which t-SNE could never pull apart.
    start = start / max(float(start.std()), 1e-12) + np.random.default_rng(seed).normal(0, 1e-3, start.shape)
    perplexity = min(15.0, max(2.0, (len(vectors) - 1) / 4))
    model = TSNE(perplexity=perplexity, init=start * 1e-4, max_iter=500, angle=0.7, random_state=seed)
    return np.asarray(model.fit_transform(vectors), dtype=np.float32)


def principal_plane(vectors: np.ndarray) -> np.ndarray:
    """``[n, 2]`` positions along the two directions in which the vectors differ most."""
    centred = vectors - vectors.mean(axis=0)
    plane = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    return np.pad(plane, ((0, 0), (0, 2 - plane.shape[1])))


def place(vectors: np.ndarray, among: np.ndarray, positions: np.ndarray, reach: float = 2.0) -> np.ndarray:
    """``[n, 2]`` positions for new vectors, in a picture that has ``among`` at ``positions``.

    A point goes where t-SNE's attraction to its nearest neighbours comes to rest. That is inside one of their
    clusters, where a plain average would strand it between two. Neighbours much further apart than ``reach``
    count as being in different clusters.
    """
    rows, cosines = neighbours(vectors, among, _ANCHORS)
    gaps = cosines[:, :1] - cosines
    weights = np.exp(-2 * gaps / np.maximum(gaps.mean(axis=1, keepdims=True), 1e-9))
    anchors = positions[rows]  # [n, anchors, 2]
    pulls = 1 / (reach**2 + np.square(anchors[:, :, None] - anchors[:, None]).sum(axis=3))
    support = (pulls * weights[:, None]).sum(axis=2)
    placed = anchors[np.arange(len(rows)), support.argmax(axis=1)]
    for _ in range(3):
        pull = weights / (reach**2 + np.square(anchors - placed[:, None]).sum(axis=2))
        placed = (pull[:, :, None] * anchors).sum(axis=1) / pull.sum(axis=1, keepdims=True)
    return np.asarray(placed, dtype=np.float32)


def extend(vectors: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Positions for all the vectors, given those of the first ones, which do not move.

    A new point goes among its neighbours. But new points that are more like each other than like any old one are
    laid out beside the picture, where a person will notice them.
    """
    old = len(positions)
    new, width = vectors[old:], max(float(np.ptp(positions, axis=0).max()), 1e-3)
    spacing = width / old**0.5
    placed = place(new, vectors[:old], positions, min(2.0, spacing))
    placed += np.random.default_rng(old).normal(0, spacing / 10, placed.shape)  # so as not to hide a neighbour
    if len(new) >= _FEWEST:
        apart = neighbours(new, new, 4)[1][:, -1] > neighbours(new, vectors[:old], 1)[1][:, 0]
        if apart.sum() >= _FEWEST:
            island = project(new[apart])
            island *= spacing * len(island) ** 0.5 / 2 / max(float(np.ptp(island, axis=0).max()), 1e-9)
            shore = positions[:, 0].max() + width / 8 - island[:, 0].min(), positions[:, 1].mean() - island[:, 1].mean()
            placed[apart] = island + shore
    return np.concatenate([positions, placed])


def place_scenarios(
    scenario_vectors: np.ndarray, members: Sequence[Sequence[int]], vectors: np.ndarray, positions: np.ndarray
) -> np.ndarray:
    """``[scenarios, 2]`` positions in a picture of utterances. ``members`` lists each scenario's own rows.

    Scenario vectors are more like each other than like any utterance, so t-SNE on both at once would draw them
    as an island. Instead each goes among those of its own utterances that are most like it or, if it has none,
    among the utterances that are.
    """
    placed = np.zeros((len(scenario_vectors), 2), dtype=np.float32)
    reach = max(float(np.ptp(positions, axis=0).max()) / min(len(positions) ** 0.5, 40), 1e-6)
    alone = [index for index, rows in enumerate(members) if not len(rows)]
    if alone:
        placed[alone] = place(scenario_vectors[alone], vectors, positions, reach)
    for index, rows in enumerate(members):
        if len(rows):
            own = np.asarray(rows)
            placed[index] = place(scenario_vectors[index : index + 1], vectors[own], positions[own], reach)[0]
    return placed
