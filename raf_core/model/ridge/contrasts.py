"""Small differences of wording that change the meaning, and that a sentence encoder barely sees."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from functools import cache

import numpy as np
import regex

from raf_core.config import ConfidenceConfig, Config, TaggerConfig
from raf_core.model.ridge.regression import System


def negation_scores(texts: Sequence[str], system: System, vectors: np.ndarray, config: Config) -> np.ndarray:
    """``[roots]``: what a negation takes from each intent, by how seldom that intent is said with one.

    That turns "I don't want it" from the intent of "I want it" to the refusal. But "it has not come" may well mean
    "has it come?". So the scores are all 0 if they would make more of the negated instances wrong when held out.
    ``texts`` and ``vectors`` are those of the system's sentences.
    """
    rows, labels, roots = np.flatnonzero(_negated(texts, config)), system.targets.argmax(1), system.targets.shape[1]
    said, negated = np.bincount(labels, minlength=roots), np.bincount(labels[rows], minlength=roots)
    scores: np.ndarray = (config.tagger.negation * _log_rates(said, negated, config.tagger)).astype(np.float32)
    if not scores.any():
        return scores
    similarities = vectors[rows] @ vectors.T
    similarities[np.arange(len(rows)), rows] = 0
    weights = negation_weights([texts[row] for row in rows.tolist()], similarities.max(1), config)
    own = np.eye(roots)[labels[rows]]
    shifts = config.tagger.negation * weights[:, None] * _log_rates(said - own, negated - own, config.tagger)
    held_out = (system.targets - system.fitted.weights / system.inverse.diagonal()[:, None])[rows]
    before, after = ((outputs.argmax(1) == labels[rows]).sum() for outputs in (held_out, held_out + shifts))
    return scores if after >= before else np.zeros_like(scores)


def negation_weights(texts: Sequence[str], similarity: np.ndarray, config: Config) -> np.ndarray:
    """``[texts]``: 0 without a negation, and 1 for an utterance that is nearly a train row but for one."""
    weights: np.ndarray = np.interp(similarity, config.tagger.negation_similarity, (0, 1)) * _negated(texts, config)
    return weights


def _negated(texts: Sequence[str], config: Config) -> list[bool]:
    return [bool(_any_of(config.words.negations).search(text)) for text in texts]


@cache
def _any_of(patterns: tuple[str, ...]) -> regex.Pattern[str]:
    return regex.compile("|".join(patterns) or "(?!)", regex.IGNORECASE)


def _log_rates(said: np.ndarray, negated: np.ndarray, config: TaggerConfig) -> np.ndarray:
    rates = (negated + config.negation_smoothing) / (
        np.minimum(said, config.rows_per_negation * np.maximum(negated, 1)) + 1
    )
    most = rates.max(-1, keepdims=True)
    logs: np.ndarray = np.log(rates / most) * (most > config.high_negation_rate)
    return logs


def ceiling(new_words: Iterable[str], novelty: float, known: Container[str], config: ConfidenceConfig) -> float:
    """The most confidence that is due. ``new_words`` are in no slot and no train row, and ``novelty`` is their share.

    Calibration on known rows cannot show what a new word does, and a prefix often reverses a word: "unlock".
    """
    stems = (word[cut:] for word in new_words for cut in config.prefix_lengths)
    if any(len(stem) >= config.shortest_stem and stem in known for stem in stems):
        return config.doubtful
    return float(np.interp(novelty, config.novelty, (1.0, config.doubtful)))
