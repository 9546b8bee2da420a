"""The network: one encoder for utterances and scenarios, and a filler that points at spans."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from raf_core.papers.layers import NonAutoregressiveDecoder, Pointer, PositionEmbedding, WordPooling
from raf_core.papers.retrieve_and_fill.settings import FinetuneSettings
from raf_core.training.transformer import Reader, pool


class RetrieveAndFillNetwork(nn.Module):
    """Its methods take and return tensors; batching and decoding are done outside.

    ``names`` lists what has weights of its own: ``labels`` for a filler without fusion, ``slots`` for the
    tagger, and ``scenarios`` for classify-and-fill.
    """

    def __init__(self, reader: Reader, settings: FinetuneSettings, names: Mapping[str, Sequence[str]]) -> None:
        super().__init__()
        width = reader.width
        self.pooling = settings.pooling
        self.reads_scenarios = settings.retriever == "bi-encoder"
        self.fuses = self.reads_scenarios and settings.fusion
        apart = self.reads_scenarios and not settings.shared_encoder
        self.reader, self.projection = reader, _projection(width)
        self.scenario_reader = copy.deepcopy(reader) if apart else None
        self.scenario_projection = _projection(width) if apart else None
        self.classes = None if self.reads_scenarios else nn.Embedding(len(names["scenarios"]), width)
        if self.classes is not None:
            nn.init.normal_(self.classes.weight, std=0.02)

        self.words = WordPooling(width, settings.dropout)
        # Row 0 stands for any label that training never saw.
        self.labels = None if self.fuses else nn.Embedding(1 + len(names["labels"]), width)
        self.node_norm, self.order, self.depth = nn.LayerNorm(width), PositionEmbedding(width), PositionEmbedding(width)
        self.nothing = nn.Parameter(torch.randn(width))
        self.decoder = NonAutoregressiveDecoder(
            width, settings.decoder_layers, settings.decoder_heads, settings.dropout
        )
        self.starts, self.ends = Pointer(width), Pointer(width)
        self.tagger = nn.Linear(width, 1 + 2 * len(names["slots"])) if settings.verify else None

    def vectors(self, states: Tensor, mask: Tensor) -> Tensor:
        """``[texts, width]``: the utterances' vectors, whose dot products with scenarios' vectors retrieve them."""
        return self.projection(pool(states, mask, self.pooling)).float()

    def utterances(self, states: Tensor, mask: Tensor, weights: Tensor, ranks: Tensor) -> tuple[Tensor, Tensor]:
        """``vectors`` and ``[texts, words, width]`` word states, from the reader's states."""
        return self.vectors(states, mask), self.words(states, weights, ranks)

    def scenarios(self, states: Tensor, mask: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """``[scenarios, width]`` vectors and ``[scenarios, nodes, width]`` states of their intents and slots."""
        projection = self.scenario_projection or self.projection
        return projection(pool(states, mask, self.pooling)).float(), (weights @ states).float()

    def fill(self, nodes: Tensor, depths: Tensor, node_mask: Tensor, words: Tensor, word_mask: Tensor) -> Tensor:
        """``[texts, nodes, 2, 1 + words]`` logits of each node's first and last word. Choice 0 is no word at all."""
        memory = torch.cat([self.nothing.expand(words.shape[0], 1, -1), words], 1)
        memory_mask = torch.cat([torch.ones_like(word_mask[:, :1]), word_mask], 1)
        order = self.order(torch.arange(nodes.shape[1], device=nodes.device))
        states = self.decoder(self.node_norm(nodes) + order + self.depth(depths), node_mask, memory, memory_mask)
        return torch.stack([self.starts(states, memory, memory_mask), self.ends(states, memory, memory_mask)], 2)


def _projection(width: int) -> nn.Linear:
    """It starts as the identity, so that training starts from the similarities that the encoder already knows."""
    layer = nn.Linear(width, width, bias=False)
    nn.init.eye_(layer.weight)
    return layer
