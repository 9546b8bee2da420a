"""A packaged ``live`` model."""

from pathlib import Path

from raf_core.data.bank import Bank
from raf_core.inference.model_folder import Manifest
from raf_core.inference.onnx_encoder import OnnxEncoder
from raf_core.recipes.live.engine import SavedEngine
from raf_core.recipes.live.files import read_live


def load(folder: Path, manifest: Manifest, bank: Bank, cache: Path | None) -> SavedEngine:
    return read_live(folder, bank, OnnxEncoder(folder, int8=manifest.config["int8"]))
