"""Small differences of wording that change the meaning, and that a sentence encoder barely sees."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set

import numpy as np
import regex

_NEGATION = regex.compile(
    r"\b(?:no|not|never|none|nothing|without|cannot|(?:do|does|did|ca|wo|is|would)n ?t)\b|n['’]t\b", regex.I
)
_NEGATION_WEIGHT = 0.4
_NEAR_MISS = 0.5


def negation_scores(texts: Sequence[str], labels: np.ndarray, held_out: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """``[roots]``: what a negation takes from each intent, by how seldom it is said with one.

    That turns "I don't want it" from the intent of "I want it" to the refusal. But "it has not come" may well mean
    "has it come?", so it counts only where it costs the lessons nothing: ``held_out`` has their leave-one-out
    outputs, ``labels`` their columns there, and ``vectors`` their sentence vectors.
    """
    rows, roots = np.flatnonzero([bool(_NEGATION.search(text)) for text in texts]), held_out.shape[1]
    similarities = vectors[rows] @ vectors.T
    similarities[np.arange(len(rows)), rows] = 0
    weights = negation_weights([texts[row] for row in rows.tolist()], similarities.max(1))
    said, negated = np.bincount(labels, minlength=roots), np.bincount(labels[rows], minlength=roots)
    own = np.eye(roots)[labels[rows]]
    without_own = weights[:, None] * _log_rates(said - own, negated - own)

    def right(weight: float) -> int:
        return int(((held_out[rows] + weight * without_own).argmax(1) == labels[rows]).sum())

    weight = _NEGATION_WEIGHT * (right(_NEGATION_WEIGHT) >= right(0))
    scores: np.ndarray = (weight * _log_rates(said, negated)).astype(np.float32)
    return scores


def negation_weights(texts: Sequence[str], similarity: np.ndarray) -> np.ndarray:
    """``[texts]``: 0 without a negation, and 1 for an utterance that is nearly a lesson but for one."""
    weights: np.ndarray = np.interp(similarity, (0.55, 0.75), (0, 1)) * [bool(_NEGATION.search(t)) for t in texts]
    return weights


def _log_rates(said: np.ndarray, negated: np.ndarray) -> np.ndarray:
    """One negated row shows that an intent can be said so. Having none means little unless another mostly is."""
    rates = (negated + 0.1) / (np.minimum(said, 5 * np.maximum(negated, 1)) + 1)
    most = rates.max(-1, keepdims=True)
    logs: np.ndarray = np.log(rates / most) * (most > 0.3)
    return logs


def ceiling(new_words: Iterable[str], novelty: float, known: Set[str]) -> float:
    """The most confidence that is due. ``new_words`` are in no slot or lesson, and ``novelty`` is their share.

    Leave-one-out cannot show what a new word does, and a taught word with a prefix is often its opposite: "unlock".
    """
    is_near_miss = any(word[cut:] in known for word in new_words for cut in (2, 3) if len(word) - cut >= 4)
    return min(_NEAR_MISS if is_near_miss else 1.0, float(np.interp(novelty, (0.3, 0.6), (1.0, _NEAR_MISS))))
