"""The probability that a row's frame is wrong, from the prediction of a parser that was not trained on it.

Two logistic models give the chances of a wrong intent and of a wrong slot. ``benchmarks/fit_audit.py`` fits their
weights to rows whose errors are known, and writes them to ``weights.json``.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import log, log1p
from pathlib import Path
from typing import NamedTuple

import numpy as np

from raf_core.audit.differences import compare_frames
from raf_core.audit.rows import FLOOR, Row, tag_words
from raf_core.audit.tag_counts import TagCounts
from raf_core.audit.wording_model import Leads, wording_leads
from raf_core.data.editing import as_annotation
from raf_core.data.frames import same_frame
from raf_core.pipeline.confidence import sigmoid


@dataclass(frozen=True)
class Origin:
    """How a frame came to be: ``imported``, ``typed``, a draft ``corrected``, or a draft ``accepted`` as it was."""

    kind: str
    draft_confidence: float | None = None


class Signals(NamedTuple):
    """Evidence that a row's frame is wrong. A *lead* is how far another label scores above the given one.

    - ``intent`` and ``word``: the parser's lead for the intent, and its greatest for a word's tag. Both are in units of
      its median margin, so that they mean the same for a confident model and a cautious one.
    - ``intent_by_wording`` and ``word_by_wording``: the same, from ``wording_leads``.
    - ``surprise``: the log of one plus ``TagCounts.surprise``.
    - ``missed``: whether the parser's frame differs.
    - ``backed``: how confident the parser is, if its frame differs and the wording supports that frame too.
    - ``adds``: 1 if the parser's frame only adds a slot, and -1 if it only drops one. Slots get forgotten more often
      than made up.
    - ``commoner``: the log of how many times more rows have the parser's scenario than the given one.
    - ``length``: the log of the number of words. More words make the intent surer, but an odd tag likelier.
    - ``scarce``: near 1 if one of the labels has too few train rows to be judged.
    - ``hard``: how often the parser gives this intent's rows another intent, as it does those of a catch-all.
    - ``has_slots``: whether any row has a slot.
    """

    intent: float
    intent_by_wording: float
    word: float
    word_by_wording: float
    surprise: float
    missed: float
    backed: float
    adds: float
    commoner: float
    length: float
    scarce: float
    hard: float
    has_slots: float
    constant: float = 1.0


@dataclass(frozen=True)
class Weights:
    """The weights of the signals, by name, for a wrong ``intent`` and for wrong ``slots``."""

    intent: Mapping[str, float]
    slots: Mapping[str, float]


WEIGHTS = Path(__file__).with_name("weights.json")
_SUREST = 0.97
_USUAL_SHARE = 0.05
_MODELS_SHARE = 0.15
"""The share of a language model's frames that is taken to be wrong. It is a guess, and has not been measured."""
_UNREAD = 0.5
"""The share of wrong drafts that are accepted all the same."""
_LOOKED_AT = -1.0
_USUAL_ROWS = 3  # An intent's rate of misses starts as so many rows at the workspace's own.


@cache
def fitted_weights() -> Weights:
    return Weights(**json.loads(WEIGHTS.read_bytes()))


