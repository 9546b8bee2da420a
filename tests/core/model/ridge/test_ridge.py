"""The updated inverse and its leave-one-out predictions, against solving from scratch."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raf_core.recipes.live import ridge as module
from raf_core.model.ridge.regression import Ridge, rbf


def block(key):
    vectors = np.random.default_rng(key).normal(size=(1 + key % 3, 8))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def penalties(keys):
    return {key: 0.02 + 0.1 * (key % 2) for key in keys}


def matrix(ridge):
    diagonal = [penalties([key])[key] for key, places in ridge.blocks.items() for _ in places]
    return rbf(ridge.points, ridge.points, 2).astype(np.float64) + np.diag(diagonal)


@given(st.lists(st.sets(st.integers(0, 39), max_size=3), min_size=1, max_size=8))
def test_points_come_and_go_without_another_inversion(toggles):
    keys = set(range(30))
    ridge = Ridge.empty(2).over(penalties(keys), block)
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(module, "_invert")
        for toggled in toggles:
            keys ^= toggled
            ridge = ridge.over(penalties(keys), block)
    assert set(ridge.blocks) == keys
    np.testing.assert_allclose(ridge.inverse, np.linalg.inv(matrix(ridge)), atol=1e-3)


def test_leaving_blocks_out_is_fitting_without_them():
    ridge = Ridge.empty(2).over(penalties(range(20)), block)
    targets = np.random.default_rng(0).normal(size=(len(ridge.points), 3))
    out = ridge.places([4, 11])
    rest = np.setdiff1d(np.arange(len(targets)), out)
    expected = matrix(ridge)[np.ix_(out, rest)] @ np.linalg.solve(matrix(ridge)[np.ix_(rest, rest)], targets[rest])
    np.testing.assert_allclose(ridge.left_out(out, targets, ridge.solve(targets)), expected, atol=1e-4)
