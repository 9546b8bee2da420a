"""Groups of utterances that fit no scenario, each with a scenario to offer for it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from raf_core.data.frames import INTENT, Frame, worded
from raf_core.inbox.likeness import words_of
from raf_core.pipeline.predictions import Prediction

SMALLEST_GROUP = 3
# Familiarities: of one utterance that is called unfamiliar, of any member of a group, and of its middle member.
_UNFAMILIAR, _MAY_JOIN, _STRANGE_GROUP = 0.05, 0.25, 0.08
_APART = 0.87  # cosine distance
_MOST_CLUSTERED = 3000


@dataclass(frozen=True)
class Group:
    """``members`` index the predictions, the most typical first.

    ``is_new_intent`` says that they are unlike anything the model knows, so that ``scenario`` is only a name made
    of their words. Otherwise the model composed it from labels that it has.
    """

    scenario: str
    members: tuple[int, ...]
    is_new_intent: bool


def is_unfamiliar(prediction: Prediction) -> bool:
    """Whether the model has seen nothing like this utterance, so that its frame is a guess."""
    return _familiarity(prediction) < _UNFAMILIAR


def _familiarity(prediction: Prediction) -> float:
    # For a model that cannot tell, a confidence under a fifth counts as unfamiliar.
    return prediction.confidence / 4 if prediction.familiarity is None else prediction.familiarity


def find_groups(predictions: Sequence[Prediction], points: np.ndarray, labels: Collection[str]) -> list[Group]:
    """The groups, largest first. ``points`` places the utterances in a ``Space``; new names avoid ``labels``."""
    familiarity = np.array([_familiarity(prediction) for prediction in predictions])
    strangers = np.flatnonzero(familiarity < _MAY_JOIN).tolist()
    words = [words_of(prediction.text) for prediction in predictions]
    usual = Counter(word for index in np.flatnonzero(familiarity >= _MAY_JOIN) for word in set(words[index]))
    # Clusters that earn the same name are one request in several wordings.
    named: list[tuple[str, list[int]]] = []
    for members in _clusters(strangers[:: len(strangers) // _MOST_CLUSTERED + 1], points):
        if np.median(familiarity[members]) < _STRANGE_GROUP:
            name = _name([words[index] for index in members], usual)
            if twin := next((others for known, others in named if name and known == name), None):
                twin.extend(members)
            else:
                named.append((name, members))
    groups, taken = [], set(labels)
    for name, members in named:
        stem = INTENT + (name or "NEW_INTENT")
        label = next(free for free in chain([stem], (f"{stem}_{n}" for n in count(2))) if free not in taken)
        taken.add(label)
        groups.append(Group(Frame(label).scenario, _typical_first(members, points), True))
    grouped = {index for group in groups for index in group.members}
    composed: defaultdict[str, list[int]] = defaultdict(list)
    for index, prediction in enumerate(predictions):
        if prediction.candidates and prediction.candidates[0].is_new and index not in grouped:
            composed[worded(prediction.candidates[0].frame).scenario].append(index)
    groups += [
        Group(scenario, _typical_first(members, points), False)
        for scenario, members in composed.items()
        if len(members) >= SMALLEST_GROUP
    ]
    return sorted(groups, key=lambda group: -len(group.members))


def _clusters(rows: list[int], points: np.ndarray) -> list[list[int]]:
    if len(rows) < SMALLEST_GROUP:
        return []
    from scipy.cluster.hierarchy import fcluster, linkage  # Slow to import, and only the job needs it.

    distances = np.maximum(1 - points[rows] @ points[rows].T, 0)[np.triu_indices(len(rows), 1)]
    by_cluster: defaultdict[int, list[int]] = defaultdict(list)
    for row, cluster in zip(rows, fcluster(linkage(distances, "average"), _APART, "distance"), strict=True):
        by_cluster[cluster].append(row)
    return sorted((members for members in by_cluster.values() if len(members) >= SMALLEST_GROUP), key=len, reverse=True)


def _typical_first(members: list[int], points: np.ndarray) -> tuple[int, ...]:
    closeness = points[members] @ points[members].mean(axis=0)
    return tuple(members[index] for index in np.argsort(-closeness, kind="stable"))


def _name(members: list[list[str]], usual: Counter[str]) -> str:
    """Up to two words that are common in the group and rare in familiar utterances, in the order they are said."""
    inside = Counter(word for words in members for word in dict.fromkeys(words))
    # Short Latin words are nearly all articles and the like.
    common = [word for word in inside if inside[word] >= max(2, len(members) / 3) and len(word) < 40]
    telling = [word for word in common if len(word) > 3 or not word.isascii()]
    telling.sort(key=lambda word: -(inside[word] ** 2) / (inside[word] + usual[word]))
    chosen = telling[:1] + [word for word in telling[1:2] if not usual[word] and 2 * inside[word] > len(members)]
    chosen.sort(key=lambda word: sum(words.index(word) for words in members if word in words) / inside[word])
    return "_".join(chosen).upper()
