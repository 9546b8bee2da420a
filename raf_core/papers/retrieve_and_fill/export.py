"""Packaging a ``finetune`` run for ONNX Runtime."""

from __future__ import annotations

import copy
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save
from torch import Tensor, nn

from raf_core.pipeline.model_folder import Manifest
from raf_core.encoder.runtime import ARRAYS, ENCODER, TOKENIZER
from raf_core.training.export import export_graph
from raf_core.papers.retrieve_and_fill.scorer import FinetuneEngine
from raf_core.papers.retrieve_and_fill.network import Network
from raf_core.papers.retrieve_and_fill.packaged import FILLER


class _Encoder(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, ids: Tensor, mask: Tensor, weights: Tensor, ranks: Tensor) -> tuple[Tensor, ...]:
        network = self.network
        states = network.reader(ids, mask.long(), torch.arange(ids.shape[1]).expand_as(ids))
        vectors, words = network.utterances(states, mask, weights, ranks)
        tags = network.tagger(words) if network.tagger else words[..., :1]
        return vectors, network.reader.sentences(ids, states, mask), words, tags


class _Filler(_Encoder):
    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return (self.network.fill(*inputs),)


def export(engine: FinetuneEngine, folder: Path, int8: bool) -> Manifest:
    tuned = engine.tuned
    network, width = copy.deepcopy(tuned.network).cpu(), tuned.reader.width
    tuned.reader.tokenizer.save(str(folder / TOKENIZER), pretty=False)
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
    export_graph(_Encoder(network), inputs, outputs, folder / ENCODER, int8=int8)
    inputs = {
        "scenario": (torch.zeros(2, 3, width), nodes),
        "depths": (node_mask.long(), nodes),
        "node_mask": (node_mask, nodes),
        "states": (torch.zeros(2, 4, width), words),
        "word_mask": (word_mask, words),
    }
    export_graph(_Filler(network), inputs, {"pointers": nodes}, folder / FILLER)

    states = [nodes.cpu().numpy() for nodes in engine.node_states(engine.bank.scenarios)]
    arrays = {
        "vectors": engine.scenario_vectors(),
        "nodes": np.concatenate(states),
        "node_counts": np.array([len(nodes) for nodes in states]),
    }
    (folder / ARRAYS).write_bytes(save(arrays | tuned.statistics()))
    config = {
        "names": {kind: tuned.names[kind] for kind in ("slots", "empty_slots")},
        "cuts": tuned.cutter.cuts,
        "verify": tuned.settings.verify,
        "hidden_id": tuned.reader.hidden_id,
        "int8": int8,
    }
    return Manifest("finetune-onnx", "finetune", tuned.encoder, config)
