"""Packaging a ``quick`` run for ONNX Runtime."""

from __future__ import annotations

import copy
import shutil
from contextlib import suppress
from pathlib import Path

import torch
from safetensors.numpy import save

from raf_core.errors import ModelError
from raf_core.inference.features import LAYERS
from raf_core.inference.model_folder import Manifest
from raf_core.inference.runtime import ARRAYS, ENCODER, TOKENIZER, Graph, open_tokenizer
from raf_core.neural.export import export_graph
from raf_core.neural.frozen import FrozenEncoder, open_featuriser
from raf_core.recipes.quick.engine import QuickEngine
from raf_core.recipes.quick.network import description_texts
from raf_core.recipes.quick.packaged import READER, TABLES
from raf_core.recipes.quick.torch_network import TorchNetwork

# The samples have padding, so that tracing does not take the mask for one that never hides anything.
_MASK = torch.tensor([[1, 1, 1, 1], [1, 1, 1, 0]])


def export(engine: QuickEngine, folder: Path, int8: bool) -> Manifest:
    network = engine.network
    assert isinstance(network, TorchNetwork)
    _copy_encoder(network.encoder, folder, int8)

    head = copy.deepcopy(network.head).cpu()
    width, words = engine.learned.familiarity.references.shape[1], ("batch", "words")
    samples = {
        "words": (torch.zeros(2, 4, LAYERS * width), words),
        "shapes": (_MASK, words),
        "lengths": (_MASK.sum(1), ["batch"]),
        "sentences": (torch.zeros(2, width), ["batch"]),
    }
    outputs = {"states": words, "changes": words, "vectors": ["batch"]}
    export_graph(head.reader, samples, outputs, folder / READER)
    descriptions = network.descriptions(engine.bank).cpu()
    export_graph(head, {"descriptions": (descriptions, ())}, {"tags": (), "contexts": (), "parts": ()}, folder / TABLES)

    config, arrays = engine.learned.to_stored()
    described_as = dict(zip(network.trained_as, description_texts(network.trained_as, engine.bank), strict=True))
    (folder / ARRAYS).write_bytes(save(arrays | {"descriptions": descriptions.numpy()}))
    return Manifest("quick-onnx", "quick", network.encoder.name, config | {"described_as": described_as, "int8": int8})


def _copy_encoder(encoder: FrozenEncoder, folder: Path, int8: bool) -> None:
    """The encoder is the slow part of an export and the same for every run, so its files are kept with its features."""
    kept = encoder.cache and encoder.cache.path.with_name(f"onnx-{encoder.fingerprint}{'-int8' * int8}")
    if kept and kept.is_dir():
        try:
            Graph(kept, ENCODER)
            open_tokenizer(kept)
        except ModelError:
            shutil.rmtree(kept, ignore_errors=True)
        else:
            shutil.copytree(kept, folder, dirs_exist_ok=True)
            return
    featuriser, tokenizer = open_featuriser(encoder.name, torch.float32)
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
    tokens = ("batch", "tokens")
    inputs = {"ids": (torch.full_like(_MASK, 5), tokens), "mask": (_MASK, tokens)}
    export_graph(featuriser, inputs, {"features": tokens, "sentences": ["batch"]}, folder / ENCODER, int8=int8)
    if kept:
        with suppress(OSError):
            shutil.copytree(folder, kept)
