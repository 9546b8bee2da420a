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
from raf_core.encoder.tokens import Tokens
from raf_core.papers.retrieve_and_fill.decoding import tree_arrays
from raf_core.papers.retrieve_and_fill.network import RetrieveAndFillNetwork
from raf_core.papers.retrieve_and_fill.representations import Representation
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.training.batching import padded
from raf_core.training.transformer import TokenStates

_REPORT_EVERY = 64  # scenarios


def tree_inputs(scenarios: Sequence[str], device: torch.device) -> tuple[Tensor, Tensor]:
    """The ``depths`` and ``node_mask`` that ``RetrieveAndFillNetwork.fill`` takes."""
    depths, mask = (torch.from_numpy(array).to(device) for array in tree_arrays(scenarios))
    return depths, mask


def label_states(network: RetrieveAndFillNetwork, scenarios: Sequence[str], rows: dict[str, int]) -> Tensor:
    """What a filler without fusion reads: an embedding of each node's label, learned from scratch."""
    assert network.labels is not None
    ids = [np.array([rows.get(node.label, 0) for node in read_scenario(name).walk()]) for name in scenarios]
    states: Tensor = network.labels(padded(ids, network.labels.weight.device))
    return states


def scenario_states(
    network: RetrieveAndFillNetwork, strings: Sequence[Representation], tokens: Sequence[Tokens], encoded: TokenStates
) -> tuple[Tensor, Tensor]:
    """``RetrieveAndFillNetwork.scenarios`` for strings that the reader has encoded."""
    weights = [pooling_weights(string.nodes, cut.offsets) for string, cut in zip(strings, tokens, strict=True)]
    return network.scenarios(encoded.states, encoded.mask, padded(weights, encoded.states.device))


class ScenarioIndex:
    """Encoded scenarios, kept by the string that was read: an edit to the bank costs only the strings it changes.

    An entry is ``[1 + nodes, width]``, the scenario's vector and then its nodes' states. Unless ``batch_tokens`` is
    given, each string is encoded alone, so its entry does not depend on what was added before it or with it.
    """

    def __init__(self, network: RetrieveAndFillNetwork, batch_tokens: int = 0) -> None:
        self._network, self._batch_tokens = network, batch_tokens
        self._entries: dict[str, Tensor] = {}

    @torch.no_grad()
    def entries(self, strings: Sequence[Representation], on_progress: OnProgress = ignore_progress) -> list[Tensor]:
        reader = self._network.scenario_reader or self._network.reader
        keys = [_key(string) for string in strings]
        missing = {key: string for key, string in zip(keys, strings, strict=True) if key not in self._entries}
        new = sorted(missing.values(), key=lambda string: len(string.text))
        tokens = [reader.tokenize(string.text) for string in new]
        for done, encoded in enumerate(reader.read_each([cut.ids for cut in tokens], self._batch_tokens)):
            if done % _REPORT_EVERY == 0:
                on_progress(Progress("Indexing the bank", done, len(new)))
            vector, nodes = scenario_states(self._network, [new[done]], [tokens[done]], encoded)
            self._entries[_key(new[done])] = torch.cat([vector, nodes[0]]).cpu()
        return [self._entries[key] for key in keys]

    def save(self, path: Path) -> None:
        save_file(self._entries, path)

    def load(self, path: Path) -> None:
        self._entries = load_file(path)


def _key(string: Representation) -> str:
    return hashlib.blake2b(json.dumps([string.text, string.nodes]).encode(), digest_size=12).hexdigest()
