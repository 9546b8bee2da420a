"""Encoding scenarios: for a training step, and for the index that inference searches."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from raf_core.data.notation import read_scenario
from raf_core.data.words import pooling_weights
from raf_core.encoder.tokens import Tokens, portions
from raf_core.training.batching import padded
from raf_core.training.transformer import Encoded
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.papers.retrieve_and_fill.decoding import tree_arrays
from raf_core.papers.retrieve_and_fill.network import Network
from raf_core.papers.retrieve_and_fill.representations import Representation


def tree_inputs(scenarios: Sequence[str], device: torch.device) -> tuple[Tensor, Tensor]:
    """The ``depths`` and ``node_mask`` that ``Network.fill`` takes."""
    depths, mask = (torch.from_numpy(array).to(device) for array in tree_arrays(scenarios))
    return depths, mask


def label_states(network: Network, scenarios: Sequence[str], rows: dict[str, int]) -> Tensor:
    """What a filler without fusion reads: an embedding of each node's label, learned from scratch."""
    assert network.labels is not None
    ids = [np.array([rows.get(node.label, 0) for node in read_scenario(name).walk()]) for name in scenarios]
    states: Tensor = network.labels(padded(ids, network.labels.weight.device))
    return states


def scenario_states(
    network: Network, strings: Sequence[Representation], tokens: Sequence[Tokens], encoded: Encoded
) -> tuple[Tensor, Tensor]:
    """``Network.scenarios`` for strings that the reader has encoded."""
    weights = [pooling_weights(string.nodes, cut.offsets) for string, cut in zip(strings, tokens, strict=True)]
    return network.scenarios(encoded.states, encoded.mask, padded(weights, encoded.states.device))


class Index:
    """Encoded scenarios, kept by the string that was read: an edit to the bank costs only the strings it changes.

    An entry is ``[1 + nodes, width]``, the scenario's vector and then its nodes' states.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._entries: dict[str, Tensor] = {}

    @torch.no_grad()
    def entries(self, strings: Sequence[Representation], on_progress: OnProgress = ignore_progress) -> list[Tensor]:
        reader = self._network.scenario_reader or self._network.reader
        keys = [_key(string) for string in strings]
        missing = {key: string for key, string in zip(keys, strings, strict=True) if key not in self._entries}
        new = sorted(missing.values(), key=lambda string: len(string.text))
        tokens = [reader.tokenize(string.text) for string in new]
        for part in portions([len(cut.ids) for cut in tokens]):
            on_progress(Progress("Indexing the bank", part.start, len(new)))
            (encoded,) = reader.read([cut.ids for cut in tokens[part]])
            vectors, nodes = scenario_states(self._network, new[part], tokens[part], encoded)
            for string, entry in zip(new[part], torch.cat([vectors[:, None], nodes], 1).cpu(), strict=True):
                self._entries[_key(string)] = entry[: 1 + len(string.nodes)].clone()
        return [self._entries[key] for key in keys]

    def save(self, path: Path) -> None:
        save_file(self._entries, path)

    def load(self, path: Path) -> None:
        self._entries = load_file(path)


def _key(string: Representation) -> str:
    return hashlib.blake2b(json.dumps([string.text, string.nodes]).encode(), digest_size=12).hexdigest()
