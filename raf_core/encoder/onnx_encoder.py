"""A frozen encoder on ONNX Runtime."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from raf_core.encoder.cache import FeatureCache
from raf_core.encoder.features import Encoder
from raf_core.encoder.runtime import ENCODER, Graph, open_tokenizer
from raf_core.encoder.spec import EncoderSpec


class OnnxEncoder(Encoder):
    """``folder`` holds the graph and the tokenizer."""

    def __init__(
        self, spec: EncoderSpec, folder: Path, *, int8: bool = False, cache: FeatureCache | None = None
    ) -> None:
        # int8 scales a whole batch at once, so a text's features would depend on the texts beside it.
        super().__init__(spec, open_tokenizer(folder), 0 if int8 else 512, cache)
        self._graph = Graph(folder, ENCODER)

    def run(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # A graph that torch exported also takes a mask.
        tokens, sentences = self._graph(*(ids, np.ones_like(ids))[: len(self._graph.inputs)])
        return tokens, sentences
