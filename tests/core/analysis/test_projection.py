import numpy as np
import pytest
from sklearn.manifold import trustworthiness

from raf_core.analysis.projection import neighbours, place, place_scenarios, project, unit
from raf_core.errors import Cancelled, ModelError


def blobs(sizes, width=24, spread=0.12, seed=0):
    random = np.random.default_rng(seed)
    centres = unit(random.normal(size=(len(sizes), width)))
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return centres[labels] + random.normal(0, spread / 2, (len(labels), width)), labels, centres


def nearest_label(points, positions, labels):
    return labels[np.square(points[:, None] - positions[None]).sum(axis=2).argmin(axis=1)]


def test_neighbours_agree_with_a_full_sort_across_blocks(monkeypatch):
    monkeypatch.setattr("raf_core.analysis.projection._BLOCK", 500)
    vectors, _, _ = blobs([40, 40, 40])
    rows, cosines = neighbours(vectors[:30] * 7, vectors, 5)
    full = unit(vectors[:30]) @ unit(vectors).T
    assert (rows == np.argsort(-full, axis=1)[:, :5]).all()
    assert cosines == pytest.approx(-np.sort(-full, axis=1)[:, :5], abs=1e-5)


def test_neighbours_among_too_few_rows():
    assert neighbours(np.eye(3), np.eye(3)[:2], 10)[0].shape == (3, 2)
    assert neighbours(np.eye(3), np.zeros((0, 3)), 10)[0].shape == (3, 0)


def test_placed_points_join_their_cluster_and_a_tiny_cluster_keeps_its_own_place():
    vectors, labels, _ = blobs([400] * 5 + [6])
    positions = project(vectors, landmarks=150)
    gaps = np.square(positions[:, None] - positions[None]).sum(axis=2) + np.eye(len(labels)) * 1e9
    assert (labels[gaps.argmin(axis=1)] == labels).all()
    assert trustworthiness(unit(vectors[::4]), positions[::4], n_neighbors=10) > 0.93


def test_the_same_input_gives_the_same_picture_and_equal_vectors_share_a_place():
    vectors, _, _ = blobs([15, 15])
    vectors[7] = vectors[3]
    positions = project(vectors)
    assert (positions == project(vectors)).all()
    assert (positions[7] == positions[3]).all()
    assert len(np.unique(positions, axis=0)) == 29


@pytest.mark.parametrize("count", [0, 1, 2, 3, 5, 6, 7])
def test_few_points_get_distinct_finite_places(count):
    positions = project(np.random.default_rng(0).normal(size=(count, 8)))
    assert positions.shape == (count, 2)
    assert np.isfinite(positions).all()
    assert len(np.unique(positions, axis=0)) == count


def test_identical_and_zero_vectors_are_drawn():
    assert np.isfinite(project(np.zeros((40, 8)))).all()


def test_vectors_that_are_not_numbers_get_a_clear_error():
    with pytest.raises(ModelError, match="Train it again"):
        project(np.full((10, 4), np.nan))


def test_a_picture_begun_from_another_keeps_its_arrangement():
    vectors, labels, _ = blobs([25, 25])
    start = np.stack([np.zeros(50), np.where(labels, 1.0, -1.0)], axis=1)
    for sign in (1, -1):
        heights = sign * project(vectors, start=sign * start)[:, 1]
        assert heights[labels == 1].mean() > heights[labels == 0].mean()


def test_a_point_like_two_clusters_lands_in_one_and_not_between():
    among = np.repeat(np.eye(2), 5, axis=0) + np.random.default_rng(0).normal(0, 0.01, (10, 2))
    positions = np.repeat([[-40.0, 0], [40.0, 0]], 5, axis=0)
    assert abs(place(np.ones((1, 2)), among, positions)[0, 0]) > 35


def test_scenarios_sit_by_their_utterances_though_their_vectors_lie_apart():
    vectors, labels, centres = blobs([30, 30, 30])
    vectors = np.pad(vectors, ((0, 0), (0, 1)))
    scenarios = np.pad(centres[[0, 0, 2]], ((0, 0), (0, 1)), constant_values=10)
    positions = project(vectors)
    # The second is most like the wrong cluster, and the third has no utterances.
    members = [np.flatnonzero(labels == 0), np.flatnonzero(labels == 1), []]
    placed = place_scenarios(scenarios, members, vectors, positions)
    assert nearest_label(placed, positions, labels).tolist() == [0, 1, 2]


def test_it_can_be_cancelled():
    def cancel(progress):
        raise Cancelled

    with pytest.raises(Cancelled):
        project(np.eye(10), on_progress=cancel)
