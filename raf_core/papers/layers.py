"""The layers that both papers put on top of an encoder. All take tensors and return tensors."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from raf_core.encoder.tokens import WORD_RANKS

IMPOSSIBLE = -1e4
"""The logit of what cannot be chosen. It is finite, so that masked terms of a loss stay numbers."""

_WAVES = 32
# Formats 1 and 2 gave the decoder's layers these names.
_OLD_NAMES = {"own.out": "self_attn.out_proj", "cross.out": "multihead_attn.out_proj"}
_OLD_NAMES |= {"feed.0": "linear1", "feed.2": "linear2", "norms.0": "norm1", "norms.1": "norm2", "norms.2": "norm3"}


class PositionEmbedding(nn.Module):
    """A vector for any whole number, learned from sines and cosines, so that no length is too long."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Linear(2 * _WAVES, width, bias=False)

    def forward(self, positions: Tensor) -> Tensor:
        angles = positions[..., None] * 2.0 * 0.87 ** torch.arange(_WAVES, device=positions.device)
        mixed: Tensor = self.mix(torch.cat([angles.sin(), angles.cos()], -1))
        return mixed


class WordPooling(nn.Module):
    """Word states from token states, so that a span can end inside a token."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.ranks, self.places = nn.Embedding(WORD_RANKS, width), PositionEmbedding(width)
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(dropout)
        nn.init.normal_(self.ranks.weight, std=0.1)

    def forward(self, states: Tensor, weights: Tensor, ranks: Tensor) -> Tensor:
        """``[texts, words, width]``. ``weights`` is ``[texts, words, tokens]``; ``ranks`` tells apart the words
        that share a token."""
        places = self.places(torch.arange(weights.shape[1], device=states.device))
        words: Tensor = self.dropout(self.norm((weights @ states).float()) + self.ranks(ranks) + places)
        return words


class NonAutoregressiveDecoder(nn.Module):
    """A Transformer decoder with no causal mask: every position sees all the others, and the utterance."""

    def __init__(self, width: int, layers: int, heads: int, dropout: float) -> None:
        super().__init__()
        # nn.TransformerDecoder would copy one layer, so that all would start from the same weights.
        self.layers = nn.ModuleList(_decoder_layer(width, math.gcd(width, heads), dropout) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, mask: Tensor, memory: Tensor, memory_mask: Tensor) -> Tensor:
        """``[texts, positions, width]`` from the same, and ``[texts, words, width]``. Masks are false on padding."""
        states = states.float()
        for layer in self.layers:
            states = layer(states, memory, tgt_key_padding_mask=~mask, memory_key_padding_mask=~memory_mask)
        return self.norm(states)


def _decoder_layer(width: int, heads: int, dropout: float) -> nn.Module:
    layer = nn.TransformerDecoderLayer(width, heads, 2 * width, dropout, "gelu", batch_first=True, norm_first=True)
    layer.dropout.p = 0.0  # Only each block's output is dropped, not its hidden units or attention weights.
    for attention in (layer.self_attn, layer.multihead_attn):
        attention.dropout = 0.0
        attention.register_forward_pre_hook(_copy_value)
    layer.register_load_state_dict_pre_hook(_rename_old_weights)
    return layer


def _copy_value(attention: nn.Module, inputs: tuple[Tensor, Tensor, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Given one tensor as both key and value, torch takes shortcuts that export to ONNX for one length only."""
    query, key, value = inputs
    return query, key, value.clone()


def _rename_old_weights(layer: nn.Module, weights: dict[str, Tensor], prefix: str, *_: object) -> None:
    """Convert a layer of format 1 or 2, which kept the query's projection apart from that of the key and value."""
    if f"{prefix}own.query.weight" not in weights:
        return
    for kind in ("weight", "bias"):
        for old, new in _OLD_NAMES.items():
            weights[f"{prefix}{new}.{kind}"] = weights.pop(f"{prefix}{old}.{kind}")
        for old, new in (("own", "self_attn"), ("cross", "multihead_attn")):
            parts = [weights.pop(f"{prefix}{old}.{part}.{kind}") for part in ("query", "pair")]
            weights[f"{prefix}{new}.in_proj_{kind}"] = torch.cat(parts)


class Pointer(nn.Module):
    """Scores each word of an utterance for each of the decoder's positions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width, bias=False)

    def forward(self, states: Tensor, words: Tensor, mask: Tensor) -> Tensor:
        """``[texts, positions, words]`` logits."""
        logits: Tensor = dot(self.query(states), self.key(words)) / math.sqrt(self.key.out_features)
        return logits.masked_fill(~mask[:, None], IMPOSSIBLE)


def dot(first: Tensor, second: Tensor) -> Tensor:
    """Dot products of every row with every row, in float32: bfloat16 would round a score of 30 to an eighth."""
    with torch.autocast(first.device.type, enabled=False):
        return first.float() @ second.float().transpose(-1, -2)
