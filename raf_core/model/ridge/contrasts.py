"""Small differences of wording that change the meaning, and that a sentence encoder barely sees.

The prior's reader finds an utterance's *marks*, such as that it asks, forbids or lowers. A mark counts against the
intents that are never said with it, and if the parse has such an intent all the same, it is doubtful.
"""

from __future__ import annotations

from collections.abc import Container, Iterable

import numpy as np

from raf_core.config import ConfidenceConfig
from raf_core.prior.reader import MARKS

_IS_BAN = np.array(MARKS) == "forbids"


def count_marks(marks: np.ndarray, roots: np.ndarray, size: int) -> np.ndarray:
    """``[size, marks + 1]``: for each intent, how many of these instances have each mark, and how many it has."""
    counts = np.zeros((size, marks.shape[1] + 1), np.float32)
    np.add.at(counts, roots, np.column_stack([marks > 0.5, np.ones(len(marks))]))
    return counts


def mark_scores(marks: np.ndarray, counts: np.ndarray, weight: float, config: ConfidenceConfig) -> np.ndarray:
    """``[intents]``: each loses ``weight`` for every mark that it is never said with, or ``config.ban`` for a ban."""
    scores: np.ndarray = -(_unseen(counts, config) @ (marks * np.where(_IS_BAN, config.ban, weight)))
    return scores


def mark_ceilings(marks: np.ndarray, counts: np.ndarray, nearest: np.ndarray, config: ConfidenceConfig) -> np.ndarray:
    """``[intents]``: the most confidence that is due to a parse with each.

    ``nearest`` counts the marks of each intent's nearest instance. A rare mark must be there too, and so must a ban
    that most instances lack: "don't wake me" is a way to delete an alarm, and must not excuse "don't cancel
    my alarm".
    """
    is_rare = counts[:, :-1] < np.where(_IS_BAN, 0.5, config.rare_mark) * counts[:, -1:]
    is_stray = is_rare & (nearest[:, :-1] == 0) & (marks > 0.5)
    ceilings: np.ndarray = 1 - (1 - config.doubtful) * (np.maximum(_unseen(counts, config), is_stray) * marks).max(1)
    return ceilings


def _unseen(counts: np.ndarray, config: ConfidenceConfig) -> np.ndarray:
    unseen: np.ndarray = (1 - counts[:, :-1] / (config.usual_mark * np.maximum(counts[:, -1:], 1))).clip(min=0)
    return unseen


def discount(new_words: Iterable[str], novelty: float, known: Container[str], config: ConfidenceConfig) -> float:
    """What confidence is scaled by. ``new_words`` are in no slot and no train row, and ``novelty`` is their share.

    Calibration on known rows cannot show what a new word does, and a prefix often reverses a word: "unlock".
    """
    stems = (word[cut:] for word in new_words for cut in config.prefix_lengths)
    if any(len(stem) >= config.shortest_stem and stem in known for stem in stems):
        return config.doubtful
    return float(np.interp(novelty, config.novelty, (1.0, config.doubtful)))
