"""A packaged ``live`` model."""

from pathlib import Path

from raf_core.data.bank import Bank
from raf_core.pipeline.model_folder import Manifest
from raf_core.encoder.onnx_encoder import OnnxEncoder
from raf_core.model.scorer import SavedEngine
from raf_core.model.files import read_live


def load(folder: Path, manifest: Manifest, bank: Bank, cache: Path | None) -> SavedEngine:
    return read_live(folder, bank, OnnxEncoder(folder, int8=manifest.details["int8"]))