def measure(rows: Sequence[Row], tick: Callable[[], None] = lambda: None) -> dict[str, np.ndarray]:
    """Each of the ``Signals``, for all the rows. ``tick`` is called often, so that the work can be cancelled."""
    intents = [_margins(row.intent_probabilities, row.example.gold.label, row.intents) for row in rows]
    words = [
        [_margins(*pair, row.tag_count) for pair in zip(row.tag_probabilities, row.tags, strict=True)] for row in rows
    ]
    intent_unit, word_unit = (
        max(float(np.median([each.best for each in margins] or [1])), 1e-6)
        for margins in (intents, [word for row in words for word in row])
    )
    missed = [not same_frame(row.example.text, row.example.gold, row.prediction.frame) for row in rows]
    labels, parsed = [row.example.gold.label for row in rows], [row.prediction.frame for row in rows]
    sizes, scenarios = Counter(labels), Counter(row.example.gold.scenario for row in rows)
    strays = Counter(label for label, frame in zip(labels, parsed, strict=True) if not frame or frame.label != label)
    usual = _USUAL_ROWS * strays.total() / len(rows)
    tag_counts, has_slots = TagCounts(rows), any(row.example.gold.children for row in rows)
    signals = [
        Signals(
            intent.lead / intent_unit,
            leads.intent,
            max((word.lead for word in tags), default=-word_unit) / word_unit,
            leads.words.max(initial=-1),
            log1p(tag_counts.surprise(row)),
            is_missed,
            -log(1 - min(row.prediction.confidence, _SUREST)) * (is_missed and _is_agreed(row, leads)),
            _adds(row) if is_missed else 0,
            _commoner(row, scenarios),
            log(max(1, len(tags))),
            1 / (1 + tag_counts.rarest_label(row)),
            (strays[label] + usual) / (sizes[label] + _USUAL_ROWS),
            has_slots,
        )
        for row, label, is_missed, intent, tags, leads in zip(
            rows, labels, missed, intents, words, wording_leads(rows, tick), strict=True
        )
    ]
    return dict(zip(Signals._fields, np.array(signals).T, strict=True))


def chances(signals: Mapping[str, np.ndarray], weights: Weights, origins: Sequence[Origin | None] = ()) -> np.ndarray:
    """The chance that each frame is wrong in either way."""
    priors = np.array(list(map(_prior, origins))) if origins else 0.0
    odds = (sum(weight * signals[name] for name, weight in each.items()) for each in (weights.intent, weights.slots))
    intent, slots = (sigmoid(np.asarray(each) + priors) for each in odds)
    return np.asarray(1 - (1 - intent) * (1 - slots * signals["has_slots"]))


def _is_agreed(row: Row, leads: Leads) -> bool:
    """Whether the wording's best intent and tags are those of the parser's frame."""
    if (frame := row.prediction.frame) is None:
        return False
    intent = leads.rival if leads.intent > 0 else row.example.gold.label
    tags = np.where(leads.words > 0, leads.rivals, row.tags).tolist()
    return intent == frame.label and tuple(tags) == tag_words(row.words, frame)


def _adds(row: Row) -> int:
    frame = row.prediction.frame
    differences = compare_frames(row.example.text, row.example.gold, as_annotation(frame)) if frame else ()
    return {"missing_slot": 1, "extra_slot": -1}.get(differences[0].kind, 0) if len(differences) == 1 else 0


def _commoner(row: Row, scenarios: Counter[str]) -> float:
    given, parsed = row.example.gold.scenario, (row.prediction.frame or row.example.gold).scenario
    return log((scenarios[parsed] + (parsed != given)) / scenarios[given])


def _prior(origin: Origin | None) -> float:
    """What a frame's origin adds to its log odds of being wrong.

    An accepted draft is more suspect the less sure it was: its mistakes are a parser's own, so the signals miss them.
    """
    if origin and origin.kind == "model":
        return log(_MODELS_SHARE / (1 - _MODELS_SHARE)) - log(_USUAL_SHARE / (1 - _USUAL_SHARE))
    if origin is None or origin.kind != "accepted":
        return _LOOKED_AT if origin and origin.kind == "corrected" else 0
    sure = min(max(0.7 if origin.draft_confidence is None else origin.draft_confidence, 0.05), 0.97)
    return log(_UNREAD * (1 - sure) / sure) - log(_USUAL_SHARE / (1 - _USUAL_SHARE))


class _Margins(NamedTuple):
    """``lead`` is the best other label minus the given one. ``best`` is measured from the median."""

    lead: float
    best: float


def _margins(probabilities: dict[str, float], given: str, labels: int) -> _Margins:
    ranked = sorted(probabilities, key=probabilities.__getitem__, reverse=True)
    rival = next((label for label in ranked if label != given), "")
    own, other = (log(probabilities.get(label, FLOOR)) for label in (given, rival))
    median = log(probabilities[ranked[labels // 2]] if labels // 2 < len(ranked) else FLOOR)
    return _Margins(other - own, max(own, other) - median)
