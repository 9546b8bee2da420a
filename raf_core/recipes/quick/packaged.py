"""A packaged ``quick`` model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from raf_core.data.bank import Bank
from raf_core.inference.features import Features, split_features, token_inputs
from raf_core.inference.model_folder import Manifest
from raf_core.inference.runtime import ENCODER, Graph, batch_tokens, open_arrays, open_tokenizer
from raf_core.recipes.quick.engine import Learned, QuickEngine
from raf_core.recipes.quick.network import Inputs, Tables, description_texts

READER, TABLES = "reader.onnx", "tables.onnx"


class OnnxNetwork:
    """``descriptions`` has a row for each text of ``described_as``, so that only a reworded one needs encoding."""

    def __init__(self, folder: Path, described_as: Mapping[str, str], descriptions: np.ndarray, int8: bool) -> None:
        self._encoder, self._reader, self._tables = (Graph(folder, name) for name in (ENCODER, READER, TABLES))
        self._tokenizer, self._described_as, self._descriptions = open_tokenizer(folder), described_as, descriptions
        self._batch_tokens = batch_tokens(int8)

    def encode(self, texts: Sequence[str]) -> list[Features]:
        encodings = [self._tokenizer.encode(text) for text in texts]
        waiting = sorted(range(len(texts)), key=lambda row: -len(encodings[row]))
        features: dict[int, Features] = {}
        while waiting:
            length = max(len(encodings[waiting[0]]), 1)
            size = max(self._batch_tokens // length, 1)
            rows, waiting = waiting[:size], waiting[size:]
            batch = [encodings[row] for row in rows]
            tokens, sentences = self._encoder(*token_inputs(batch, (len(rows), length)))
            features.update(zip(rows, split_features(batch, tokens, sentences), strict=True))
        return [features[row] for row in range(len(texts))]

    def read(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        states, changes, vectors = self._reader(inputs.words, inputs.shapes, inputs.lengths, inputs.sentences)
        return states, changes, vectors

    def tables(self, bank: Bank) -> Tables:
        texts, vectors = description_texts(self._described_as, bank), self._descriptions.copy()
        reworded = [row for row, old in enumerate(self._described_as.values()) if texts[row] != old]
        for row, features in zip(reworded, self.encode([texts[row] for row in reworded]), strict=True):
            vectors[row] = features.sentence
        return Tables(*self._tables(vectors))


def load(folder: Path, manifest: Manifest, bank: Bank, cache: Path | None) -> QuickEngine:
    config = manifest.config
    with open_arrays(folder) as arrays:
        learned = Learned.from_stored(config, arrays)
        network = OnnxNetwork(folder, config["described_as"], arrays["descriptions"], config["int8"])
    return QuickEngine(network, learned, bank)
