"""Utterances as tokens and words, and padded arrays of them. It needs no torch, so packages use it too."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from raf_core.data.words import Span, WordCutter, pooling_weights

WORD_RANKS = 4
"""How many words that share a token are told apart. Saved networks have a table of this size, so it is fixed."""


@dataclass(frozen=True, eq=False)
class Tokens:
    """A text's token ``ids``, and their ``[tokens, 2]`` offsets in it. Special tokens cover nothing."""

    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def cut(cls, text: str, tokenizer: Tokenizer, fallback_id: int) -> Tokens:
        """A text that the tokenizer finds nothing in gets the one token ``fallback_id``."""
        encoding = tokenizer.encode(text)
        return cls(np.array(encoding.ids or [fallback_id]), np.array(encoding.offsets or [(0, 0)]))


@dataclass(frozen=True, eq=False)
class Utterance:
    """An utterance cut both ways: into the encoder's tokens, and into the words that spans are made of."""

    text: str
    tokens: Tokens
    words: list[Span]

    @classmethod
    def cut(cls, text: str, tokens: Tokens, cutter: WordCutter) -> Utterance:
        return cls(text, tokens, cutter(text) or [(0, 0)])


def token_batches(lengths: Sequence[int], budget: int) -> Iterator[slice]:
    """Runs of texts that hold ``budget`` tokens at most when padded to their longest. With 0, each text is alone."""
    first = longest = 0
    for index, length in enumerate(lengths):
        longest = max(longest, length)
        if index > first and longest * (index + 1 - first) > budget:
            yield slice(first, index)
            first, longest = index, length
    if lengths:
        yield slice(first, len(lengths))


def stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """The arrays stacked, with zeros after the end of every axis."""
    whole = np.zeros((len(arrays), *np.max([array.shape for array in arrays], 0)), dtype=arrays[0].dtype)
    for index, array in enumerate(arrays):
        whole[index][tuple(slice(size) for size in array.shape)] = array
    return whole


def within(lengths: Sequence[int]) -> np.ndarray:
    """A ``[texts, places]`` mask that is false on padding."""
    return np.arange(max(lengths)) < np.array(lengths)[:, None]


def word_arrays(utterances: Sequence[Utterance]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """``[texts, words, tokens]`` pooling weights, each word's rank among those in its token, and a mask of words."""
    weights = [pooling_weights(utterance.words, utterance.tokens.offsets) for utterance in utterances]
    ranks = []
    for rows in weights:
        earlier_words = ((rows > 0).cumsum(0) - 1)[np.arange(len(rows)), rows.argmax(1)]
        ranks.append(earlier_words.clip(0, WORD_RANKS - 1))
    return stacked(weights), stacked(ranks), within([len(rows) for rows in weights])
