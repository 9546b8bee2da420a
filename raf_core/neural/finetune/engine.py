"""Parsing with a ``finetune`` model: rank the bank, verify the best scenarios if asked, and point at spans."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from raf_core.bank import Bank
from raf_core.frames import Frame
from raf_core.model_folder import Manifest, damaged
from raf_core.neural.batching import Utterance, word_inputs
from raf_core.neural.finetune.network import Network
from raf_core.neural.finetune.scenarios import Index, label_states, leaf_nodes, tree_inputs
from raf_core.neural.layers import IMPOSSIBLE, dot
from raf_core.neural.reader import Encoded
from raf_core.neural.tuned import Tuned, confidence_signals, read_tuned, shares
from raf_core.notation import read_scenario
from raf_core.pointing import Filler, Reading
from raf_core.predictions import RANKING_DEPTH, Candidate, Prediction
from raf_core.presets import FinetuneSettings
from raf_core.progress import OnProgress, ignore_progress
from raf_core.representations import Representation, represent

_INDEX = "index.safetensors"
_READINGS = 5


class FinetuneEngine:
    def __init__(self, tuned: Tuned[Network, FinetuneSettings], bank: Bank, index: Index | None = None) -> None:
        self._tuned, self._network, self._bank = tuned, tuned.network, bank
        self._index = index or Index(tuned.network)
        self._slots, self._labels = tuned.rows("slots"), tuned.rows("labels", first=1)
        self._strings: dict[str, Representation] = {}
        self._vectors: Tensor | None = None

    @property
    def bank(self) -> Bank:
        return self._bank

    def with_bank(self, bank: Bank) -> FinetuneEngine:
        return FinetuneEngine(self._tuned, bank, self._index)

    def scenario_vectors(self) -> np.ndarray:
        return self.bank_vectors().cpu().numpy()

    @torch.no_grad()
    def bank_vectors(self, on_progress: OnProgress = ignore_progress) -> Tensor:
        """``[scenarios, width]``. Classify-and-fill has zeros for a scenario that it was not trained with."""
        if self._vectors is None:
            network, scenarios = self._network, self._bank.scenarios
            vectors = torch.zeros(len(scenarios), network.reader.width, device=network.nothing.device)
            if network.classes is not None:
                rows = self._tuned.rows("scenarios")
                known = [place for place, scenario in enumerate(scenarios) if scenario in rows]
                vectors[known] = network.classes.weight[[rows[scenarios[place]] for place in known]]
            elif scenarios:
                vectors[:] = torch.stack([entry[0] for entry in self._entries(scenarios, on_progress)])
            self._vectors = vectors
        return self._vectors

    def write(self, folder: Path, on_progress: OnProgress) -> None:
        self.bank_vectors(on_progress)
        self._tuned.write(folder, self._bank)
        self._index.save(folder / _INDEX)

    def predict(
        self, texts: Sequence[str], gold: Sequence[Frame] | None = None, *, strict: bool = False, evidence: bool = False
    ) -> list[Prediction]:
        return [prediction for prediction, _ in self.predict_with_signals(texts, gold)]

    @torch.no_grad()
    def predict_with_signals(
        self, texts: Sequence[str], gold: Sequence[Frame] | None = None, *, strict: bool = False
    ) -> list[tuple[Prediction, np.ndarray]]:
        found = []
        for part, utterances, encoded in self._tuned.read(texts):
            found += self._parse(utterances, encoded, [frame.scenario for frame in gold[part]] if gold else [])
        return found

    def _parse(
        self, utterances: list[Utterance], encoded: Encoded, given: list[str]
    ) -> list[tuple[Prediction, np.ndarray]]:
        network, bank = self._network, self.bank_vectors()
        weights, ranks, mask = word_inputs(utterances, bank.device)
        vectors, words = network.utterances(encoded.states, encoded.mask, weights, ranks)
        scores = dot(vectors, bank).masked_fill(~bank.any(1), IMPOSSIBLE)
        top = scores.log_softmax(1).topk(min(RANKING_DEPTH, len(bank)))
        rankings = [
            {self._bank.scenarios[place]: score for place, score in zip(places, row, strict=True)}
            for places, row in zip(top.indices.tolist(), top.values.tolist(), strict=True)
        ]
        tags = network.tagger(words).float().log_softmax(2).cpu().numpy() if network.tagger else [None] * len(words)
        fillers = [
            Filler(utterance.words, row, self._slots, self._tuned.names["empty_slots"])
            for utterance, row in zip(utterances, tags, strict=True)
        ]
        shortlists = [filler.shortlist(ranking, _READINGS) for filler, ranking in zip(fillers, rankings, strict=True)]
        # Each pass fills one scenario of every utterance, which keeps memory to the size of the batch.
        readings: list[list[Reading]] = [
            self._fill([list(shortlist)[place] for shortlist in shortlists], fillers, words, mask)
            for place in range(len(shortlists[0]))
        ]
        oracles = [reading.frame for reading in self._fill(given, fillers, words, mask)] if given else None
        familiarities, points = self._tuned.familiarities(utterances, encoded), vectors.cpu().numpy()
        found = []
        for row, (utterance, shortlist) in enumerate(zip(utterances, shortlists, strict=True)):
            filled = [passed[row] for passed in readings]
            scored = list(shortlist.values())
            candidates = tuple(map(Candidate, (reading.frame for reading in filled), scored, shares(scored)))
            signals = confidence_signals(
                *((candidates[0].probability, filled[0].log_probability) if filled else (0, 0))
            )
            prediction = Prediction(
                utterance.text,
                candidates,
                self._tuned.confidence(signals) if filled else 0.0,
                points[row],
                tuple(rankings[row]),
                oracles[row] if oracles else None,
                familiarities[row],
            )
            found.append((prediction, signals))
        return found

    def _fill(self, scenarios: Sequence[str], fillers: Sequence[Filler], words: Tensor, mask: Tensor) -> list[Reading]:
        network = self._network
        if network.fuses:
            nodes = pad_sequence([entry[1:] for entry in self._entries(scenarios)], batch_first=True).to(words.device)
        else:
            nodes = label_states(network, scenarios, self._labels)
        pointers = network.fill(nodes, *tree_inputs(scenarios, words.device), words, mask).log_softmax(3).cpu().numpy()
        return [
            filler.fill(read_scenario(scenario), row[leaf_nodes(scenario)])
            for scenario, filler, row in zip(scenarios, fillers, pointers, strict=True)
        ]

    def _entries(self, scenarios: Sequence[str], on_progress: OnProgress = ignore_progress) -> list[Tensor]:
        for scenario in scenarios:
            if scenario not in self._strings:
                self._strings[scenario] = represent(scenario, self._bank, self._tuned.settings.fixed_representation)
        return self._index.entries([self._strings[scenario] for scenario in scenarios], on_progress)


def load(folder: Path, manifest: Manifest, bank: Bank, cache: Path | None) -> FinetuneEngine:
    tuned = read_tuned(folder, manifest, Network)
    index = Index(tuned.network)
    try:
        index.load(folder / _INDEX)
    except (OSError, SafetensorError) as error:
        raise damaged(folder, error) from error
    return FinetuneEngine(tuned, bank, index)
