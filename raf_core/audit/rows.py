"""An example with its held-out prediction, word by word."""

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
# Smaller probabilities are dropped, which keeps a row small however many labels there are.
FLOOR = 1e-6
_MANY = 1_000  # labels, for a model that does not say how many it has


@dataclass(frozen=True, eq=False)
class Row:
    """An example, and the probabilities that a model which was not trained on it gives its tags and intents.

    ``shapes`` holds each word in lower case, with any number as 0, and ``tags`` its tag in the given frame.
    ``tag_probabilities`` (for each word) and ``intent_probabilities`` keep only values above ``FLOOR``; ``tag_count``
    and ``intents`` say how many there were in all.
    """

    example: Example
    prediction: Prediction
    words: Sequence[Span]
    shapes: tuple[str, ...]
    tags: tuple[str, ...]
    tag_probabilities: tuple[dict[str, float], ...]
    intent_probabilities: dict[str, float]
    tag_count: int
    intents: int

    def label_probability(self, word: int, label: str | None) -> float:
        """The probability that the word is in such a slot, or in none."""
        probabilities = self.tag_probabilities[word]
        return (
            probabilities.get(f"B-{label}", 0) + probabilities.get(f"I-{label}", 0)
            if label
            else probabilities.get(OUTSIDE, 0)
        )


def make_row(example: Example, prediction: Prediction) -> Row:
    """Take the probabilities from the prediction's evidence, or, if it has none, from its candidates."""
    if evidence := prediction.evidence:
        words: Sequence[Span] = evidence.words
        tags = tuple(_sparse(evidence.tags, word) for word in evidence.tag_probabilities.tolist())
        intents = _sparse(evidence.intents, evidence.intent_probabilities.tolist())
    else:
        words = WordCutter()(example.text)
        tags, intents = tuple(defaultdict(float) for _ in words), defaultdict(float)
        for candidate in prediction.candidates:
            intents[candidate.frame.label] += candidate.probability
            for probabilities, tag in zip(tags, tag_words(words, candidate.frame), strict=True):
                probabilities[tag] += candidate.probability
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
