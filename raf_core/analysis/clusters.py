"""Clusters of utterances, and names for them made of their own words."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from raf_core.data.words import WordCutter

NO_CLUSTER = -1
_SMALLEST = 5
_NAME_WORDS = 3


def words_in(text: str) -> list[str]:
    """The words of a text in lower case, once each, without numbers and punctuation."""
    spelt = (text[start:end].casefold() for start, end in WordCutter()(text))
    return list(dict.fromkeys(word for word in spelt if word[0].isalpha()))


def density_clusters(positions: np.ndarray) -> np.ndarray:
    """Each point's cluster in a flat picture, or ``NO_CLUSTER``: the clumps that a person would see."""
    from sklearn.cluster import HDBSCAN  # A second to import.

    if len(positions) < 2 * _SMALLEST:
        return np.full(len(positions), NO_CLUSTER)
    size = max(_SMALLEST, round(len(positions) ** 0.5 / 3))
    largest = max(len(positions) // 8, 10 * _SMALLEST)  # Or one island far away makes all the rest one cluster.
    model = HDBSCAN(min_cluster_size=size, min_samples=_SMALLEST, max_cluster_size=largest, copy=True)
    return np.asarray(model.fit_predict(positions))


def name_clusters(texts: Sequence[str], clusters: Sequence[int]) -> dict[int, str]:
    """A few words for each cluster that are common in it and rare elsewhere, in the order in which they are said."""
    words = [words_in(text) for text in texts]
    everywhere = Counter(word for own in words for word in own)
    members = defaultdict(list)
    for own, cluster in zip(words, clusters, strict=True):
        members[int(cluster)].append(own)
    members.pop(NO_CLUSTER, None)
    names = {}
    for cluster, rows in members.items():
        inside = Counter(word for own in rows for word in own if len(word) > 1 or not word.isascii())
        # Recall times precision, as in class-based TF-IDF. Very short words are mostly articles and the like.
        weights = {word: n * n / everywhere[word] * min(1, len(word.encode()) / 4) ** 2 for word, n in inside.items()}
        best = sorted(weights, key=lambda word: (-weights[word], word))[:_NAME_WORDS]
        best = [word for word in best if weights[word] >= weights[best[0]] / 4]
        places = {word: np.mean([own.index(word) for own in rows if word in own]) for word in best}
        names[cluster] = " ".join(sorted(best, key=places.__getitem__)) or "numbers and signs"
    return names
