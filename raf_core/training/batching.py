"""From utterances to batches of tensors, for the recipes that fine-tune their encoder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from raf_core.encoder.tokens import Tokens, Utterance, stacked, within, word_arrays


@dataclass(frozen=True)
class Batch:
    """Train rows by index, for all processes together. ``seed`` decides everything random about the step."""

    rows: tuple[int, ...]
    seed: int

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> Batch:
        return Batch(self.rows[part], self.seed + (part.start or 0))

    def random(self, *key: int) -> np.random.Generator:
        """The same numbers for the same key, in whichever process asks and after any restart."""
        return np.random.default_rng([self.seed, *key])


def batches_by_length(lengths: Sequence[int], size: int, seed: Sequence[int]) -> list[Batch]:
    """An epoch's batches, in random order. Lengths are blurred, so that rows meet other neighbours each time."""
    random = np.random.default_rng(seed)
    order = np.argsort(np.asarray(lengths) * random.uniform(0.6, 1.4, len(lengths)))
    parts = np.array_split(order, -(-len(order) // size))
    return [Batch(tuple(parts[i].tolist()), int(random.integers(2**62))) for i in random.permutation(len(parts))]


def padded(arrays: Sequence[np.ndarray], device: torch.device) -> Tensor:
    return torch.from_numpy(stacked(arrays)).to(device)


def length_mask(lengths: Sequence[int], device: torch.device) -> Tensor:
    return torch.from_numpy(within(lengths)).to(device)


def word_inputs(utterances: Sequence[Utterance], device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The ``weights`` and ``ranks`` that ``layers.Words`` takes, and a ``[texts, words]`` mask."""
    weights, ranks, mask = (torch.from_numpy(array).to(device) for array in word_arrays(utterances))
    return weights, ranks, mask


def hide_tokens(tokens: Tokens, share: float, hidden_id: int, random: np.random.Generator) -> np.ndarray:
    """The token ids with about ``share`` of them hidden, special tokens aside."""
    hidden = (random.random(len(tokens.ids)) < share) & (tokens.offsets[:, 1] > 0)
    return np.where(hidden, hidden_id, tokens.ids)
