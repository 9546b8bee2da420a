"""Which runtime encodes the rows of a run."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from raf_core.encoder.features import Encoder
from raf_core.encoder.graphs import open_encoder
from raf_core.encoder.spec import EncoderSpec
from raf_core.progress import OnProgress


def training_encoder(spec: EncoderSpec, cache: Path | None, on_progress: OnProgress, *, gpu: bool = False) -> Encoder:
    """The one that parses, with its cache. Torch stands in on a GPU, and on a machine that is set up only to train."""
    if not gpu and all(map(find_spec, ("onnxruntime", "onnx", "platformdirs"))):
        return open_encoder(spec, cache, on_progress)
    from raf_core.training.torch_encoder import TorchEncoder

    return TorchEncoder(spec)
