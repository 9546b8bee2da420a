"""The probability that a row's frame is wrong, from the prediction of a parser that was not trained on it.

The signals are margins between log probabilities, divided by the parser's median margin, so that they mean the same for
a confident model and a cautious one. The weights were tuned on real errors: see ``benchmarks/audit.py``.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from typing import NamedTuple

import numpy as np

from raf_core.audit.differences import compare_frames
from raf_core.audit.rows import FLOOR, Row
from raf_core.audit.tag_counts import TagCounts
from raf_core.pipeline.confidence import sigmoid


@dataclass(frozen=True)
class Origin:
    """How a frame came to be: ``imported``, ``typed``, a draft ``corrected``, or a draft ``accepted`` as it was."""

    kind: str
    draft_confidence: float | None = None


class Signals(NamedTuple):
    """Evidence that a row's frame is wrong. A *lead* is a difference of log probabilities.

    - ``rival``: the lead of the best other intent over the given one.
    - ``unfit``: the lead of the median intent over the given one.
    - ``sure``: the parser's confidence, if its frame differs. ``one_slot``: the same, if just one slot differs.
    - ``word``: the greatest lead of another tag over a word's given tag.
    - ``believed`` and ``counted``: the two results of ``TagCounts.surprise``.
    - ``length``: the log of the number of words. More words make the intent surer, but an odd tag likelier.
    - ``scarce``: near 1 if one of the labels has too few train rows to be judged.
    """

    rival: float = 0
    unfit: float = 0
    sure: float = 0
    one_slot: float = 0
    word: float = 0
    believed: float = 0
    counted: float = 0
    length: float = 0
    scarce: float = 0


# Three ways to be wrong, each with its weights and constant: a confusable intent, a stray intent, and the slots.
_FAULTS = (
    (Signals(rival=1, unfit=1, length=0.4), -2.2),
    (Signals(unfit=6, sure=1), -2.5),
    (Signals(one_slot=1.2, word=1, believed=0.2, counted=0.15, length=-1, scarce=-1), -4.5),
)
_SUREST = 0.97
_USUAL_SHARE = 0.05
_UNREAD = 0.5
"""The share of wrong drafts that are accepted all the same."""
_LOOKED_AT = -1.0


def measure(rows: Sequence[Row]) -> list[Signals]:
    intents = [_margins(row.intent_probabilities, row.example.gold.label, row.intents) for row in rows]
    words = [
        [_margins(*pair, row.tag_count) for pair in zip(row.tag_probabilities, row.tags, strict=True)] for row in rows
    ]
    intent_unit, word_unit = (
        max(float(np.median([each.best for each in margins] or [1])), 1e-6)
        for margins in (intents, [word for row in words for word in row])
    )
    tag_counts, signals = TagCounts(rows), []
    for row, intent, tags in zip(rows, intents, words, strict=True):
        example, prediction = row.example, row.prediction
        differences = compare_frames(example.text, example.gold, prediction.frame or example.gold)
        sure = -log(1 - min(prediction.confidence, _SUREST))
        signals.append(
            Signals(
                intent.lead / intent_unit,
                -intent.own / intent_unit,
                sure * bool(differences),
                sure * (len(differences) == 1 and differences[0].kind != "intent"),
                max((word.lead for word in tags), default=-word_unit) / word_unit,
                *tag_counts.surprise(row),
                log(max(1, len(tags))),
                1 / (1 + tag_counts.rarest_label(row)),
            )
        )
    return signals


def chances(signals: Sequence[Signals], origins: Sequence[Origin | None]) -> np.ndarray:
    """The chance that each frame is wrong in any of the ways."""
    table, priors = np.array(signals), np.array(list(map(_prior, origins)))
    sound = [sigmoid(-(table @ weights + constant + priors)) for weights, constant in _FAULTS]
    return np.asarray(1 - np.prod(sound, axis=0))


def _prior(origin: Origin | None) -> float:
    """What a frame's origin adds to its log odds of being wrong.

    An accepted draft is more suspect the less sure it was: its mistakes are a parser's own, so the signals miss them.
    """
    if origin is None or origin.kind != "accepted":
        return _LOOKED_AT if origin and origin.kind == "corrected" else 0
    sure = min(max(0.7 if origin.draft_confidence is None else origin.draft_confidence, 0.05), 0.97)
    return log(_UNREAD * (1 - sure) / sure) - log(_USUAL_SHARE / (1 - _USUAL_SHARE))


class _Margins(NamedTuple):
    """``lead`` is the best other label minus the given one. ``own`` and ``best`` are measured from the median."""

    lead: float
    own: float
    best: float


def _margins(probabilities: dict[str, float], given: str, labels: int) -> _Margins:
    ranked = sorted(probabilities, key=probabilities.__getitem__, reverse=True)
    rival = next((label for label in ranked if label != given), "")
    own, other = (log(probabilities.get(label, FLOOR)) for label in (given, rival))
    median = log(probabilities[ranked[labels // 2]] if labels // 2 < len(ranked) else FLOOR)
    return _Margins(other - own, own - median, max(own, other) - median)
