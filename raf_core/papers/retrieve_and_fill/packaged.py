"""A packaged ``finetune`` model. Its bank was encoded when it was packaged."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.data.words import WordCutter
from raf_core.errors import ModelError
from raf_core.pipeline.familiarity import Familiarity
from raf_core.pipeline.model_folder import Manifest
from raf_core.pipeline.predictions import Prediction
from raf_core.encoder.runtime import ENCODER, Graph, batch_tokens, open_arrays, open_tokenizer
from raf_core.encoder.tokens import Tokens, Utterance, portions, stacked, within, word_arrays
from raf_core.papers.retrieve_and_fill.decoding import Decoder, Outputs, tree_arrays

FILLER = "filler.onnx"


class PackagedEngine:
    def __init__(self, folder: Path, manifest: Manifest, bank: Bank) -> None:
        self.bank, config = bank, manifest.details
        with open_arrays(folder) as arrays:
            nodes = np.split(arrays["nodes"], arrays["node_counts"].cumsum()[:-1])
            self._nodes = dict(zip(bank.scenarios, nodes, strict=True))
            familiarity = Familiarity.from_arrays(arrays)
            self._decoder = Decoder(bank, arrays["vectors"], config["names"], familiarity, arrays["calibration"])
            self._cutter, self._budget = WordCutter(config["cuts"]), batch_tokens(config["int8"])
            self._verifies, self._hidden_id = config["verify"], config["hidden_id"]
        self._encoder, self._filler = Graph(folder, ENCODER), Graph(folder, FILLER)
        self._tokenizer = open_tokenizer(folder)
        self._tokenizer.encode_special_tokens = True

    def with_bank(self, bank: Bank) -> PackagedEngine:
        if bank != self.bank:
            raise ModelError("A packaged finetune model keeps the bank that it was packaged with. Package it again.")
        return self

    def scenario_vectors(self) -> np.ndarray:
        return self._decoder.vectors

    def predict(
        self, texts: Sequence[str], gold: Sequence[Frame] | None = None, *, strict: bool = False, evidence: bool = False
    ) -> list[Prediction]:
        utterances = [Utterance.cut(t, Tokens.cut(t, self._tokenizer, self._hidden_id), self._cutter) for t in texts]
        parts = portions(list(map(len, utterances)), self._budget)
        return [prediction for part in parts for prediction, _ in self._decoder.decode(self._read(utterances[part]))]

    def _read(self, utterances: Sequence[Utterance]) -> Outputs:
        ids = [utterance.tokens.ids for utterance in utterances]
        weights, ranks, mask = word_arrays(utterances)
        vectors, sentences, words, tags = self._encoder(stacked(ids), within(list(map(len, ids))), weights, ranks)
        return Outputs(
            utterances, vectors, sentences, tags if self._verifies else None, partial(self._point, words, mask)
        )

    def _point(self, words: np.ndarray, mask: np.ndarray, scenarios: Sequence[str]) -> np.ndarray:
        nodes = stacked([self._nodes[scenario] for scenario in scenarios])
        return self._filler(nodes, *tree_arrays(scenarios), words, mask)[0]


def load(folder: Path, manifest: Manifest, bank: Bank, cache: Path | None) -> PackagedEngine:
    return PackagedEngine(folder, manifest, bank)
