"""The device that training would use. Importing this does not import torch."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from importlib import metadata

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
