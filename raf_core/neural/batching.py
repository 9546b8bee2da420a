"""From utterances to batches of tensors, for the recipes that fine-tune their encoder."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from raf_core.neural.layers import WORD_RANKS
from raf_core.neural.reader import Reader, Tokens
from raf_core.words import Span, WordCutter, pooling_weights

_TOKENS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Utterance:
    """An utterance cut both ways: into the encoder's tokens, and into the words that spans are made of."""

    text: str
    tokens: Tokens
    words: list[Span]

    @classmethod
    def cut(cls, text: str, reader: Reader, cutter: WordCutter) -> Utterance:
        return cls(text, reader.tokenize(text), cutter(text) or [(0, 0)])


@dataclass(frozen=True)
class Batch:
    """Train rows by index, for all processes together. ``seed`` decides everything random about the step."""

    rows: tuple[int, ...]
    seed: int

    def random(self, *key: int) -> np.random.Generator:
        """The same numbers for the same key, in whichever process asks and after any restart."""
        return np.random.default_rng([self.seed, *key])


def batches_by_length(lengths: Sequence[int], size: int, seed: Sequence[int]) -> list[Batch]:
    """An epoch's batches, in random order. Lengths are blurred, so that rows meet other neighbours each time."""
    random = np.random.default_rng(seed)
    order = np.argsort(np.asarray(lengths) * random.uniform(0.6, 1.4, len(lengths)))
    parts = np.array_split(order, -(-len(order) // size))
    return [Batch(tuple(parts[i].tolist()), int(random.integers(2**62))) for i in random.permutation(len(parts))]


def portions(lengths: Sequence[int]) -> Iterator[slice]:
    """Runs of texts that are small enough to encode at once, even if padded to their longest."""
    first = longest = 0
    for index, length in enumerate(lengths):
        longest = max(longest, length)
        if index > first and longest * (index + 1 - first) > _TOKENS_AT_ONCE:
            yield slice(first, index)
            first, longest = index, length
    if lengths:
        yield slice(first, len(lengths))


def padded(arrays: Sequence[np.ndarray], device: torch.device) -> Tensor:
    """The arrays stacked, with zeros after the end of every axis."""
    stacked = np.zeros((len(arrays), *np.max([array.shape for array in arrays], 0)), dtype=arrays[0].dtype)
    for index, array in enumerate(arrays):
        stacked[(index, *map(slice, array.shape))] = array
    return torch.from_numpy(stacked).to(device)


def length_mask(lengths: Sequence[int], device: torch.device) -> Tensor:
    return torch.arange(max(lengths), device=device) < torch.tensor(lengths, device=device)[:, None]


def word_inputs(utterances: Sequence[Utterance], device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The ``weights`` and ``ranks`` that ``layers.Words`` takes, and a ``[texts, words]`` mask."""
    weights = [pooling_weights(utterance.words, utterance.tokens.offsets) for utterance in utterances]
    ranks = []
    for rows in weights:
        first_tokens = rows.argmax(1)
        earlier_words = ((rows > 0).cumsum(0) - 1)[np.arange(len(rows)), first_tokens]
        ranks.append(earlier_words.clip(0, WORD_RANKS - 1))
    return padded(weights, device), padded(ranks, device), length_mask([len(rows) for rows in weights], device)


def hide_tokens(tokens: Tokens, share: float, hidden_id: int, random: np.random.Generator) -> np.ndarray:
    """The token ids with about ``share`` of them hidden, special tokens aside."""
    hidden = (random.random(len(tokens.ids)) < share) & (tokens.offsets[:, 1] > 0)
    return np.where(hidden, hidden_id, tokens.ids)
