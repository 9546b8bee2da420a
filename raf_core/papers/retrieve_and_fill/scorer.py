"""Parsing with a ``finetune`` model: its network in torch, and the index of its bank."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.pipeline.model_folder import Manifest, damaged
from raf_core.pipeline.predictions import Prediction
from raf_core.encoder.tokens import Utterance
from raf_core.training.batching import word_inputs
from raf_core.training.transformer import Encoded
from raf_core.papers.model import Tuned, read_tuned
from raf_core.progress import OnProgress, ignore_progress
from raf_core.papers.retrieve_and_fill.decoding import Decoder, Outputs, tree_arrays
from raf_core.papers.retrieve_and_fill.network import Network
from raf_core.papers.retrieve_and_fill.recipe import FINETUNE
from raf_core.papers.retrieve_and_fill.representations import Representation, represent
from raf_core.papers.retrieve_and_fill.scenarios import Index, label_states, tree_inputs
from raf_core.papers.retrieve_and_fill.settings import FinetuneSettings

_INDEX = "index.safetensors"


class FinetuneEngine:
    def __init__(self, tuned: Tuned[Network, FinetuneSettings], bank: Bank, index: Index | None = None) -> None:
        self.tuned, self._network, self._bank = tuned, tuned.network, bank
        self._index = index or Index(tuned.network)
        self._labels = tuned.rows("labels", first=1)
        self._strings: dict[str, Representation] = {}
        self._vectors: Tensor | None = None

    @property
    def bank(self) -> Bank:
        return self._bank

    def with_bank(self, bank: Bank) -> FinetuneEngine:
        return FinetuneEngine(self.tuned, bank, self._index)

    def scenario_vectors(self) -> np.ndarray:
        return self.bank_vectors().cpu().numpy()

    @torch.no_grad()
    def bank_vectors(self, on_progress: OnProgress = ignore_progress) -> Tensor:
        """``[scenarios, width]``. Classify-and-fill has zeros for a scenario that it was not trained with."""
        if self._vectors is None:
            network, scenarios = self._network, self._bank.scenarios
            vectors = torch.zeros(len(scenarios), network.reader.width, device=network.nothing.device)
            if network.classes is not None:
                rows = self.tuned.rows("scenarios")
                known = [place for place, scenario in enumerate(scenarios) if scenario in rows]
                vectors[known] = network.classes.weight[[rows[scenarios[place]] for place in known]]
            elif scenarios:
                vectors[:] = torch.stack([entry[0] for entry in self._entries(scenarios, on_progress)])
            self._vectors = vectors
        return self._vectors

    def write(self, folder: Path, on_progress: OnProgress) -> None:
        self.bank_vectors(on_progress)
        self.tuned.write(folder, self._bank)
        self._index.save(folder / _INDEX)

    def predict(
        self, texts: Sequence[str], gold: Sequence[Frame] | None = None, *, strict: bool = False, evidence: bool = False
    ) -> list[Prediction]:
        return [prediction for prediction, _ in self.predict_with_signals(texts, gold)]

    @torch.no_grad()
    def predict_with_signals(
        self, texts: Sequence[str], gold: Sequence[Frame] | None = None, *, strict: bool = False
    ) -> list[tuple[Prediction, np.ndarray]]:
        tuned, predicted = self.tuned, []
        decoder = Decoder(self._bank, self.scenario_vectors(), tuned.names, tuned.familiarity, tuned.calibration)
        for part, utterances, encoded in tuned.read(texts):
            predicted += decoder.decode(
                self._outputs(utterances, encoded), [f.scenario for f in gold[part]] if gold else ()
            )
        return predicted

    @torch.no_grad()
    def node_states(self, scenarios: Sequence[str]) -> list[Tensor]:
        """What the filler reads of each scenario: ``[nodes, width]``."""
        if self._network.fuses:
            return [entry[1:] for entry in self._entries(scenarios)]
        states, counts = label_states(self._network, scenarios, self._labels), tree_arrays(scenarios)[1].sum(1)
        return [row[:count] for row, count in zip(states, counts.tolist(), strict=True)]

    def _outputs(self, utterances: list[Utterance], encoded: Encoded) -> Outputs:
        network, device = self._network, encoded.mask.device
        weights, ranks, mask = word_inputs(utterances, device)
        vectors, words = network.utterances(encoded.states, encoded.mask, weights, ranks)

        def point(scenarios: Sequence[str]) -> np.ndarray:
            nodes = pad_sequence(self.node_states(scenarios), batch_first=True).to(device)
            return network.fill(nodes, *tree_inputs(scenarios, device), words, mask).cpu().numpy()

        tags = network.tagger(words).float().cpu().numpy() if network.tagger else None
        return Outputs(utterances, vectors.cpu().numpy(), self.tuned.sentences(utterances, encoded), tags, point)

    def _entries(self, scenarios: Sequence[str], on_progress: OnProgress = ignore_progress) -> list[Tensor]:
        for scenario in scenarios:
            if scenario not in self._strings:
                self._strings[scenario] = represent(scenario, self._bank, self.tuned.settings.fixed_representation)
        return self._index.entries([self._strings[scenario] for scenario in scenarios], on_progress)


def load(folder: Path, manifest: Manifest, bank: Bank, cache: Path | None) -> FinetuneEngine:
    tuned = read_tuned(FINETUNE, folder, manifest, Network)
    index = Index(tuned.network)
    try:
        index.load(folder / _INDEX)
    except (OSError, SafetensorError) as error:
        raise damaged(folder, error) from error
    return FinetuneEngine(tuned, bank, index)
