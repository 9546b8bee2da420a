"""A ``tuned`` model folder: that of ``quick``, with the encoder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors.torch import load_model, save_model

from raf_core.data.bank import Bank
from raf_core.pipeline.model_folder import Manifest, damaged
from raf_core.recipes.quick import torch_network
from raf_core.recipes.quick.engine import QuickEngine
from raf_core.recipes.quick.torch_network import Stored, open_engine, read_head
from raf_core.recipes.tuned.encoder import FeatureReader, TunedEncoder

_ENCODER = "encoder.safetensors"


def write(folder: Path, stored: Stored, engine: QuickEngine, settings: Mapping[str, Any]) -> None:
    encoder = stored.network.encoder
    assert isinstance(encoder, TunedEncoder)
    torch_network.write(folder, stored, engine, "tuned", settings=settings)
    encoder.reader.save(folder)
    save_model(encoder.reader, str(folder / _ENCODER))


def read(folder: Path, manifest: Manifest, cache: Path | None) -> Stored:
    try:
        reader = FeatureReader.blank(folder)
        load_model(reader, folder / _ENCODER)
    except Exception as error:  # The tokenizers library raises plain exceptions.
        raise damaged(folder, error) from error
    return read_head(folder, manifest, TunedEncoder(manifest.encoder, reader))


def load(folder: Path, manifest: Manifest, bank: Bank, cache: Path | None) -> QuickEngine:
    return open_engine(folder, read(folder, manifest, cache), bank)
