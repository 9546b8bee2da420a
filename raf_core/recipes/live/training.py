"""Saving the live model as a run, opening such a run, and packaging it."""

from __future__ import annotations

from pathlib import Path

from raf_core.data.bank import Bank
from raf_core.errors import ModelError
from raf_core.pipeline.model_folder import Manifest, write_model_folder
from raf_core.encoder.hub import encoder_name
from raf_core.encoder.graphs import check_fingerprint, copy_encoder, fingerprint, onnx_encoder
from raf_core.progress import OnProgress
from raf_core.model.scorer import SavedEngine, learn
from raf_core.model.files import read_live, write_live, write_rows
from raf_core.model.presets import LIVE
from raf_core.training.request import Trained, TrainingRequest


def train(request: TrainingRequest, folder: Path, on_progress: OnProgress) -> Trained:
    LIVE.settings(request.preset, request.settings)
    if request.parent:
        raise ModelError("A live run is always fitted afresh, in seconds. Leave out the run to start from.")
    name = encoder_name(request.encoder or LIVE.preset().encoder)
    encoder = onnx_encoder(name, request.cache, on_progress=on_progress)
    engine = learn(request.train, request.bank, encoder, on_progress=on_progress)
    write_model_folder(folder, Manifest("live", "live", name, {"encoder_fingerprint": fingerprint(name)}), engine.bank)
    write_live(folder, engine)
    write_rows(folder, engine.fit.rows)
    return Trained(engine, name, "CPU", {})


def load(folder: Path, manifest: Manifest, bank: Bank, cache: Path | None) -> SavedEngine:
    check_fingerprint(manifest.encoder, manifest.details.get("encoder_fingerprint", ""), folder)
    return read_live(folder, bank, onnx_encoder(manifest.encoder, cache))


def export(engine: SavedEngine, folder: Path, int8: bool) -> Manifest:
    copy_encoder(engine.model.encoder.name, folder, int8)
    write_live(folder, engine)
    return Manifest("live-onnx", "live", engine.model.encoder.name, {"int8": int8})
