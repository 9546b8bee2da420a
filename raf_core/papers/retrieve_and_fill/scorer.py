"""Parsing with a ``finetune`` model: its network in torch, and the index of its bank."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.encoder.runtime import ARRAYS
from raf_core.encoder.tokens import Utterance
from raf_core.errors import ModelError, reading_model
from raf_core.papers.model import PaperModel, read_model
from raf_core.papers.retrieve_and_fill.decoding import BankSearch, NetworkOutputs
from raf_core.papers.retrieve_and_fill.export import export_network
from raf_core.papers.retrieve_and_fill.network import RetrieveAndFillNetwork
from raf_core.papers.retrieve_and_fill.recipe import FINETUNE
from raf_core.papers.retrieve_and_fill.representations import represent
from raf_core.papers.retrieve_and_fill.scenarios import ScenarioIndex, label_states, tree_inputs
from raf_core.papers.retrieve_and_fill.settings import FinetuneSettings
from raf_core.pipeline.model_folder import Manifest
from raf_core.pipeline.predictions import Prediction
from raf_core.progress import OnProgress, ignore_progress
from raf_core.training.batching import word_inputs
from raf_core.training.transformer import TokenStates

_INDEX = "index.safetensors"


class RetrieveAndFillScorer:
    """A run's model over a bank. Only training gives ``batch_tokens``, which trades the last digits for speed."""

    def __init__(
        self,
        model: PaperModel[RetrieveAndFillNetwork, FinetuneSettings],
        bank: Bank,
        batch_tokens: int = 0,
        index: ScenarioIndex | None = None,
    ) -> None:
        self.model, self.bank, self._network, self._batch_tokens = model, bank, model.network, batch_tokens
        self._index = index or ScenarioIndex(model.network, batch_tokens)
        self._labels, self.record = model.rows("labels", first=1), model.calibration.record
        self._entries: dict[str, Tensor] = {}  # The index's, by scenario, under this bank's descriptions.

    def with_bank(self, bank: Bank) -> RetrieveAndFillScorer:
        return RetrieveAndFillScorer(self.model, bank, self._batch_tokens, self._index)

    def predict(
        self, texts: Sequence[str], gold: Sequence[Frame | None] = (), *, strict: bool = False
    ) -> list[Prediction]:
        """The model retrieves from the bank alone, so ``strict`` changes nothing."""
        return [prediction for prediction, _ in self.predict_with_signals(texts, gold)]

    @torch.no_grad()
    def predict_with_signals(
        self, texts: Sequence[str], gold: Sequence[Frame | None] = ()
    ) -> Iterator[tuple[Prediction, np.ndarray]]:
        for (utterance, encoded), frame in zip_longest(self.model.encode(texts, self._batch_tokens), gold):
            yield self._search.predict(self._outputs(utterance, encoded), frame)

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        return self.model.vectors(texts, self._batch_tokens)

    def scenario_vectors(self, on_progress: OnProgress = ignore_progress) -> np.ndarray:
        """``[scenarios, width]``. Classify-and-fill has zeros for a scenario that it was not trained with."""
        scenarios, classes = self.bank.scenarios, self._network.classes
        vectors = np.zeros((len(scenarios), self.model.reader.width), np.float32)
        if classes is not None:
            rows = self.model.rows("scenarios")
            known = [index for index, scenario in enumerate(scenarios) if scenario in rows]
            vectors[known] = classes.weight.detach().cpu().numpy()[[rows[scenarios[index]] for index in known]]
        elif scenarios:
            vectors[:] = [entry[0].numpy() for entry in self._encoded(scenarios, on_progress)]
        return vectors

    def save(self, folder: Path, on_progress: OnProgress) -> Manifest:
        """Write a run's files, with the whole bank in the index."""
        self.scenario_vectors(on_progress)
        self._index.save(folder / _INDEX)
        return self.model.save(folder)

    def export(self, folder: Path, int8: bool) -> Manifest:
        """Write what ``packaged.py`` reads: the ONNX graphs, and the bank's scenarios already encoded."""
        if not self.bank.scenarios:
            raise ModelError("A finetune model with no scenarios can parse nothing. Add one before packaging it.")
        model, states = self.model, [nodes.cpu().numpy() for nodes in self._node_states(self.bank.scenarios)]
        export_network(model.network, folder, int8)
        arrays = {
            "vectors": self.scenario_vectors(),
            "nodes": np.concatenate(states),
            "node_counts": np.array([len(nodes) for nodes in states]),
        }
        (folder / ARRAYS).write_bytes(save(arrays | model.calibration.to_arrays()))
        details = {
            "names": {kind: model.names[kind] for kind in ("slots", "empty_slots")},
            "cuts": model.cutter.cuts,
            "verify": model.settings.verify,
            "hidden_id": model.reader.hidden_id,
            "int8": int8,
        }
        return Manifest("finetune-onnx", model.recipe, model.encoder, details)

    @cached_property
    def _search(self) -> BankSearch:
        model = self.model
        return BankSearch(self.bank, self.scenario_vectors(), model.names, model.calibration, model.config)

    def _outputs(self, utterance: Utterance, encoded: TokenStates) -> NetworkOutputs:
        network, device = self._network, encoded.mask.device
        weights, ranks, mask = word_inputs([utterance], device)
        vectors, words = network.utterances(encoded.states, encoded.mask, weights, ranks)

        def point(scenarios: Sequence[str]) -> np.ndarray:
            nodes, count = pad_sequence(self._node_states(scenarios), batch_first=True).to(device), len(scenarios)
            copies = words.expand(count, -1, -1), mask.expand(count, -1)
            return network.fill(nodes, *tree_inputs(scenarios, device), *copies).cpu().numpy()

        tags = network.tagger(words)[0].float().cpu().numpy() if network.tagger else None
        return NetworkOutputs(utterance, vectors[0].cpu().numpy(), self.model.sentence(utterance, encoded), tags, point)

    @torch.no_grad()
    def _node_states(self, scenarios: Sequence[str]) -> list[Tensor]:
        """What the filler reads of each scenario: ``[nodes, width]``."""
        if self._network.fuses:
            return [entry[1:] for entry in self._encoded(scenarios)]
        return [label_states(self._network, [scenario], self._labels)[0] for scenario in scenarios]

    def _encoded(self, scenarios: Sequence[str], on_progress: OnProgress = ignore_progress) -> list[Tensor]:
        config, kind = self.model.config.papers, self.model.settings.fixed_representation
        if new := [scenario for scenario in scenarios if scenario not in self._entries]:
            strings = [represent(scenario, self.bank, config, kind) for scenario in new]
            self._entries.update(zip(new, self._index.entries(strings, on_progress), strict=True))
        return [self._entries[scenario] for scenario in scenarios]


def load(folder: Path, manifest: Manifest, bank: Bank, config: Config, cache: Path | None) -> RetrieveAndFillScorer:
    model = read_model(FINETUNE, folder, manifest, config, RetrieveAndFillNetwork)
    index = ScenarioIndex(model.network)
    with reading_model(folder):
        index.load(folder / _INDEX)
    return RetrieveAndFillScorer(model, bank, index=index)
