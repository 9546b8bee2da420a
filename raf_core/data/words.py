"""Cutting utterances into words: the units that a model's spans start and end on.

Words do not depend on an encoder's tokenizer, so a span may end inside one of its tokens.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import regex

from raf_core.data.examples import Example

Span = tuple[int, int]
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_WORD = regex.compile(
    rf"[\p{{L}}--{UNSPACED}][[\p{{L}}--{UNSPACED}]\p{{M}}]*|\p{{N}}+|[^\s\x1c-\x1f]\p{{M}}*", regex.V1
)


@dataclass(frozen=True)
class WordCutter:
    """Cuts runs of letters, runs of digits and single other characters, and then at the ``cuts`` it has learned.

    In scripts without spaces each character is a word. ``cuts`` maps a lower-case word to places inside it.
    """

    cuts: Mapping[str, Sequence[int]] = field(default_factory=dict)

    def __call__(self, text: str) -> list[Span]:
        words: list[Span] = []
        for match in _WORD.finditer(text):
            start, end = match.span()
            if inside := self.cuts.get(match[0].lower()):
                words.extend(pairwise([start, *(start + cut for cut in inside if start + cut < end), end]))
            else:
                words.append((start, end))
        return words

    def at_least_one(self, text: str) -> tuple[Span, ...]:
        """The words, or the whole text as one if it has none."""
        return tuple(self(text) or [(0, len(text))])


def count_words(texts: Iterable[str]) -> Counter[str]:
    """How often each word occurs, without regard to case or to learned cuts."""
    return Counter(_WORD.findall(" ".join(texts).casefold()))


def learn_cuts(examples: Iterable[Example], known: WordCutter | None = None) -> WordCutter:
    """A cutter that also cuts where the examples' slots start or end inside a word, as in ``[tomorrow]s``."""
    seen: Counter[str] = Counter()
    wanted: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for example in examples:
        ends = {end for leaf in example.gold.leaves() for end in (leaf.start, leaf.end) if end is not None}
        for match in _WORD.finditer(example.text):
            word, (start, end) = match[0].lower(), match.span()
            seen[word] += 1
            for place in ends:
                if start < place < end:
                    wanted[word][place - start] += 1
    cuts = {word: set(places) for word, places in (known.cuts if known else {}).items()}
    for word, places in wanted.items():
        # One careless annotation should not split a common word everywhere.
        cuts.setdefault(word, set()).update(place for place, count in places.items() if count >= seen[word] / 20)
    return WordCutter({word: sorted(places) for word, places in sorted(cuts.items()) if places})


def word_range(words: Sequence[Span], start: int, end: int) -> tuple[int, int]:
    """The words that a span touches, as (first, last + 1). An empty span touches none."""
    first = sum(word_end <= start for _, word_end in words)
    return first, first if start == end else max(first, sum(word_start < end for word_start, _ in words))


def whole_span(text: str, start: int, end: int) -> Span:
    """The span, with the bracket or quote at either end that pairs with one inside it."""
    for opener, closer in ("()", "[]", '""', "“”"):
        inside = text[start:end]
        if (inside.count(opener) % 2 if opener == closer else inside.count(opener) - inside.count(closer)) != 0:
            end += text[end : end + 1] == closer
            start -= end == start + len(inside) and text[start - 1 : start] == opener
    return start, end


def pooling_weights(words: Sequence[Span], tokens: np.ndarray) -> np.ndarray:
    """``[words, tokens]`` weights that average the tokens overlapping each word; ``tokens`` is ``[tokens, 2]`` offsets.

    A word with no token, as past the encoder's length limit, gets a row of zeros.
    """
    spans = np.asarray(words).reshape(-1, 2)
    overlap = np.maximum(spans[:, :1], tokens[:, 0]) < np.minimum(spans[:, 1:], tokens[:, 1])
    weights: np.ndarray = overlap.astype(np.float32)
    return weights / np.maximum(weights.sum(1, keepdims=True), 1)
