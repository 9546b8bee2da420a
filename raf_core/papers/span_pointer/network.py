"""The network: an encoder, a length module, and a mask-predict decoder that generates labels and points at words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from raf_core.papers.layers import NonAutoregressiveDecoder, Pointer, PositionEmbedding, WordPooling
from raf_core.papers.span_pointer.settings import SpanPointerSettings
from raf_core.training.transformer import Reader, pool


class SpanPointerNetwork(nn.Module):
    """Its methods take and return tensors. ``names`` lists the ``tokens`` it generates and the frame ``lengths``."""

    def __init__(self, reader: Reader, settings: SpanPointerSettings, names: Mapping[str, Sequence[str]]) -> None:
        super().__init__()
        width = reader.width
        self.reader, self.pooling, self.words = reader, settings.pooling, WordPooling(width, settings.dropout)
        self.length_module = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.Dropout(settings.dropout), nn.Linear(width, len(names["lengths"]))
        )
        self.mask = nn.Parameter(torch.zeros(width))
        self.from_start, self.from_end = PositionEmbedding(width), PositionEmbedding(width)
        self.decoder = NonAutoregressiveDecoder(
            width, settings.decoder_layers, settings.decoder_heads, settings.dropout
        )
        self.generator, self.pointer = nn.Linear(width, len(names["tokens"])), Pointer(width)

    def vectors(self, states: Tensor, mask: Tensor) -> Tensor:
        """``[texts, width]``: the utterances' vectors, from which the length module predicts."""
        return pool(states, mask, self.pooling).float()

    def utterances(self, states: Tensor, mask: Tensor, weights: Tensor, ranks: Tensor) -> tuple[Tensor, Tensor]:
        """``[texts, lengths]`` logits and ``[texts, words, width]`` word states."""
        return self.length_module(self.vectors(states, mask)).float(), self.words(states, weights, ranks)

    def decode(self, positions: Tensor, words: Tensor, word_mask: Tensor) -> Tensor:
        """``[texts, positions, tokens + words]`` logits, in one pass over as many masks as ``positions`` has trues."""
        index = torch.arange(positions.shape[1], device=positions.device)
        masks = self.mask + self.from_start(index) + self.from_end(positions.sum(1, keepdim=True) - index)
        states = self.decoder(masks, positions, words, word_mask)
        return torch.cat([self.generator(states).float(), self.pointer(states, words, word_mask)], 2)
