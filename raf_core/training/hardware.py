"""What a training run would use, and how long it would take. Importing this does not import torch."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata

from raf_core.errors import ModelError
from raf_core.progress import OnProgress, ignore_progress
from raf_core.training.request import RECIPES, TrainingRequest
from raf_core.training.settings import PRESETS

_PROBE = """
import json, torch
from raf_core.neural.devices import best_device, device_name
device = best_device()
print(json.dumps([device.type, device_name(device), torch.cuda.device_count() if device.type == "cuda" else 1]))
"""


@dataclass(frozen=True)
class Hardware:
    """``kind`` is ``cpu``, ``cuda`` or ``mps``; ``count`` is the number of such devices."""

    kind: str = "cpu"
    name: str = "CPU"
    count: int = 1

    @property
    def has_gpu(self) -> bool:
        return self.kind != "cpu"


@dataclass(frozen=True)
class Estimate:
    """A run's time, from a few of its own steps."""

    device: str
    seconds: float
    steps: int
    preset: str
    encoder: str


@cache
def find_hardware() -> Hardware:
    """The device that training would choose. Another process asks torch, so that this one stays light."""
    if os.environ.get("RAF_DEVICE") == "cpu" or metadata.version("torch").endswith("+cpu"):
        return Hardware()
    try:
        probe = subprocess.run([sys.executable, "-P", "-c", _PROBE], capture_output=True, timeout=120, check=True)
        return Hardware(*json.loads(probe.stdout.splitlines()[-1]))
    except (OSError, ValueError, IndexError, subprocess.SubprocessError):
        # Training itself will say what is wrong.
        return Hardware()


def estimate_training(request: TrainingRequest, on_progress: OnProgress = ignore_progress) -> Estimate:
    """Time a few steps of the run on its own device. This imports torch and loads the encoder."""
    if request.recipe not in PRESETS:
        raise ModelError(f"There is no estimate for {request.recipe!r}, only for {' and '.join(PRESETS)}.")
    estimate: Estimate = import_module(RECIPES[request.recipe]).estimate(request, on_progress)
    return estimate
