"""The files of a packaged model: ONNX graphs and a tokenizer."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from raf_core.errors import reading_model

TOKENIZER, ENCODER, ARRAYS = "tokenizer.json", "encoder.onnx", "arrays.safetensors"


class Graph:
    """An ONNX graph on the CPU. Call it with its inputs in order. Several threads may call it at once."""

    def __init__(self, folder: Path, name: str) -> None:
        import onnxruntime  # A machine that only trains does without it.

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Threads that went on spinning after a run would take the cores from whatever runs next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        threads = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
        with reading_model(folder):
            self._session = onnxruntime.InferenceSession(folder / name, options, providers=["CPUExecutionProvider"])
        self.inputs = [given.name for given in self._session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> Sequence[np.ndarray]:
        outputs: Sequence[np.ndarray] = self._session.run(None, dict(zip(self.inputs, inputs, strict=True)))
        return outputs


def open_tokenizer(folder: Path) -> Tokenizer:
    with reading_model(folder):
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    tokenizer.encode_special_tokens = True  # A typed "[SEP]" is text, as in training. The file does not keep this.
    return tokenizer


def quantise(path: Path) -> None:
    """Store a graph's matrices and embeddings as int8, which makes the file a quarter of the size."""
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic

    operators, options = ["MatMul", "Gather", "Attention"], {"DefaultTensorType": TensorProto.FLOAT}
    logging.disable(logging.WARNING)  # It advises, on the root logger, a step that changes nothing here.
    try:
        # Seven-bit weights cannot overflow on processors without VNNI, so every machine gives the same parses.
        quantize_dynamic(path, path, operators, per_channel=True, reduce_range=True, extra_options=options)
    finally:
        logging.disable(logging.NOTSET)
