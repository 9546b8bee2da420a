"""Why the live model gives a parse. A regression's output is a weighted sum of its lessons' targets, so each lesson's
share of a score is exact.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np

from raf_core.data.frames import Frame
from raf_core.encoder.features import Encoded
from raf_core.pipeline.predictions import Candidate, Prediction
from raf_core.model.ridge.fitting import Fit, System
from raf_core.model.ridge.instances import Origin
from raf_core.model.ridge.tagger import INTENT, tag_scores
from raf_core.model.ridge.regression import Regression
from raf_core.model.ridge.views import sentence_vector, word_vectors


@dataclass(frozen=True)
class Reason:
    """Something that speaks for a frame, and what it adds to that frame's log score.

    ``kind`` is ``example`` (with its ``id``), ``phrasing`` (``text`` is the template), ``description`` or ``value``.
    ``label`` is the intent, or for a value the slot.
    """

    kind: str
    text: str
    label: str
    weight: float
    id: str | None = None


@dataclass(frozen=True)
class Explanation:
    """The reasons, strongest first, for the best candidate and for the runner-up, if there is one."""

    prediction: Prediction
    best: tuple[Reason, ...]
    runner_up: Candidate | None
    against: tuple[Reason, ...]


def explain(fit: Fit, utterance: Encoded, prediction: Prediction, limit: int) -> Explanation:
    model, (best, *others) = fit.model, prediction.candidates
    by_sentence = _shares(fit.sentences, model.sentences, sentence_vector(utterance))[0]
    by_word = _shares(fit.words, model.words, word_vectors(utterance)) if fit.words and model.words else None

    def reasons(frame: Frame) -> tuple[Reason, ...]:
        root = list(model.inventory.roots).index(frame.label)
        gains = [(fit.sentences, INTENT * by_sentence * fit.sentences.targets[:, root])]
        if fit.words and by_word is not None:
            tags = model.targets.of_words([(frame, tuple(utterance.words))])[:, : model.targets.tags].argmax(1)
            gains.append((fit.words, (by_word * tag_scores(fit.words.targets[:, : model.targets.tags]).T[tags]).sum(0)))
        totals: Counter[Origin] = Counter()
        for system, by_point in gains:
            for key, places in system.ridge.blocks.items():
                totals[fit.lessons[key].origin] += by_point[places.start : places.stop].sum()
        taught = [
            Reason(*origin[:3], float(weight), origin.id)
            for origin, weight in totals.items()
            if weight > 0 and origin.kind != "talk"
        ]
        leaves = model.listed.of_leaves(utterance.text, utterance.words, frame)
        listed = [Reason("value", leaf.text_in(utterance.text), leaf.label, gain) for leaf, gain in leaves if gain > 0]
        return tuple(sorted([*taught, *listed], key=lambda reason: -reason.weight)[:limit])

    runner_up = next(iter(others), None)
    return Explanation(prediction, reasons(best.frame), runner_up, reasons(runner_up.frame) if runner_up else ())


def _shares(system: System, fitted: Regression, vectors: np.ndarray) -> np.ndarray:
    """``[vectors, points]``: how much of each point's targets goes into each output."""
    shares: np.ndarray = fitted.kernel(vectors) @ system.ridge.inverse
    return shares
