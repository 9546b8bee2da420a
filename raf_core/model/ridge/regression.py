"""Kernel ridge regression, with exact leave-one-out predictions."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from raf_core.blas import one_blas_thread

_BLOCK, _SMALL = 256, 32


@dataclass(frozen=True, eq=False)
class Points:
    """What a kernel compares. ``vectors`` is ``[n, width]``, and is ``on_grid``.

    Words also have unit ``embeddings``, and ``first`` marks those that start an utterance. A sentence is always
    first, and has its marks in place of an embedding.
    """

    vectors: np.ndarray
    embeddings: np.ndarray
    first: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[Points]) -> Points:
        arrays = zip(*((part.vectors, part.embeddings, part.first) for part in parts), strict=True)
        return cls(*map(np.concatenate, arrays))

    @property
    def last(self) -> np.ndarray:
        return np.concatenate([self.first[1:], self.first[:1]])

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, utterances: slice) -> Points:
        return Points(self.vectors[utterances], self.embeddings[utterances], self.first[utterances])


@dataclass(frozen=True)
class Kernel:
    """An RBF kernel of a mean of cosines. ``views`` weighs the embeddings of a word and of its two neighbours."""

    gamma: float
    views: Mapping[str, float] = field(default_factory=dict)

    def __call__(self, given: Points, known: Points, cosines: np.ndarray | None = None) -> np.ndarray:
        """``[given, known]``. ``cosines`` has the products of their embeddings, if those are at hand."""
        similarities = dots(given.vectors, known.vectors)
        if self.views:
            # One product serves all three views: the words before two words are one step back along the diagonal.
            cosines = dots(given.embeddings, known.embeddings) if cosines is None else cosines
            before, after = np.zeros((2, *cosines.shape), np.float32)
            before[1:, 1:], after[:-1, :-1] = cosines[:-1, :-1], cosines[1:, 1:]
            edges = ((before, given.first, known.first), (after, given.last, known.last))
            for weight, (beside, rows, columns) in zip((self.views["before"], self.views["after"]), edges, strict=True):
                beside *= np.float32(weight) * ~columns
                beside[rows] = np.float32(weight) * columns  # An utterance's edge is like another, and like no word.
                similarities += beside
            similarities += np.multiply(cosines, np.float32(self.views["embedding"]), out=before)
        similarities -= 1
        similarities *= self.gamma
        return np.exp(similarities, out=similarities)


def dots(given: np.ndarray, known: np.ndarray) -> np.ndarray:
    """``given @ known.T``. For one utterance it goes by small blocks, which BLAS multiplies without copying them."""
    whole = len(known) // _SMALL * _SMALL if 1 < len(given) <= _SMALL else 0
    products = np.empty((len(given), len(known)), np.float32)
    blocks = given @ known[:whole].reshape(-1, _SMALL, known.shape[1]).swapaxes(1, 2)
    products[:, :whole] = blocks.swapaxes(0, 1).reshape(len(given), whole)
    np.matmul(given, known[whole:].T, out=products[:, whole:])
    return products


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted function. ``weights`` is ``[points, targets]``."""

    kernel: Kernel
    points: Points
    weights: np.ndarray

    def similarities(self, batch: Sequence[Points]) -> np.ndarray:
        """``[batch, n, points]`` for utterances that each have ``n`` points."""
        return self.kernel(Points.join(batch), self.points).reshape(len(batch), -1, len(self.points))


class System:
    """A regression with what it was solved from. ``blocks`` gives the places of each key's points.

    It is always solved afresh, with the points in the order given. Updating an earlier solution would be faster, but
    would leave the history of edits in its rounding errors.
    """

    def __init__(
        self, kernel: Kernel, blocks: Mapping[Any, Points], penalties: Sequence[float], targets: np.ndarray
    ) -> None:
        from scipy.linalg import cho_solve  # A package, which never fits, does without scipy.

        sizes, self.points = list(map(len, blocks.values())), Points.join(list(blocks.values()))
        self._edges, self._penalties, self._kernel = [0, *accumulate(sizes)], np.repeat(penalties, sizes), kernel
        self.blocks = {key: slice(*pair) for key, pair in zip(blocks, pairwise(self._edges), strict=True)}
        self.targets, self._lock = targets, threading.Lock()
        self._factor: np.ndarray | None = self._factorise()
        self._inverse: np.ndarray | None = None
        with one_blas_thread():
            weights = cho_solve((self._factor, False), targets, check_finite=False)
        self.fitted = Regression(kernel, self.points, np.ascontiguousarray(weights))

    def _factorise(self) -> np.ndarray:
        """The upper Cholesky factor of the kernel matrix with its penalties."""
        from scipy.linalg import cho_factor

        points, matrix = self.points, np.zeros((len(self.points),) * 2, np.float32)
        with one_blas_thread():
            for first, last in pairwise(sorted({0, *{edge // _BLOCK: edge for edge in self._edges}.values()})):
                matrix[first:last, :last] = self._kernel(points[first:last], points[:last])
            matrix[np.diag_indices_from(matrix)] += self._penalties
            factor: np.ndarray = cho_factor(matrix.T, overwrite_a=True, check_finite=False)[0]
        return factor

    @property
    def inverse(self) -> np.ndarray:
        """The inverse of the kernel matrix with its penalties. It takes the place of the factor in memory."""
        from scipy.linalg.lapack import spotri

        with self._lock, one_blas_thread():
            if self._inverse is None:
                factor, self._factor = self._factorise() if self._factor is None else self._factor, None
                lower = spotri(factor, overwrite_c=True)[0].T
                for first in range(0, len(lower), _BLOCK):
                    block = slice(first, first + _BLOCK)
                    lower[:first, block] = lower[block, :first].T
                    lower[block, block] = np.tril(lower[block, block]) + np.tril(lower[block, block], -1).T
                self._inverse = lower
            return self._inverse

    def release(self) -> None:
        """Free the matrix, which is most of the memory. It is worked out again if it is needed."""
        with self._lock:
            self._factor = self._inverse = None

    def places(self, keys: Sequence[Any]) -> np.ndarray:
        spans = (self.blocks[key] for key in keys if key in self.blocks)
        return np.array([place for span in spans for place in range(span.start, span.stop)], np.intp)

    def without(self, similarities: np.ndarray, groups: Sequence[Sequence[Any]]) -> np.ndarray:
        """``[batch, n, targets]``: each utterance's outputs, as if the keys of its group had not been fitted."""
        weights = self.fitted.weights
        outputs: np.ndarray = similarities @ weights
        for row, places in enumerate(map(self.places, groups)):
            if len(places):
                rows = self.inverse[places]
                outputs[row] -= similarities[row] @ rows.T @ np.linalg.solve(rows[:, places], weights[places])
        return outputs

    def influences(
        self, points: Points, scales: np.ndarray, groups: Sequence[Sequence[Any]], left_out: Sequence[Any] = ()
    ) -> np.ndarray:
        """``[groups]``: how far the sum of the outputs times ``scales``, ``[n, targets]``, falls without each group.

        The keys that are ``left_out`` are gone both before and after.
        """
        shares, weights = self.fitted.similarities([points])[0] @ self.inverse, self.fitted.weights

        def fall(keys: Sequence[Any]) -> float:
            if not len(places := self.places(keys)):
                return 0.0
            removed = np.linalg.solve(self.inverse[np.ix_(places, places)], weights[places])
            return float((shares[:, places] @ removed * scales).sum())

        return np.array([fall([*left_out, *group]) for group in groups]) - fall(left_out)
