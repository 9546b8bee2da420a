"""What separates a parse from a rival frame: the train data that favours either, and the words that decide.

Before the prior corrects it, the ridge's lead of one frame over another is linear in its regressions' outputs, and the
closed form says how far each output would move without some of its instances. What speaks for both frames alike
therefore has no weight.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from raf_core.data.frames import Frame, same_frame, worded
from raf_core.encoder.features import Encoded
from raf_core.model.ridge.fitting import Fit, Key
from raf_core.model.ridge.instances import Origin
from raf_core.model.ridge.tagger import tag_scores
from raf_core.model.ridge.views import sentence_point, word_points
from raf_core.pipeline.predictions import Candidate, Prediction

_WEAK, _ALWAYS = 0.3, 3
"""A reason under this share of the strongest is left out, unless it is among the first few for the parse."""


@dataclass(frozen=True)
class Reason:
    """Something that favours one frame, and how much of that frame's lead in log score would go without it.

    ``kind`` is ``example`` (with its ``id``), ``phrasing`` (``text`` is the template), ``description`` or ``value``.
    ``label`` is the intent, or for a value the slot.
    """

    kind: str
    text: str
    label: str
    weight: float
    id: str | None = None


@dataclass(frozen=True)
class WordWeight:
    """A word of the utterance. A positive ``weight`` favours the parse, and a negative one its rival."""

    start: int
    end: int
    weight: float


@dataclass(frozen=True)
class Explanation:
    """The reasons, strongest first, for the ``best`` candidate and ``against`` it.

    ``runner_up`` is its rival: the gold frame if ``is_gold``, else the next candidate. Without one, all is empty.
    """

    prediction: Prediction
    best: tuple[Reason, ...] = ()
    runner_up: Candidate | None = None
    against: tuple[Reason, ...] = ()
    words: tuple[WordWeight, ...] = ()
    is_gold: bool = False


def explain(
    fit: Fit, prediction: Prediction, limit: int, *, gold: Frame | None = None, held_out: bool = False
) -> Explanation:
    ridge, text, rival = fit.ridge, prediction.text, _rival(prediction, gold)
    is_gold = rival is not None and same_frame(text, rival.frame, gold)
    frames = [worded(each.frame) for each in (*prediction.candidates[:1], rival) if each]
    # A trained model may know labels that the data has lost.
    if len(frames) < 2 or not all(map(ridge.inventory.can_fill, frames)):
        return Explanation(prediction, runner_up=rival, is_gold=is_gold)
    (utterance,), left_out = ridge.normaliser.read([text]), fit.group(text) if held_out else []
    by_intent, by_word = (
        np.subtract(*pair) for pair in zip(*(_score(fit, utterance, it) for it in frames), strict=True)
    )
    origins: defaultdict[Origin, list[Key]] = defaultdict(list)
    for key, instance in fit.instances.items():
        if key not in left_out:
            origins[instance.origin].append(key)
    groups, config = list(origins.values()), ridge.config.fitted
    leads = fit.sentences.influences(sentence_point(utterance, config), by_intent[None], groups, left_out)
    words = _by_leaving_out(fit, utterance, by_intent, left_out)
    if fit.words:
        points = word_points(utterance, config)
        leads += fit.words.influences(points, by_word, groups, left_out)
        words += (fit.words.without(fit.words.fitted.similarities([points]), [left_out])[0] * by_word).sum(1)
    reasons = [Reason(*origin[:3], lead, origin.id) for origin, lead in zip(origins, leads.tolist(), strict=True)]
    listed: defaultdict[tuple[str, str], float] = defaultdict(float)
    for sign, frame in zip((1, -1), frames, strict=True):
        for leaf, gain in ridge.listed.of_leaves(utterance.text, utterance.words, frame):
            listed[leaf.text_in(text), leaf.label] += sign * max(gain, 0)
    reasons += [Reason("value", *value, gain) for value, gain in listed.items()]
    weights = tuple(WordWeight(*span, weight) for span, weight in zip(utterance.words, words.tolist(), strict=True))
    return Explanation(prediction, _side(reasons, 1, limit), rival, _side(reasons, -1, limit), weights, is_gold)


def _rival(prediction: Prediction, gold: Frame | None) -> Candidate | None:
    others = prediction.candidates[1:]
    if gold is None or same_frame(prediction.text, gold, prediction.frame):
        return next(iter(others), None)
    tried = (each for each in others if same_frame(prediction.text, gold, each.frame))
    return next(tried, Candidate(gold, -np.inf, 0.0))


def _score(fit: Fit, utterance: Encoded, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """How a frame's score weighs the regressions' outputs: ``[targets]`` and ``[words, targets]``."""
    ridge, config, tags = fit.ridge, fit.ridge.config.fitted, fit.ridge.targets.tags
    by_intent = config.intent * np.array([root == frame.label for root in ridge.inventory.roots], np.float32)
    wanted = ridge.targets.of_words([(frame, tuple(utterance.words))])
    by_tag = tag_scores(np.eye(tags, dtype=np.float32), config)[:, wanted[:, :tags].argmax(1)].T
    return by_intent, np.hstack([by_tag, 2 * config.context * wanted[:, tags:-1], 2 * config.change * wanted[:, -1:]])


def _by_leaving_out(fit: Fit, utterance: Encoded, by_intent: np.ndarray, left_out: Sequence[Key]) -> np.ndarray:
    """``[words]``: how much of one intent's lead over the other goes when a word is taken out of the utterance."""
    text, words = utterance.text, utterance.words
    if not by_intent.any() or len(words) < 2:
        return np.zeros(len(words))
    shorter = fit.ridge.normaliser.read([text[:start] + text[end:] for start, end in words])
    points = [sentence_point(each, fit.ridge.config.fitted) for each in (utterance, *shorter)]
    leads = fit.sentences.without(fit.sentences.fitted.similarities(points), [left_out] * len(points))[:, 0] @ by_intent
    return np.asarray(leads[0] - leads[1:], float)


def _side(reasons: Sequence[Reason], sign: int, limit: int) -> tuple[Reason, ...]:
    least = _WEAK * max((abs(each.weight) for each in reasons), default=0)
    ranked = sorted((each for each in reasons if sign * each.weight > least / 10), key=lambda each: -abs(each.weight))
    own = [each for at, each in enumerate(ranked) if abs(each.weight) > least or (sign > 0 and at < _ALWAYS)]
    return tuple(Reason(each.kind, each.text, each.label, abs(each.weight), each.id) for each in own[:limit])
