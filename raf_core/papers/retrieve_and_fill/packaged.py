"""A packaged ``finetune`` model. Its bank was encoded when it was packaged."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.data.words import WordCutter
from raf_core.encoder.runtime import ARRAYS, ENCODER, Graph, open_tokenizer
from raf_core.encoder.tokens import Tokens, Utterance, stacked, within, word_arrays
from raf_core.errors import ModelError, reading_model
from raf_core.papers.calibration import Calibration
from raf_core.papers.retrieve_and_fill.decoding import BankSearch, NetworkOutputs, tree_arrays
from raf_core.pipeline.model_folder import Manifest
from raf_core.pipeline.predictions import Prediction

FILLER = "filler.onnx"


class PackagedRetrieveAndFill:
    """A ``Scorer`` on ONNX Runtime, which needs no torch."""

    def __init__(self, folder: Path, manifest: Manifest, bank: Bank, config: Config, cache: Path | None) -> None:
        self.bank, details = bank, manifest.details
        with reading_model(folder):
            arrays = load_file(folder / ARRAYS)
            nodes = np.split(arrays["nodes"], arrays["node_counts"].cumsum()[:-1])
            self._nodes, self._vectors = dict(zip(bank.scenarios, nodes, strict=True)), arrays["vectors"]
            calibration = Calibration.from_arrays(arrays, config)
            self._search = BankSearch(bank, self._vectors, details["names"], calibration, config)
            self._cutter, self._verifies = WordCutter(details["cuts"]), details["verify"]
            self._hidden_id, self.record = details["hidden_id"], calibration.record
        self._encoder, self._filler = Graph(folder, ENCODER), Graph(folder, FILLER)
        self._tokenizer = open_tokenizer(folder)
        self._tokenizer.encode_special_tokens = True

    def predict(
        self, texts: Sequence[str], gold: Sequence[Frame | None] = (), *, strict: bool = False
    ) -> list[Prediction]:
        """A package cannot encode a scenario, so there is an ``oracle`` only for one that is in its bank."""
        known = [frame if frame and frame.scenario in self._nodes else None for frame in gold]
        return [self._search.predict(self._outputs(text), frame)[0] for text, frame in zip_longest(texts, known)]

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        vectors = [self._outputs(text).vector for text in texts]
        return np.array(vectors, np.float32).reshape(-1, self._vectors.shape[1])

    def scenario_vectors(self) -> np.ndarray:
        return self._vectors

    def export(self, folder: Path, int8: bool) -> Manifest:
        raise ModelError("This finetune model is already a package. Copy its folder, or package its run again.")

    def _outputs(self, text: str) -> NetworkOutputs:
        utterance = Utterance.cut(text, Tokens.cut(text, self._tokenizer, self._hidden_id), self._cutter)
        ids, (weights, ranks, mask) = utterance.tokens.ids, word_arrays([utterance])
        vectors, sentences, words, tags = self._encoder(ids[None], within([len(ids)]), weights, ranks)

        def point(scenarios: Sequence[str]) -> np.ndarray:
            nodes, count = stacked([self._nodes[scenario] for scenario in scenarios]), len(scenarios)
            return self._filler(nodes, *tree_arrays(scenarios), words.repeat(count, 0), mask.repeat(count, 0))[0]

        return NetworkOutputs(utterance, vectors[0], sentences[0], tags[0] if self._verifies else None, point)
