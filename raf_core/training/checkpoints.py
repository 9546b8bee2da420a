"""Checkpoints, from which a cancelled or killed run goes on. They are safetensors files, never pickles."""

from __future__ import annotations

import hashlib
import json
import shutil
import time
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save_file
from torch import Tensor

from raf_core.data.examples import identity
from raf_core.errors import ModelError
from raf_core.pipeline.model_folder import FORMAT_VERSION
from raf_core.training.processes import check_agreement, from_first, process_count, process_rank
from raf_core.training.request import TrainingRequest
from raf_core.training.settings import Settings

Tensors = Mapping[str, Tensor]
_OLD_RUNS_KEPT = 2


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


class Checkpoints:
    """A run's checkpoints, one for each round, in a folder named by all that decides the run.

    They are large, so those of all but the latest unfinished runs are deleted.
    """

    def __init__(self, request: TrainingRequest, encoder: str, settings: Settings) -> None:
        chosen = asdict(settings)
        self._seconds, chosen["checkpoint_seconds"] = chosen["checkpoint_seconds"], 0
        rows = [sorted(map(identity, split)) for split in (request.train, request.eval)]
        parent = request.parent and request.parent.name
        key = [FORMAT_VERSION, request.recipe, encoder, chosen, request.seed, parent, rows, request.bank.to_dict()]
        digest = hashlib.blake2b(json.dumps(key, sort_keys=True).encode(), digest_size=8).hexdigest()
        if process_count() > 1:
            check_agreement(digest)
        self._folder = request.checkpoints and request.checkpoints / f"run-{digest}"
        if self._folder and process_rank() == 0:
            others = set(self._folder.parent.glob("run-" + "[0-9a-f]" * len(digest))) - {self._folder}
            for path in sorted(others, key=lambda path: path.stat().st_mtime)[:-_OLD_RUNS_KEPT]:
                shutil.rmtree(path, ignore_errors=True)

    def of_round(self, number: int) -> Checkpoint | None:
        """Rounds count from 1. None if the request keeps no checkpoints."""
        return Checkpoint(self._folder / f"round-{number}.safetensors", self._seconds) if self._folder else None

    def delete(self) -> None:
        if self._folder and process_rank() == 0:
            shutil.rmtree(self._folder, ignore_errors=True)
