"""Frozen encoders on ONNX Runtime. Each is exported once for a user, and only that imports torch."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from functools import lru_cache
from pathlib import Path

from raf_core.errors import ModelError
from raf_core.encoder.features import FeatureCache
from raf_core.encoder.onnx_encoder import OnnxEncoder
from raf_core.encoder.hub import encoder_folder
from raf_core.progress import OnProgress, Progress, ignore_progress


def fingerprint(name: str) -> str:
    """Identifies the encoder by its files' contents, wherever they lie, reading a sample of the large ones."""
    digest = hashlib.blake2b(b"features 1", digest_size=10)
    folder = encoder_folder(name)
    weights = sorted(folder.glob("model*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))
    for path in [folder / "config.json", *folder.glob("tokenizer.json"), *weights]:
        size = path.stat().st_size
        with path.open("rb") as file:
            for start in range(0, size, max(size // 64, 16_384)):
                file.seek(start)
                digest.update(file.read(16_384))
    return digest.hexdigest()


def check_fingerprint(name: str, expected: str, folder: Path) -> None:
    if fingerprint(name) != expected:
        raise ModelError(
            f"The encoder {name!r} has changed since the model in {folder} was trained. "
            "Put the old one back, or train again from the start."
        )


def onnx_encoder(
    name: str, cache: Path | None = None, *, int8: bool = False, on_progress: OnProgress = ignore_progress
) -> OnnxEncoder:
    """The encoder with this hub name or folder, which keeps its features in the folder ``cache``."""
    from filelock import FileLock
    from platformdirs import user_cache_path

    home = Path(os.environ.get("RAF_ENCODERS") or user_cache_path("raf-workbench", appauthor=False) / "encoders")
    folder = home / f"{fingerprint(name)}{'-int8' * int8}"
    try:
        return _open(name, folder, int8, cache)
    except ModelError:
        on_progress(Progress("Preparing the encoder"))
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        try:  # Another process may have made it meanwhile.
            return _open(name, folder, int8, cache)
        except ModelError:
            _export(name, folder, int8)
    return _open(name, folder, int8, cache)


@lru_cache(maxsize=3)
def _open(name: str, folder: Path, int8: bool, cache: Path | None) -> OnnxEncoder:
    features = FeatureCache(cache / f"features-onnx-{folder.name}.sqlite") if cache else None
    return OnnxEncoder(folder, int8=int8, cache=features, name=name)


def _export(name: str, folder: Path, int8: bool) -> None:
    draft = folder.with_suffix(".partial")
    for old in (draft, folder):
        shutil.rmtree(old, ignore_errors=True)
    draft.mkdir()
    # In another process, so that a page or a command does not hold torch for the rest of its life.
    command = [sys.executable, "-P", "-m", "raf_core.training.export_encoder", name, str(draft), *["int8"] * int8]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    if ended.returncode:
        shutil.rmtree(draft, ignore_errors=True)
        cause = "".join(ended.stderr.strip().splitlines()[-1:]) or "Its process was stopped. Try again."
        raise ModelError(f"The encoder could not be prepared. {cause}")
    draft.rename(folder)


def copy_encoder(name: str, folder: Path, int8: bool) -> None:
    """Put the encoder's graph and tokenizer in a package's folder."""
    if not (source := onnx_encoder(name, int8=int8).folder).is_dir():  # It was deleted while this process had it open.
        _open.cache_clear()
        source = onnx_encoder(name, int8=int8).folder
    shutil.copytree(source, folder, dirs_exist_ok=True)
