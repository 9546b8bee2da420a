"""Slices find what was planted, and stay quiet on noise."""

import numpy as np
import pytest

from raf_core.analysis.clusters import NO_CLUSTER, density_clusters, name_clusters
from raf_core.analysis.slices import find_slices, find_traits


@pytest.fixture(scope="module")
def traits(small_examples):
    return find_traits(small_examples, small_examples[:45])


@pytest.mark.parametrize(
    "title", ["The word “hey”", "Intents nested 2 deep or more", "A value of SL:CONTACT that no train row has"]
)
def test_a_planted_weak_spot_is_one_slice_with_its_interval(traits, title):
    (rows,) = (rows for (_, name), rows in traits.items() if name == title)
    (weak,) = find_slices(traits, [row not in rows[1:] for row in range(90)])
    assert (list(weak.rows), weak.rest) == (rows, 1)
    assert weak.interval[0] < weak.exact_match == 1 / len(rows) < weak.interval[1]


def test_outcomes_at_random_or_all_alike_give_hardly_any(traits):
    random = np.random.default_rng(0)
    assert sum(bool(find_slices(traits, random.random(90) < 0.7)) for _ in range(20)) <= 2
    assert find_slices(traits, [True] * 90) == find_slices(traits, [False] * 90) == find_slices({}, []) == []


def test_a_train_rows_own_value_counts_as_unseen_and_clusters_are_named(small_examples):
    vectors = np.array([[example.gold.label == "IN:CALL", example.domain == "weather"] for example in small_examples])
    traits = find_traits(small_examples, small_examples[:1], vectors.astype(float))
    assert 0 in traits["value", "A value that no train row has"]
    assert [rows for (kind, name), rows in traits.items() if kind == "cluster" and "ring" in name] == [[*range(75, 90)]]


def test_clumps_of_a_picture_are_named_by_their_words():
    texts = [f"{lead} {rest}" for rest in ("book a table", "track my parcel") for lead in "abcdefghij"]
    positions = np.random.default_rng(0).normal(size=(20, 2)) + np.repeat([[0], [50]], 10, axis=0)
    assert set(name_clusters(texts, density_clusters(positions)).values()) == {"book a table", "track my parcel"}
    assert set(density_clusters(positions[:3])) == {NO_CLUSTER}
