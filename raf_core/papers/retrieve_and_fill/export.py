"""The Retrieve-and-Fill network as ONNX graphs."""

from __future__ import annotations

import copy
from pathlib import Path

import torch
from torch import Tensor, nn

from raf_core.encoder.runtime import ENCODER, TOKENIZER
from raf_core.papers.retrieve_and_fill.network import RetrieveAndFillNetwork
from raf_core.papers.retrieve_and_fill.packaged import FILLER
from raf_core.training.export import export_graph


class _EncoderGraph(nn.Module):
    def __init__(self, network: RetrieveAndFillNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, ids: Tensor, mask: Tensor, weights: Tensor, ranks: Tensor) -> tuple[Tensor, ...]:
        network = self.network
        states = network.reader(ids, mask.long(), torch.arange(ids.shape[1]).expand_as(ids))
        vectors, words = network.utterances(states, mask, weights, ranks)
        tags = network.tagger(words) if network.tagger else words[..., :1]
        return vectors, network.reader.sentences(ids, states, mask), words, tags


class _FillerGraph(_EncoderGraph):
    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return (self.network.fill(*inputs),)


def export_network(network: RetrieveAndFillNetwork, folder: Path, int8: bool) -> None:
    """Write the tokenizer, a graph that encodes an utterance, and one that fills scenarios. ``int8`` is the first's."""
    network, width = copy.deepcopy(network).cpu(), network.reader.width
    network.reader.tokenizer.save(str(folder / TOKENIZER), pretty=False)
    # The samples have padding, and axes of different sizes, so that tracing takes nothing for a constant.
    tokens, words, nodes = ("batch", "tokens"), ("batch", "words"), ("batch", "nodes")
    token_mask, word_mask, node_mask = (torch.arange(size) < torch.tensor([[size], [2]]) for size in (6, 4, 3))
    inputs = {
        "ids": (torch.full((2, 6), 5), tokens),
        "mask": (token_mask, tokens),
        "weights": (torch.zeros(2, 4, 6), (*words, "tokens")),
        "ranks": (word_mask.long(), words),
    }
    outputs = {"vectors": ["batch"], "sentences": ["batch"], "states": words, "tags": words}
    export_graph(_EncoderGraph(network), inputs, outputs, folder / ENCODER, int8=int8)
    inputs = {
        "scenario": (torch.zeros(2, 3, width), nodes),
        "depths": (node_mask.long(), nodes),
        "node_mask": (node_mask, nodes),
        "states": (torch.zeros(2, 4, width), words),
        "word_mask": (word_mask, words),
    }
    export_graph(_FillerGraph(network), inputs, {"pointers": nodes}, folder / FILLER)
