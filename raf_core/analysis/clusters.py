"""Clusters of utterances, and names for them made of their own words."""

from __future__ import annotations

import re
import string
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from raf_core.data.words import WordCutter

NO_CLUSTER = -1
UNNAMED = "numbers and short words"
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
    """A phrase for each cluster that is common in it and rare elsewhere, such as "book a table"."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    phrases = [_phrases(text, ENGLISH_STOP_WORDS) for text in texts]
    everywhere = Counter(phrase for own in phrases for phrase in own)
    inside: defaultdict[int, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for own, cluster in zip(phrases, clusters, strict=True):
        inside[int(cluster)].update(own)
    inside.pop(NO_CLUSTER, None)
    names = {}
    for cluster, counts in inside.items():
        # Recall times precision, as in class-based TF-IDF. A longer phrase may be rarer, since it says more.
        ranked = ((-n * n / everywhere[phrase] * len(phrase) ** 0.5, phrase) for phrase, n in counts.items())
        names[cluster] = " ".join(min(ranked, default=(0, ()))[1]) or UNNAMED
    return names


def _phrases(text: str, stop_words: Collection[str]) -> set[tuple[str, ...]]:
    """The runs of a few words that start and end on a word with a meaning of its own."""
    words = [word.strip(string.punctuation) for word in text.casefold().split()]
    if len(words) == 1 and not text.isascii():  # Perhaps a script without spaces.
        words = words_in(text)
    is_telling = [
        word[:1].isalpha() and len(word.encode()) > 2 and re.split("['’]", word)[0] not in stop_words for word in words
    ]
    return {
        tuple(words[first : last + 1])
        for first in range(len(words))
        for last in range(first, min(first + _NAME_WORDS, len(words)))
        if is_telling[first] and is_telling[last]
    }
