"""Packaging a ``quick`` run for ONNX Runtime."""

from __future__ import annotations

import copy
from pathlib import Path

import torch
from safetensors.numpy import save

from raf_core.model_folder import Manifest
from raf_core.neural.export import export_graph
from raf_core.neural.features import open_featuriser
from raf_core.neural.quick.engine import TorchNetwork
from raf_core.packaged.quick import ARRAYS, ENCODER, READER
from raf_core.packaged.runtime import TOKENIZER
from raf_core.quick.engine import QuickEngine
from raf_core.quick.features import LAYERS


def export(engine: QuickEngine, folder: Path, int8: bool) -> Manifest:
    network = engine.network
    assert isinstance(network, TorchNetwork)
    featuriser, tokenizer = open_featuriser(network.encoder.name, torch.float32)
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
    # The samples have padding, so that tracing does not take the mask for one that never hides anything.
    mask, tokens = torch.tensor([[1, 1, 1, 1], [1, 1, 1, 0]]), ("batch", "tokens")
    inputs = {"ids": (torch.full_like(mask, 5), tokens), "mask": (mask, tokens)}
    export_graph(featuriser, inputs, {"features": tokens, "sentences": ["batch"]}, folder / ENCODER, int8=int8)

    width, words = engine.learned.familiarity.references.shape[1], ("batch", "words")
    samples = {
        "words": (torch.zeros(2, 4, LAYERS * width), words),
        "shapes": (mask, words),
        "lengths": (mask.sum(1), ["batch"]),
        "sentences": (torch.zeros(2, width), ["batch"]),
    }
    outputs = {"states": words, "changes": words, "vectors": ["batch"]}
    export_graph(copy.deepcopy(network.head.reader).cpu(), samples, outputs, folder / READER)

    config, arrays = engine.learned.to_stored()
    arrays |= {f"tables.{name}": table for name, table in vars(engine.tables).items()}
    (folder / ARRAYS).write_bytes(save(arrays))
    return Manifest("quick-onnx", "quick", network.encoder.name, config | {"int8": int8})
