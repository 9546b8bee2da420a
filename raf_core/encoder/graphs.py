"""Opening a frozen encoder on ONNX Runtime. Its graph is prepared once, and then kept."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from dataclasses import astuple
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from weakref import WeakValueDictionary

from raf_core.encoder.cache import FeatureCache
from raf_core.encoder.onnx_encoder import OnnxEncoder
from raf_core.encoder.runtime import ENCODER, TOKENIZER
from raf_core.encoder.spec import EncoderSpec
from raf_core.errors import ModelError
from raf_core.progress import OnProgress, Progress, ignore_progress

_IN_USE: WeakValueDictionary[tuple[EncoderSpec, Path, Path | None], OnnxEncoder] = WeakValueDictionary()


def open_encoder(
    spec: EncoderSpec, cache: Path | None = None, on_progress: OnProgress = ignore_progress
) -> OnnxEncoder:
    """The encoder, which keeps its features in the folder ``cache``. Parsers that are open together share it."""
    folder = _graph_folder(spec, cache, int8=False)
    if (encoder := _IN_USE.get((spec, folder, cache))) is None:
        features = FeatureCache(cache / f"features-{folder.name}.sqlite") if cache else None
        _prepare(spec, folder, False, on_progress)
        try:
            encoder = OnnxEncoder(spec, folder, cache=features)
        except ModelError:  # The kept graph is damaged.
            shutil.rmtree(folder, ignore_errors=True)
            _prepare(spec, folder, False, on_progress)
            encoder = OnnxEncoder(spec, folder, cache=features)
        _IN_USE[spec, folder, cache] = encoder
    return encoder


def copy_encoder(spec: EncoderSpec, package: Path, int8: bool) -> None:
    """Put the encoder's graph and tokenizer in a package's folder."""
    folder = _graph_folder(spec, None, int8)
    _prepare(spec, folder, int8, ignore_progress)
    shutil.copytree(folder, package, dirs_exist_ok=True)


def _graph_folder(spec: EncoderSpec, cache: Path | None, int8: bool) -> Path:
    """A pretrained encoder's graph is kept for the user. A tuned one has seen a workspace's data, and stays there."""
    from platformdirs import user_cache_path

    if spec.tuned:
        home = cache / "encoders" if cache else Path(_temporary().name)
    else:
        home = Path(os.environ.get("RAF_ENCODERS") or user_cache_path("raf-workbench", appauthor=False) / "encoders")
    return home / f"{spec.fingerprint}-{spec.pooling}{'-int8' * int8}"


@cache
def _temporary() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="raf-encoders-")


def _prepare(spec: EncoderSpec, folder: Path, int8: bool, on_progress: OnProgress) -> None:
    from filelock import FileLock

    def is_ready() -> bool:
        return (folder / ENCODER).is_file() and (folder / TOKENIZER).is_file()

    if is_ready():
        return
    on_progress(Progress("Preparing the encoder"))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if is_ready():  # Another process made it meanwhile.
            return
        draft = folder.with_suffix(".partial")
        for old in (draft, folder):
            shutil.rmtree(old, ignore_errors=True)
        draft.mkdir()
        arguments = [json.dumps(astuple(spec), default=str), str(draft), *["int8"] * int8]
        command = [sys.executable, "-P", "-m", "raf_core.encoder.prepare", *arguments]
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        if ended.returncode:
            shutil.rmtree(draft, ignore_errors=True)
            cause = "".join(ended.stderr.strip().splitlines()[-1:])
            raise ModelError(cause or "The process that prepares the encoder was stopped. Try again.")
        draft.rename(folder)
