"""Splitting an utterance into requests: cut it at its conjunctions, and see what the clauses parse as."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import combinations, pairwise
from typing import NamedTuple

import regex

from raf_core.config import Config
from raf_core.data.frames import Frame, extent, shift
from raf_core.data.words import Span, WordCutter
from raf_core.pipeline.predictions import Prediction

_WORDLIKE = regex.compile(r"[\p{L}\p{N}]")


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


class Splitter:
    """``reluctance`` is taken from the log odds of every cut."""

    def __init__(self, config: Config, reluctance: float = 0.0) -> None:
        self._config, words = config.split, config.words
        self._weights = Signals(**{**config.split.weights, "bias": config.split.weights["bias"] - reluctance})
        self._break = regex.compile(
            r"[,;]?\s+(?:\L<spaced>,?\s+)+|[,;]\s+|(?<=[.!?])\s+|[，；]|(?<=[。！？])|\L<unspaced>",
            regex.IGNORECASE,
            spaced=words.conjunctions,
            unspaced=words.unspaced_conjunctions,
        )
        self._continues = regex.compile(r"(?:\L<words>|\d+)\b", regex.IGNORECASE, words=words.continuations)

    def clauses(self, text: str) -> list[Span]:
        """The stretches of an utterance between conjunctions, commas and the ends of sentences."""
        edges = [0, *(edge for match in self._break.finditer(text) for edge in match.span()), len(text)]
        spans = [span for span in zip(edges[::2], edges[1::2], strict=True) if _WORDLIKE.search(text, *span)]
        may_split = 1 < len(spans) <= self._config.max_clauses and len(text) <= self._config.max_length
        return spans if may_split else [(0, len(text))]

    def pieces(self, text: str) -> list[str]:
        """The utterance and every run of its clauses: what ``split`` needs predictions for."""
        spans = self.clauses(text)
        return list(dict.fromkeys([text, *(text[a[0] : b[1]] for at, a in enumerate(spans) for b in spans[at:])]))

    def split(
        self, text: str, predictions: Mapping[str, Prediction], matched: Callable[[Prediction], Prediction]
    ) -> Prediction:
        """The utterance under the likeliest division in which every cut is likelier than not.

        ``matched`` puts an example's frame in place of the model's. An example or a phrasing is never split.
        """
        if (whole := matched(predictions[text])).source != "model" or len(predictions) == 1:
            return whole
        weighed = self.weigh(text, predictions)
        if (doubt := max((min(odds) for _, odds in weighed), default=-math.inf)) <= 0:
            return replace(whole, confidence=whole.confidence * _sigmoid(-doubt), division=_sigmoid(-doubt))
        parts, odds = max((each for each in weighed if min(each[1]) > 0), key=lambda each: sum(each[1]))
        requests = tuple(_placed(matched(predictions[text[start:end]]), text, start, end) for start, end in parts)
        division = math.prod(map(_sigmoid, odds))
        return replace(
            whole,
            candidates=requests[0].candidates,
            confidence=division * math.prod(request.confidence for request in requests),
            familiarity=None if whole.familiarity is None else max(map(self._familiarity, requests)),
            requests=requests,
            phrasing=None,
            problems=(),
            division=division,
        )

    def weigh(self, text: str, predictions: Mapping[str, Prediction]) -> list[tuple[list[Span], list[float]]]:
        """Each way to divide the utterance, with the log odds of its cuts."""
        return [
            (parts, [self._log_odds(text, left, right, predictions) for left, right in pairwise(parts)])
            for parts in _divisions(self.clauses(text))
        ]

    def _log_odds(self, text: str, left: Span, right: Span, predictions: Mapping[str, Prediction]) -> float:
        signals = self.signals(*(predictions[text[start:end]] for start, end in (left, right, (left[0], right[1]))))
        return sum(weight * each for weight, each in zip(self._weights, signals, strict=True)) if signals else -math.inf

    def signals(self, left: Prediction, right: Prediction, joined: Prediction) -> Signals | None:
        """None where the two cannot be requests of their own."""
        familiarities = [self._familiarity(left), self._familiarity(right)]
        if not (left.frame and right.frame) or min(familiarities) < self._config.least_familiarity:
            return None
        cut = len(left.text), len(joined.text) - len(right.text)
        conjunction = bool(_WORDLIKE.search(joined.text, *cut)) or "&" in joined.text[cut[0] : cut[1]]
        sides = [_words(left.text, left.frame), _words(right.text, right.frame)]
        for words in sides:
            in_leaves = sum(filling for _, filling in words)
            # "… and London" is a further value, and "Hello, …" a greeting.
            if len(words) < self._config.least_words and (in_leaves == len(words) or not (in_leaves or conjunction)):
                return None
        same_intent = left.frame.label == right.frame.label
        leaves = joined.frame.leaves() if joined.frame else []
        spans = [span for leaf in leaves if (span := extent(leaf))]
        continues = bool(self._continues.match(right.text)) or sides[1][0][1]
        # "… and two small cokes" is a further item, where the whole has a place for it.
        has_place = (
            joined.frame is not None and joined.frame.label == left.frame.label and any(b > cut[1] for _, b in spans)
        )
        if continues and has_place and same_intent:
            return None
        return Signals(
            bias=1.0,
            least_confidence=self._logit(min(left.confidence, right.confidence)),
            joined_confidence=self._logit(joined.confidence),
            least_familiarity=math.sqrt(min(familiarities)),
            most_familiarity=math.sqrt(max(familiarities)),
            joined_familiarity=math.sqrt(self._familiarity(joined)),
            same_intent=same_intent,
            same_opening=same_intent and sides[0][0] == sides[1][0],
            inside_a_leaf=any(start < cut[0] and cut[1] < end for start, end in spans),
            only_values=any(all(filling for _, filling in words) for words in sides),
            conjunction=conjunction,
        )

    def _familiarity(self, prediction: Prediction) -> float:
        return self._config.unknown_familiarity if prediction.familiarity is None else max(prediction.familiarity, 0.0)

    def _logit(self, probability: float) -> float:
        least, most = self._config.confidence_range
        clipped = min(max(probability, least), most)
        return math.log(clipped / (1 - clipped))


def _divisions(spans: list[Span]) -> Iterator[list[Span]]:
    for size in range(1, len(spans)):
        for cuts in combinations(range(1, len(spans)), size):
            yield [(spans[first][0], spans[last - 1][1]) for first, last in pairwise((0, *cuts, len(spans)))]


def _placed(request: Prediction, text: str, start: int, end: int) -> Prediction:
    """A clause's prediction, with spans in the whole utterance."""
    candidates = tuple(replace(each, frame=shift(each.frame, start)) for each in request.candidates)
    return replace(request, text=text, candidates=candidates, evidence=None, reading=(), end=end)


def _words(text: str, frame: Frame) -> list[tuple[str, bool]]:
    """Each word in lower case, and whether it fills a slot."""
    spans = [span for leaf in frame.leaves() if (span := extent(leaf))]
    return [
        (text[start:end].lower(), any(first <= start < last for first, last in spans))
        for start, end in WordCutter()(text)
        if _WORDLIKE.match(text, start)
    ]


def _sigmoid(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
