"""The files of a packaged model: ONNX graphs and a tokenizer."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from raf_core.pipeline.model_folder import damaged

TOKENIZER, ENCODER, ARRAYS = "tokenizer.json", "encoder.onnx", "arrays.safetensors"


class Graph:
    """An ONNX graph on the CPU. Call it with its inputs in order. Several threads may call it at once."""

    def __init__(self, folder: Path, name: str) -> None:
        import onnxruntime  # A machine that only trains does without it.

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Spinning threads would take the cores from numpy, which runs between the graphs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        threads = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
        try:
            self._session = onnxruntime.InferenceSession(folder / name, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no narrower root.
            raise damaged(folder, error) from error
        self._inputs = [given.name for given in self._session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> Sequence[np.ndarray]:
        outputs: Sequence[np.ndarray] = self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))
        return outputs


def open_tokenizer(folder: Path) -> Tokenizer:
    try:
        return Tokenizer.from_file(str(folder / TOKENIZER))
    except Exception as error:  # The tokenizers library raises plain exceptions.
        raise damaged(folder, error) from error


@contextmanager
def open_arrays(folder: Path, name: str = ARRAYS) -> Iterator[dict[str, np.ndarray]]:
    """The folder's arrays. Within the block, anything missing or misshapen is reported as damage."""
    try:
        yield load_file(folder / name)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged(folder, error) from error


def batch_tokens(int8: bool) -> int:
    """How many tokens to encode at once. int8 scales a whole batch, so a parse would depend on the texts beside it."""
    return 0 if int8 else 512
