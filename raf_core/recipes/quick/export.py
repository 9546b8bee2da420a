"""Packaging a ``quick`` run for ONNX Runtime."""

from __future__ import annotations

import copy
from pathlib import Path

import torch
from safetensors.numpy import save

from raf_core.encoder.features import LAYERS
from raf_core.pipeline.model_folder import Manifest
from raf_core.encoder.runtime import ARRAYS
from raf_core.training.export import PADDED_MASK, export_graph
from raf_core.model.files import write_live
from raf_core.recipes.quick.engine import QuickEngine
from raf_core.recipes.quick.network import description_texts
from raf_core.recipes.quick.packaged import READER, TABLES
from raf_core.recipes.quick.torch_network import TorchNetwork


def export(engine: QuickEngine, folder: Path, int8: bool) -> Manifest:
    network = engine.network
    assert isinstance(network, TorchNetwork)
    network.encoder.export(folder, int8)
    if engine.live:
        write_live(folder, engine.live)

    head = copy.deepcopy(network.head).cpu()
    width, words = engine.learned.familiarity.references.shape[1], ("batch", "words")
    samples = {
        "words": (torch.zeros(2, 4, LAYERS * width), words),
        "shapes": (PADDED_MASK, words),
        "lengths": (PADDED_MASK.sum(1), ["batch"]),
        "sentences": (torch.zeros(2, width), ["batch"]),
    }
    outputs = {"states": words, "changes": words, "vectors": ["batch"]}
    export_graph(head.reader, samples, outputs, folder / READER)
    descriptions = network.descriptions(engine.bank).cpu()
    export_graph(head, {"descriptions": (descriptions, ())}, {"tags": (), "contexts": (), "parts": ()}, folder / TABLES)

    config, arrays = engine.learned.to_stored()
    described_as = dict(zip(network.trained_as, description_texts(network.trained_as, engine.bank), strict=True))
    (folder / ARRAYS).write_bytes(save(arrays | {"descriptions": descriptions.numpy()}))
    return Manifest(
        "quick-onnx", engine.learned.recipe, network.encoder.name, config | {"described_as": described_as, "int8": int8}
    )
