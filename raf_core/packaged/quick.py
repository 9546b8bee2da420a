"""A packaged ``quick`` model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from raf_core.bank import Bank
from raf_core.errors import ModelError
from raf_core.model_folder import Manifest, damaged
from raf_core.packaged.runtime import Graph, open_tokenizer
from raf_core.quick.engine import Learned, QuickEngine
from raf_core.quick.features import Features, split_features, token_inputs
from raf_core.quick.network import Inputs, Tables

ENCODER, READER, ARRAYS = "encoder.onnx", "reader.onnx", "arrays.safetensors"
_BATCH_TOKENS = 512


class OnnxNetwork:
    def __init__(self, folder: Path, bank: Bank, tables: Tables, int8: bool) -> None:
        self._encoder, self._reader = Graph(folder, ENCODER), Graph(folder, READER)
        self._tokenizer, self._bank, self._tables = open_tokenizer(folder), bank, tables
        # int8 scales a whole batch at once, so a text's parse would depend on the texts beside it.
        self._batch_tokens = 0 if int8 else _BATCH_TOKENS

    def encode(self, texts: Sequence[str]) -> list[Features]:
        encodings = [self._tokenizer.encode(text) for text in texts]
        waiting = sorted(range(len(texts)), key=lambda row: -len(encodings[row]))
        found: dict[int, Features] = {}
        while waiting:
            length = max(len(encodings[waiting[0]]), 1)
            size = max(self._batch_tokens // length, 1)
            rows, waiting = waiting[:size], waiting[size:]
            batch = [encodings[row] for row in rows]
            tokens, sentences = self._encoder(*token_inputs(batch, (len(rows), length)))
            found.update(zip(rows, split_features(batch, tokens, sentences), strict=True))
        return [found[row] for row in range(len(texts))]

    def read(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        states, changes, vectors = self._reader(inputs.words, inputs.shapes, inputs.lengths, inputs.sentences)
        return states, changes, vectors

    def tables(self, bank: Bank) -> Tables:
        if bank.descriptions != self._bank.descriptions:
            raise ModelError("A packaged model keeps the descriptions it was packaged with. Package the run again.")
        return self._tables


def load(folder: Path, manifest: Manifest, bank: Bank, cache: Path | None) -> QuickEngine:
    try:
        arrays = load_file(folder / ARRAYS)
        learned, int8 = Learned.from_stored(manifest.config, arrays), manifest.config["int8"]
        tables = Tables(*(arrays[f"tables.{field.name}"] for field in fields(Tables)))
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged(folder, error) from error
    return QuickEngine(OnnxNetwork(folder, bank, tables, int8), learned, bank)
