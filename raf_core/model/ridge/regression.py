"""Kernel ridge regression whose points can come and go, with exact leave-one-out predictions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_REFIT_SHARE = 0.3
"""When more of the points than this change, inverting afresh is cheaper than updating."""


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted function of vectors of length 1 at most: ``points`` is ``[n, width]``, ``weights`` ``[n, targets]``."""

    points: np.ndarray
    weights: np.ndarray
    sharpness: float

    def kernel(self, vectors: np.ndarray) -> np.ndarray:
        return rbf(vectors, self.points, self.sharpness)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        scores: np.ndarray = self.kernel(vectors) @ self.weights
        return scores


def rbf(vectors: np.ndarray, points: np.ndarray, sharpness: float) -> np.ndarray:
    """``[vectors, points]``"""
    similarities: np.ndarray = (points @ vectors.T).T
    similarities -= 1
    similarities *= sharpness
    return np.exp(similarities, out=similarities)


@dataclass(frozen=True, eq=False)
class Ridge:
    """The inverse of the points' kernel matrix, with each one's penalty on its diagonal. It knows no targets, so
    relabelling costs one product. Points come in blocks, and ``blocks`` gives the places of each key's.
    """

    sharpness: float
    blocks: Mapping[Any, range]
    points: np.ndarray
    inverse: np.ndarray

    @classmethod
    def empty(cls, sharpness: float) -> Ridge:
        return cls(sharpness, {}, np.zeros((0, 0), np.float32), np.zeros((0, 0)))

    def over(self, penalties: Mapping[Any, float], vectors: Callable[[Any], np.ndarray]) -> Ridge:
        """The system of just these keys. A key's penalty and ``vectors`` must never change."""
        kept = [key for key in self.blocks if key in penalties]
        # In half precision, as a model folder keeps them.
        fresh = {key: vectors(key).astype(np.float16) for key in penalties if key not in self.blocks}
        if len(kept) == len(self.blocks) and not fresh:
            return self
        sizes = {key: len(self.blocks[key]) for key in kept} | {key: len(block) for key, block in fresh.items()}
        ends = np.cumsum(list(sizes.values())).tolist()
        blocks = {key: range(end - size, end) for (key, size), end in zip(sizes.items(), ends, strict=True)}
        staying = self.places(kept)
        points = np.concatenate([*([self.points[staying]] if kept else []), *fresh.values()], dtype=np.float32)
        diagonal = np.repeat([penalties[key] for key in sizes], list(sizes.values()))
        if len(self.points) + len(points) - 2 * len(staying) > _REFIT_SHARE * len(points):
            inverse = _invert(rbf(points, points, self.sharpness), diagonal)
        else:
            inverse = self._updated(staying, rbf(points[len(staying) :], points, self.sharpness), diagonal)
        return Ridge(self.sharpness, blocks, points, inverse)

    def places(self, keys: Sequence[Any]) -> np.ndarray:
        return np.array([place for key in keys for place in self.blocks[key]], np.intp)

    def solve(self, targets: np.ndarray) -> Regression:
        return Regression(self.points, (self.inverse @ targets).astype(np.float32), self.sharpness)

    def left_out(self, places: np.ndarray, targets: np.ndarray, fitted: Regression) -> np.ndarray:
        """What a regression without these points predicts for them."""
        residuals = np.linalg.solve(self.inverse[places[:, None], places], fitted.weights[places])
        predicted: np.ndarray = (targets[places] - residuals).astype(np.float32)
        return predicted

    def _updated(self, staying: np.ndarray, kernel: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
        """Block inversion both ways. ``kernel`` is that of the new points, which come last, with all."""
        from scipy.linalg import blas

        old, size = len(staying), len(diagonal)
        leaving = np.setdiff1d(np.arange(len(self.points)), staying)
        inverse = np.zeros((size, size))
        inverse[:old, :old] = self.inverse.take(staying, 0).take(staying, 1) if len(leaving) else self.inverse
        gone = np.zeros((size, len(leaving)))
        gone[:old] = self.inverse[np.ix_(staying, leaving)]
        removed = np.linalg.solve(self.inverse[np.ix_(leaving, leaving)], gone.T).T
        across = np.pad(kernel[:, :old].T.astype(np.float64), ((0, size - old), (0, 0)))
        reach = inverse @ across - removed @ (gone.T @ across)
        schur = kernel[:, old:] + np.diag(diagonal[old:]) - across.T @ reach
        reach[old:] = -np.eye(size - old)
        left, right = np.hstack([np.linalg.solve(schur, reach.T).T, -removed]), np.hstack([reach, gone])
        updated: np.ndarray = blas.dgemm(1.0, left, right, 1.0, inverse.T, trans_b=True, overwrite_c=True).T
        return updated


def _invert(kernel: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    from scipy.linalg import inv  # Only fitting needs scipy, which a packaged model does without.

    matrix = kernel.astype(np.float64)
    matrix[np.diag_indices_from(matrix)] += diagonal
    inverse: np.ndarray = inv(matrix.T, overwrite_a=True, check_finite=False, assume_a="pos").T
    return inverse
