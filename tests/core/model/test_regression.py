"""Kernel ridge regression and its leave-one-out outputs, against the plain formulas."""

import numpy as np
import pytest

from raf_core.encoder.features import on_grid
from raf_core.model.ridge.regression import Kernel, Points, System

VIEWS = {"embedding": 0.3, "before": 0.2, "after": 0.1}
KERNEL = Kernel(2.0, VIEWS)
KEYS = range(150)  # Their 300 words fill more than one block of the kernel matrix.


def utterance(key):
    vectors = np.random.default_rng(key).normal(size=(2, 1 + key % 3, 8))
    vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
    return Points(on_grid(vectors[0] * 0.4**0.5), on_grid(vectors[1]), np.arange(vectors.shape[1]) == 0)


def system_of(keys):
    targets = np.concatenate([np.random.default_rng(key).normal(size=(1 + key % 3, 3)) for key in keys])
    return System(KERNEL, {key: utterance(key) for key in keys}, [0.05 + 0.1 * (key % 2) for key in keys], targets)


def outputs(system, batch):
    return system.fitted.similarities(batch) @ system.fitted.weights


def test_the_word_kernel_compares_words_and_their_neighbours():
    def joined(key):
        """Each word's views end to end. The edge of an utterance has a dimension of its own."""
        words = utterance(key)
        edge = np.eye(9)[-1:]
        padded = np.concatenate([edge, np.pad(words.embeddings, ((0, 0), (0, 1))), edge])
        views = {"embedding": padded[1:-1], "before": padded[:-2], "after": padded[2:]}
        return np.hstack([words.vectors, *(view * VIEWS[name] ** 0.5 for name, view in views.items())])

    given, known = [2, 0, 4], [5, 3, 1, 8]
    cosines = np.concatenate(list(map(joined, given))) @ np.concatenate(list(map(joined, known))).T
    ours = KERNEL(*(Points.join(list(map(utterance, keys))) for keys in (given, known)))
    np.testing.assert_allclose(ours, np.exp(2 * (cosines - 1)), atol=1e-6)


def test_the_weights_and_the_inverse_solve_the_system():
    system = system_of(KEYS)
    penalties = [0.05 + 0.1 * (key % 2) for key in KEYS for _ in range(len(utterance(key)))]
    inverse = np.linalg.inv(KERNEL(system.fitted.points, system.fitted.points) + np.diag(penalties))
    np.testing.assert_allclose(system.fitted.weights, inverse @ system.targets, atol=1e-3)
    np.testing.assert_allclose(system.inverse, inverse, atol=1e-3)


@pytest.mark.parametrize("group", [[4], [4, 149, 11], [], [999]], ids=["itself", "several", "none", "not fitted"])
def test_leaving_a_group_out_is_fitting_without_it(group):
    system, batch = system_of(KEYS), [utterance(4), utterance(1000)]
    expected = outputs(system_of([key for key in KEYS if key not in group]), batch)
    np.testing.assert_allclose(system.without(system.fitted.similarities(batch), [group, group]), expected, atol=1e-3)
    scales = np.linspace(-1, 1, expected[0].size).reshape(expected[0].shape)
    fall = ((outputs(system, batch)[0] - expected[0]) * scales).sum()
    np.testing.assert_allclose(system.influences(batch[0], scales, [group]), [fall], atol=1e-2)
