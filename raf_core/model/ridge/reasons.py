"""Which train data speaks for a parse.

A regression's output is a weighted sum of its instances' targets, so each one's share of the ridge's score is exact.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from raf_core.data.frames import Frame, worded
from raf_core.model.ridge.fitting import Fit
from raf_core.model.ridge.instances import Origin
from raf_core.model.ridge.tagger import tag_scores
from raf_core.model.ridge.views import sentence_point, word_points
from raf_core.pipeline.predictions import Candidate, Prediction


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


def explain(fit: Fit, prediction: Prediction, limit: int, *, held_out: bool = False) -> Explanation:
    ridge, config, group = fit.ridge, fit.ridge.config, fit.group(prediction.text) if held_out else []
    (utterance,) = ridge.normaliser.read([prediction.text])
    by_sentence = fit.sentences.shares(sentence_point(utterance, config.ridge), group)[0]
    by_word = fit.words.shares(word_points(utterance, config.ridge), group) if fit.words else None

    def reasons(frame: Frame | None) -> tuple[Reason, ...]:
        frame = frame and worded(frame)
        if not frame or not ridge.inventory.can_fill(frame):  # A trained model may know labels that the data has lost.
            return ()
        root = list(ridge.inventory.roots).index(frame.label)
        gains = [(fit.sentences, config.tagger.intent * by_sentence * fit.sentences.targets[:, root])]
        if fit.words and by_word is not None:
            tags = ridge.targets.of_words([(frame, tuple(utterance.words))])[:, : ridge.targets.tags].argmax(1)
            scores = tag_scores(fit.words.targets[:, : ridge.targets.tags], config.tagger)
            gains.append((fit.words, (by_word * scores.T[tags]).sum(0)))
        totals: defaultdict[Origin, float] = defaultdict(float)
        for system, by_point in gains:
            for key, places in system.blocks.items():
                totals[fit.instances[key].origin] += float(by_point[places].sum())
        taught = [
            Reason(*origin[:3], weight, origin.id)
            for origin, weight in totals.items()
            if weight > 0 and origin.kind != "slotless"
        ]
        leaves = ridge.listed.of_leaves(utterance.text, utterance.words, frame)
        listed = [Reason("value", leaf.text_in(utterance.text), leaf.label, gain) for leaf, gain in leaves if gain > 0]
        return tuple(sorted([*taught, *listed], key=lambda reason: -reason.weight)[:limit])

    runner_up = next(iter(prediction.candidates[1:]), None)
    return Explanation(
        prediction, reasons(prediction.frame), runner_up, reasons(runner_up.frame if runner_up else None)
    )
