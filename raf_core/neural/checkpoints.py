"""Checkpoints, from which a cancelled or killed run goes on. They are safetensors files, never pickles."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save_file
from torch import Tensor

from raf_core.errors import ModelError
from raf_core.neural.processes import from_first, process_rank

Tensors = Mapping[str, Tensor]


class Checkpoint:
    """One file of named groups of tensors and some JSON. Only the first process reads and writes it."""

    def __init__(self, path: Path, seconds: float) -> None:
        self.path, self._seconds, self._written = path, seconds, time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._written >= self._seconds

    def write(self, facts: Mapping[str, Any], groups: Mapping[str, Tensors]) -> None:
        if process_rank() == 0:
            tensors = {
                f"{group}/{name}": tensor.detach().to("cpu", copy=True).contiguous()
                for group, members in groups.items()
                for name, tensor in members.items()
            }
            tensors["facts"] = torch.frombuffer(bytearray(json.dumps(facts).encode()), dtype=torch.uint8)
            # A run killed while writing leaves the checkpoint before this one whole.
            partial = self.path.with_suffix(".partial")
            try:
                partial.parent.mkdir(parents=True, exist_ok=True)
                save_file(tensors, partial)
                partial.replace(self.path)
            except (OSError, SafetensorError) as error:
                raise ModelError(f"The checkpoint {self.path} cannot be written ({error}). Free some disk.") from error
        self._written = time.monotonic()

    def read(self, device: torch.device) -> tuple[dict[str, Any], dict[str, dict[str, Tensor]]] | None:
        """What was written last; None if nothing was, or if it is damaged, so that the work is done again."""
        data = from_first(self.path.read_bytes() if process_rank() == 0 and self.path.is_file() else b"", device)
        try:
            tensors = load(data)
            facts = json.loads(tensors.pop("facts").numpy().tobytes())
        except (SafetensorError, KeyError, ValueError):
            return None
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = tensor
        return facts, groups
