"""An example beside what a model that never saw it believes, word by word."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from sys import intern

from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.data.words import Span, WordCutter, word_range
from raf_core.pipeline.predictions import Prediction

OUTSIDE = "O"
# Smaller beliefs are dropped, which keeps a row small however many labels there are.
FLOOR = 1e-6
_MANY = 1_000  # labels, for a model that does not say how many it has


@dataclass(frozen=True, eq=False)
class Row:
    """``shapes`` holds each word in lower case, with any number as 0; ``tags`` holds its tag in the given frame.

    ``tag_beliefs`` has the model's probabilities for each word, and ``intent_beliefs`` those for the root. They
    are the larger of its beliefs in ``tag_count`` tags and ``intents`` intents.
    """

    example: Example
    prediction: Prediction
    words: Sequence[Span]
    shapes: tuple[str, ...]
    tags: tuple[str, ...]
    tag_beliefs: tuple[dict[str, float], ...]
    intent_beliefs: dict[str, float]
    tag_count: int
    intents: int

    def label_belief(self, word: int, label: str | None) -> float:
        """The probability that the word is in such a slot, or in none."""
        beliefs = self.tag_beliefs[word]
        return beliefs.get(f"B-{label}", 0) + beliefs.get(f"I-{label}", 0) if label else beliefs.get(OUTSIDE, 0)


def make_row(example: Example, prediction: Prediction) -> Row:
    """The beliefs come from the prediction's evidence, or, for a model that gives none, from its candidates."""
    if evidence := prediction.evidence:
        words: Sequence[Span] = evidence.words
        tags = tuple(_sparse(evidence.tags, word) for word in evidence.tag_probabilities.tolist())
        intents = _sparse(evidence.intents, evidence.intent_probabilities.tolist())
    else:
        words = WordCutter()(example.text)
        tags, intents = tuple(defaultdict(float) for _ in words), defaultdict(float)
        for candidate in prediction.candidates:
            intents[candidate.frame.label] += candidate.probability
            for beliefs, tag in zip(tags, tag_words(words, candidate.frame), strict=True):
                beliefs[tag] += candidate.probability
    spelt = (example.text[start:end] for start, end in words)
    shapes = tuple("0" if word.isdigit() else intern(word.casefold()) for word in spelt)
    sizes = (len(evidence.tags), len(evidence.intents)) if evidence else (_MANY, _MANY)
    return Row(example, prediction, words, shapes, tag_words(words, example.gold), tags, intents, *sizes)


def tag_words(words: Sequence[Span], frame: Frame) -> tuple[str, ...]:
    """``O``, ``B-SL:X`` or ``I-SL:X`` for each word, by the frame's leaves."""
    tags = [OUTSIDE] * len(words)
    for leaf in frame.leaves():
        first, last = word_range(words, leaf.start or 0, leaf.end or 0)
        for word in range(first, last):
            tags[word] = intern(f"{'B' if word == first else 'I'}-{leaf.label}")
    return tuple(tags)


def _sparse(names: Sequence[str], probabilities: Sequence[float]) -> dict[str, float]:
    return {name: value for name, value in zip(names, probabilities, strict=True) if value > FLOOR}
