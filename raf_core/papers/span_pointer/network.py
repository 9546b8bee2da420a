"""The network: an encoder, a length module, and a mask-predict decoder that generates labels and points at words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from raf_core.papers.layers import Decoder, Places, Pointer, Words, pool
from raf_core.training.transformer import Reader
from raf_core.papers.span_pointer.settings import SpanPointerSettings


class Network(nn.Module):
    """Its methods take and return tensors. ``names`` lists the ``tokens`` it generates and the frame ``lengths``."""

    def __init__(self, reader: Reader, settings: SpanPointerSettings, names: Mapping[str, Sequence[str]]) -> None:
        super().__init__()
        width = reader.width
        self.reader, self.pooling, self.words = reader, settings.pooling, Words(width, settings.dropout)
        self.length_module = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.Dropout(settings.dropout), nn.Linear(width, len(names["lengths"]))
        )
        self.mask = nn.Parameter(torch.zeros(width))
        self.from_start, self.from_end = Places(width), Places(width)
        self.decoder = Decoder(width, settings.decoder_layers, settings.decoder_heads, settings.dropout)
        self.generator, self.pointer = nn.Linear(width, len(names["tokens"])), Pointer(width)

    def utterances(self, states: Tensor, mask: Tensor, weights: Tensor, ranks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """``[texts, width]`` vectors, ``[texts, lengths]`` logits and ``[texts, words, width]`` word states."""
        vectors = pool(states, mask, self.pooling).float()
        return vectors, self.length_module(vectors).float(), self.words(states, weights, ranks)

    def decode(self, places: Tensor, words: Tensor, word_mask: Tensor) -> Tensor:
        """``[texts, places, tokens + words]`` logits, in one pass over as many masks as ``places`` has trues."""
        index = torch.arange(places.shape[1], device=places.device)
        masks = self.mask + self.from_start(index) + self.from_end(places.sum(1, keepdim=True) - index)
        states = self.decoder(masks, places, words, word_mask)
        return torch.cat([self.generator(states).float(), self.pointer(states, words, word_mask)], 2)
