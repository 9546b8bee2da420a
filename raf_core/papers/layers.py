"""The layers that both papers put on top of an encoder. All take tensors and return tensors."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from raf_core.encoder.tokens import WORD_RANKS

IMPOSSIBLE = -1e4
"""The logit of what cannot be chosen. It is finite, so that masked terms of a loss stay numbers."""

_WAVES = 32


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, dropout: float = 0.0) -> Tensor:
    """Attention over ``[batch, heads, places, size]``; ``mask`` is true where a query may look."""
    if query.device.type != "cpu":
        return nn.functional.scaled_dot_product_attention(query, key, value, mask, dropout)
    # On a CPU, short sequences are several times slower in bfloat16.
    with torch.autocast("cpu", enabled=False):
        return nn.functional.scaled_dot_product_attention(query.float(), key.float(), value.float(), mask, dropout)


def pool(states: Tensor, mask: Tensor, how: str) -> Tensor:
    """A vector for each text: its first token's state, or the mean."""
    return states[:, 0] if how == "first" else (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class Places(nn.Module):
    """A vector for any whole number, learned from sines and cosines, so that no length is too long."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Linear(2 * _WAVES, width, bias=False)

    def forward(self, places: Tensor) -> Tensor:
        angles = places[..., None] * 2.0 * 0.87 ** torch.arange(_WAVES, device=places.device)
        mixed: Tensor = self.mix(torch.cat([angles.sin(), angles.cos()], -1))
        return mixed


class Words(nn.Module):
    """Word states from token states, so that a span can end inside a token."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.ranks, self.places = nn.Embedding(WORD_RANKS, width), Places(width)
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(dropout)
        nn.init.normal_(self.ranks.weight, std=0.1)

    def forward(self, states: Tensor, weights: Tensor, ranks: Tensor) -> Tensor:
        """``[texts, words, width]``. ``weights`` is ``[texts, words, tokens]``; ``ranks`` tells apart the words
        that share a token."""
        places = self.places(torch.arange(weights.shape[1], device=states.device))
        words: Tensor = self.dropout(self.norm((weights @ states).float()) + self.ranks(ranks) + places)
        return words


class _Padding:
    """Takes the padding out of ``[texts, places, width]`` and puts it back as zeros; with no mask, neither."""

    def __init__(self, mask: Tensor | None) -> None:
        self.mask = mask

    def remove(self, states: Tensor) -> Tensor:
        return states if self.mask is None else states[self.mask]

    def restore(self, states: Tensor) -> Tensor:
        if self.mask is None:
            return states
        return states.new_zeros(*self.mask.shape, states.shape[-1]).index_put((self.mask,), states)


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.size = heads, width // heads
        self.query, self.pair, self.out = nn.Linear(width, width), nn.Linear(width, 2 * width), nn.Linear(width, width)

    def forward(self, states: Tensor, memory: Tensor | None, mask: Tensor, padding: _Padding) -> Tensor:
        """Attend to ``memory``, or for None to the states themselves."""
        pairs = padding.restore(self.pair(states)) if memory is None else self.pair(memory)
        parts = (padding.restore(self.query(states)), *pairs.chunk(2, -1))
        query, key, value = (part.reshape(*part.shape[:2], self.heads, self.size).transpose(1, 2) for part in parts)
        attended = attend(query, key, value, mask[:, None, None]).transpose(1, 2).flatten(2)
        mixed: Tensor = self.out(padding.remove(attended))
        return mixed


class _DecoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.own, self.cross = _Attention(width, heads), _Attention(width, heads)
        self.feed = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        self.norms, self.dropout = nn.ModuleList(nn.LayerNorm(width) for _ in range(3)), nn.Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor, memory: Tensor, memory_mask: Tensor, padding: _Padding) -> Tensor:
        states = states + self.dropout(self.own(self.norms[0](states), None, mask, padding))
        states = states + self.dropout(self.cross(self.norms[1](states), memory, memory_mask, padding))
        return states + self.dropout(self.feed(self.norms[2](states)))


class Decoder(nn.Module):
    """A non-autoregressive transformer decoder: every place sees all others, and the utterance."""

    def __init__(self, width: int, layers: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_DecoderLayer(width, math.gcd(width, heads), dropout) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, mask: Tensor, memory: Tensor, memory_mask: Tensor) -> Tensor:
        # Half of a batch's places are padding. A CPU pays for each; a GPU would pay more for the extra operations.
        padding = _Padding(mask if self.training and states.device.type == "cpu" else None)
        states = padding.remove(states.float())
        for layer in self.layers:
            states = layer(states, mask, memory, memory_mask, padding)
        return padding.restore(self.norm(states))


class Pointer(nn.Module):
    """Scores each word of an utterance for each of the decoder's places."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width, bias=False)

    def forward(self, states: Tensor, words: Tensor, mask: Tensor) -> Tensor:
        """``[texts, places, words]`` logits."""
        logits: Tensor = dot(self.query(states), self.key(words)) / math.sqrt(self.key.out_features)
        return logits.masked_fill(~mask[:, None], IMPOSSIBLE)


def dot(first: Tensor, second: Tensor) -> Tensor:
    """Dot products of every row with every row, in float32: bfloat16 would round a score of 30 to an eighth."""
    with torch.autocast(first.device.type, enabled=False):
        return first.float() @ second.float().transpose(-1, -2)
