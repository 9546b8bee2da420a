"""Several requests in one utterance, for any engine: cut it at its conjunctions, and see what the clauses parse as."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple

import regex

from raf_core.data.frames import Frame, extent
from raf_core.data.words import Span, WordCutter
from raf_core.pipeline.predictions import Prediction

MAX_CLAUSES, MAX_LENGTH = 6, 400
"""An utterance with more clauses or code points than this is taken for a list or a dictation, and left whole."""

# English, then the other languages of MTOP. Whether a request ends at one is for the model to say.
_CONJUNCTION = r"and|&|then|also|plus|but|after that|afterwards|y|luego|et|puis|und|dann|और|फिर"
_BREAK = regex.compile(
    rf"[,;]?\s+(?:(?:{_CONJUNCTION}),?\s+)+|[,;]\s+|(?<=[.!?])\s+|[，；]|(?<=[。！？])|然后|แล้วก็|และ", regex.IGNORECASE
)
_WORDLIKE = regex.compile(r"[\p{L}\p{N}]")
_CONTINUES = regex.compile(r"(?:an?|the|another|one|some|my|at|on|in|for|to|from|with|without|no|of|by|\d+)\b", regex.I)
_UNKNOWN_FAMILIARITY = 0.3


class Signals(NamedTuple):
    """What speaks for and against a cut between two clauses. Confidences are logits, familiarities square roots."""

    bias: float
    least_confidence: float
    joined_confidence: float
    least_familiarity: float
    most_familiarity: float
    joined_familiarity: float
    same_intent: float
    same_opening: float
    inside_a_leaf: float
    only_values: float
    conjunction: float


WEIGHTS = Signals(
    bias=-2.1,
    least_confidence=1.2,
    joined_confidence=-0.6,
    least_familiarity=3.6,
    most_familiarity=5.8,
    joined_familiarity=-6.0,
    same_intent=-1.7,
    same_opening=1.7,
    inside_a_leaf=-2.0,
    only_values=-1.6,
    conjunction=0.9,
)
"""A logistic regression on eval rows of TOPv2 and BANKING77, single and joined, as `live` and `quick` parse them.

The bias is then raised as far as keeps the single rows of TOPv2 that are split well under 1%. A cut inside a leaf
costs more than was fitted, which loses no pairs there, since a slot of free text often holds an "and".
"""


@dataclass(frozen=True)
class Requests:
    """An utterance's requests, each with the place where its text starts, and how likely this division is right."""

    parts: tuple[tuple[int, Prediction], ...]
    probability: float = 1.0


def clauses(text: str) -> list[Span]:
    """The stretches of an utterance between conjunctions, commas and the ends of sentences."""
    edges = [0, *(edge for match in _BREAK.finditer(text) for edge in match.span()), len(text)]
    spans = [span for span in zip(edges[::2], edges[1::2], strict=True) if _WORDLIKE.search(text, *span)]
    return spans if 1 < len(spans) <= MAX_CLAUSES and len(text) <= MAX_LENGTH else [(0, len(text))]


def texts_to_parse(text: str) -> list[str]:
    """The utterance and every run of its clauses: what ``divide`` needs predictions for. Most give just themselves."""
    spans = clauses(text)
    return [text, *(text[a[0] : b[1]] for index, a in enumerate(spans) for b in spans[index:])]


def divide(text: str, predictions: Mapping[str, Prediction], threshold: float) -> Requests:
    """The likeliest division in which every cut is likelier than not. A request's familiarity reaches ``threshold``."""
    spans = clauses(text)
    best: tuple[float, list[Span], list[float]] = (0.0, [], [])
    doubt = -math.inf
    for parts in _divisions(spans):
        odds = [_log_odds(text, left, right, predictions, threshold) for left, right in pairwise(parts)]
        doubt = max(doubt, min(odds))
        if min(odds) > 0 and sum(odds) > best[0]:
            best = sum(odds), parts, odds
    _, parts, odds = best
    if not parts:
        return Requests(((0, predictions[text]),), 1 - _sigmoid(doubt))
    return Requests(tuple((a, predictions[text[a:b]]) for a, b in parts), math.prod(map(_sigmoid, odds)))


def _divisions(spans: list[Span]) -> Iterator[list[Span]]:
    for size in range(1, len(spans)):
        for cuts in combinations(range(1, len(spans)), size):
            yield [(spans[first][0], spans[last - 1][1]) for first, last in pairwise((0, *cuts, len(spans)))]


def _log_odds(text: str, left: Span, right: Span, predictions: Mapping[str, Prediction], threshold: float) -> float:
    parts = (predictions[text[start:end]] for start, end in (left, right, (left[0], right[1])))
    signals = cut_signals(*parts, threshold=threshold)
    return sum(weight * signal for weight, signal in zip(WEIGHTS, signals, strict=True)) if signals else -math.inf


def cut_signals(left: Prediction, right: Prediction, joined: Prediction, *, threshold: float) -> Signals | None:
    """None where the two cannot be requests of their own."""
    familiarities = [_familiarity(left), _familiarity(right)]
    if not (left.frame and right.frame) or min(familiarities) < threshold:
        return None
    cut = len(left.text), len(joined.text) - len(right.text)
    conjunction = bool(_WORDLIKE.search(joined.text, *cut)) or "&" in joined.text[cut[0] : cut[1]]
    sides = [_words(left.text, left.frame), _words(right.text, right.frame)]
    for words in sides:
        in_leaves = sum(filling for _, filling in words)
        # "… and London" is a further value, and "Hello, …" a greeting.
        if len(words) < 3 and (in_leaves == len(words) or not (in_leaves or conjunction)):
            return None
    same_intent = left.frame.label == right.frame.label
    leaves = joined.frame.leaves() if joined.frame else []
    spans = [span for leaf in leaves if (span := extent(leaf))]
    continues = bool(_CONTINUES.match(right.text)) or sides[1][0][1]
    # "… and two small cokes" is a further item, where the whole has a place for it.
    has_place = (
        joined.frame is not None and joined.frame.label == left.frame.label and any(b > cut[1] for _, b in spans)
    )
    if continues and has_place and same_intent:
        return None
    return Signals(
        bias=1.0,
        least_confidence=_logit(min(left.confidence, right.confidence)),
        joined_confidence=_logit(joined.confidence),
        least_familiarity=math.sqrt(min(familiarities)),
        most_familiarity=math.sqrt(max(familiarities)),
        joined_familiarity=math.sqrt(_familiarity(joined)),
        same_intent=same_intent,
        same_opening=same_intent and sides[0][0] == sides[1][0],
        inside_a_leaf=any(start < cut[0] and cut[1] < end for start, end in spans),
        only_values=any(all(filling for _, filling in words) for words in sides),
        conjunction=conjunction,
    )


def _words(text: str, frame: Frame) -> list[tuple[str, bool]]:
    """Each word in lower case, and whether it fills a slot."""
    spans = [span for leaf in frame.leaves() if (span := extent(leaf))]
    return [
        (text[start:end].lower(), any(first <= start < last for first, last in spans))
        for start, end in WordCutter()(text)
        if _WORDLIKE.match(text, start)
    ]


def _familiarity(prediction: Prediction) -> float:
    return _UNKNOWN_FAMILIARITY if prediction.familiarity is None else max(prediction.familiarity, 0.0)


def _logit(probability: float) -> float:
    clipped = min(max(probability, 0.03), 0.97)
    return math.log(clipped / (1 - clipped))


def _sigmoid(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
