"""Kernel ridge regression, with exact leave-one-out predictions."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from raf_core.blas import one_blas_thread

_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Points:
    """What a kernel compares. ``vectors`` is ``[n, width]``, and is ``on_grid``.

    Words also have unit ``embeddings``, and ``first`` marks those that start an utterance. A sentence has an
    embedding of no width, and is always first.
    """

    vectors: np.ndarray
    embeddings: np.ndarray
    first: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[Points]) -> Points:
        return cls(*(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, utterances: slice) -> Points:
        return Points(self.vectors[utterances], self.embeddings[utterances], self.first[utterances])


@dataclass(frozen=True)
class Kernel:
    """An RBF kernel of a mean of cosines. ``views`` weighs the embeddings of a word and of its two neighbours."""

    gamma: float
    views: Mapping[str, float] = field(default_factory=dict)

    def __call__(self, given: Points, known: Points) -> np.ndarray:
        """``[given, known]``"""
        similarities: np.ndarray = given.vectors @ known.vectors.T
        if self.views:
            # One product serves all three views: the words before two words are one step back along the diagonal.
            cosines = given.embeddings @ known.embeddings.T
            ends = np.roll(given.first, -1), np.roll(known.first, -1)
            for view, step, (rows, columns) in (("before", 1, (given.first, known.first)), ("after", -1, ends)):
                weight = np.float32(self.views[view])
                beside = np.roll(cosines, step * (len(known) + 1))
                beside *= weight * ~columns
                beside[rows] = weight * columns  # The edge of an utterance is like another edge, and like no word.
                similarities += beside
            cosines *= self.views["embedding"]
            similarities += cosines
        similarities -= 1
        similarities *= self.gamma
        return np.exp(similarities, out=similarities)


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted function. ``weights`` is ``[points, targets]``."""

    kernel: Kernel
    points: Points
    weights: np.ndarray

    def similarities(self, batch: Sequence[Points]) -> np.ndarray:
        """``[batch, n, points]`` for utterances that each have ``n`` points."""
        return self.kernel(Points.join(batch), self.points).reshape(len(batch), -1, len(self.points))

    def __call__(self, batch: Sequence[Points]) -> np.ndarray:
        """``[batch, n, targets]``"""
        outputs: np.ndarray = self.similarities(batch) @ self.weights
        return outputs


class System:
    """A regression with what it was solved from. ``blocks`` gives the places of each key's points.

    It is always solved afresh, with the points in the order given. Updating an earlier solution would be faster, but
    would leave the history of edits in its rounding errors.
    """

    def __init__(
        self, kernel: Kernel, blocks: Mapping[Any, Points], penalties: Sequence[float], targets: np.ndarray
    ) -> None:
        from scipy.linalg import cho_factor, cho_solve  # A package, which never fits, does without scipy.

        sizes, points = list(map(len, blocks.values())), Points.join(list(blocks.values()))
        edges = [0, *accumulate(sizes)]
        self.blocks = {key: slice(*pair) for key, pair in zip(blocks, pairwise(edges), strict=True)}
        self.targets = targets.astype(np.float32)
        matrix = np.zeros((len(points), len(points)), np.float32)
        for first, last in pairwise(sorted({0, *{edge // _BLOCK: edge for edge in edges}.values()})):
            matrix[first:last, :last] = kernel(points[first:last], points[:last])
        matrix[np.diag_indices_from(matrix)] += np.repeat(penalties, sizes)
        with one_blas_thread():
            factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
            weights = np.ascontiguousarray(cho_solve(factor, self.targets, check_finite=False))
        self.fitted, self._matrix, self._is_inverted = Regression(kernel, points, weights), factor[0], False
        self._lock = threading.Lock()

    @property
    def inverse(self) -> np.ndarray:
        """The inverse of the kernel matrix with its penalties. It takes the place of the Cholesky factor in memory."""
        from scipy.linalg.lapack import spotri

        with self._lock:
            if not self._is_inverted:
                with one_blas_thread():
                    lower = spotri(self._matrix, overwrite_c=True)[0].T
                for first in range(0, len(lower), _BLOCK):
                    block = slice(first, first + _BLOCK)
                    lower[:first, block] = lower[block, :first].T
                    lower[block, block] = np.tril(lower[block, block]) + np.tril(lower[block, block], -1).T
                self._matrix, self._is_inverted = lower, True
        return self._matrix

    def places(self, keys: Sequence[Any]) -> np.ndarray:
        spans = (self.blocks[key] for key in keys if key in self.blocks)
        return np.array([place for span in spans for place in range(span.start, span.stop)], np.intp)

    def without(self, batch: Sequence[Points], groups: Sequence[Sequence[Any]]) -> np.ndarray:
        """``[batch, n, targets]``: each utterance's outputs, as if the keys of its group had not been fitted."""
        similarities, weights = self.fitted.similarities(batch), self.fitted.weights
        outputs: np.ndarray = similarities @ weights
        for row, places in enumerate(map(self.places, groups)):
            if len(places):
                rows = self.inverse[places]
                outputs[row] -= similarities[row] @ rows.T @ np.linalg.solve(rows[:, places], weights[places])
        return outputs

    def shares(self, points: Points, group: Sequence[Any] = ()) -> np.ndarray:
        """``[n, points]``: how much of each fitted point's targets goes into each output, without the group's."""
        shares: np.ndarray = self.fitted.similarities([points])[0] @ self.inverse
        if len(places := self.places(group)):
            rows = self.inverse[places]
            shares -= shares[:, places] @ np.linalg.solve(rows[:, places], rows)
            shares[:, places] = 0
        return shares
