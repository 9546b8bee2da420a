"""A packaged ``quick`` model."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from raf_core.data.bank import Bank
from raf_core.pipeline.model_folder import Manifest
from raf_core.encoder.onnx_encoder import OnnxEncoder
from raf_core.encoder.runtime import Graph, open_arrays
from raf_core.model.files import has_live, read_live
from raf_core.recipes.quick.engine import QuickEngine
from raf_core.model.head import Learned
from raf_core.recipes.quick.network import Inputs, Tables, description_texts

READER, TABLES = "reader.onnx", "tables.onnx"


class OnnxNetwork:
    """``descriptions`` has a row for each text of ``described_as``, so that only a reworded one needs encoding."""

    def __init__(self, folder: Path, described_as: Mapping[str, str], descriptions: np.ndarray, int8: bool) -> None:
        self.encoder, self._reader, self._tables = (
            OnnxEncoder(folder, int8=int8),
            Graph(folder, READER),
            Graph(folder, TABLES),
        )
        self._described_as, self._descriptions = described_as, descriptions

    def read(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        states, changes, vectors = self._reader(inputs.words, inputs.shapes, inputs.lengths, inputs.sentences)
        return states, changes, vectors

    def tables(self, bank: Bank) -> Tables:
        texts, vectors = description_texts(self._described_as, bank), self._descriptions.copy()
        reworded = [row for row, old in enumerate(self._described_as.values()) if texts[row] != old]
        for row, features in zip(reworded, self.encoder.encode([texts[row] for row in reworded]), strict=True):
            vectors[row] = features.sentence
        return Tables(*self._tables(vectors))


def load(folder: Path, manifest: Manifest, bank: Bank, cache: Path | None) -> QuickEngine:
    config = manifest.details
    with open_arrays(folder) as arrays:
        learned = Learned.from_stored(config, arrays)
        network = OnnxNetwork(folder, config["described_as"], arrays["descriptions"], config["int8"])
    live = read_live(folder, bank, network.encoder) if has_live(folder) else None
    return QuickEngine(network, learned, bank, live=live)
