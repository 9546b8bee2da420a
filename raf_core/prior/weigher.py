"""The weigher: two small networks that correct the ridge's logits from signals that any encoder gives.

Each is the same for every slot or intent, so it holds nothing about a label.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from safetensors.numpy import load

REACH = 8.0
"""The most that a logit is corrected by, which is less than what a closed list takes from an unlisted word."""


@dataclass(frozen=True, eq=False)
class Weigher:
    """``weights`` has the names of the network's in ``benchmarks/prior/weigher.py``, with each matrix transposed."""

    weights: Mapping[str, np.ndarray]

    def words(self, signals: np.ndarray) -> np.ndarray:
        """From one utterance's ``[words, slots, signals]`` to ``[words, slots, 2]``, for a beginning and an inside."""
        states = np.maximum(self._linear("words.read", signals), 0)
        around = np.zeros((*states.shape[:2], 5, states.shape[2]), np.float32)
        around[1:, :, 0], around[:, :, 1], around[:-1, :, 2] = states[:-1], states, states[1:]
        around[:, :, 3], around[:, :, 4] = states.max(0, keepdims=True), states.max(1, keepdims=True)
        return self._corrections("words", around.reshape(*states.shape[:2], -1))

    def intents(self, signals: np.ndarray) -> np.ndarray:
        """From one utterance's ``[intents, signals]`` to ``[intents]``."""
        return self._corrections("intents", signals)[:, 0]

    def _corrections(self, network: str, values: np.ndarray) -> np.ndarray:
        outputs = self._linear(f"{network}.out", np.maximum(self._linear(f"{network}.mix", values), 0))
        bounded: np.ndarray = np.float32(REACH) * np.tanh(outputs / np.float32(REACH))
        return bounded

    def _linear(self, name: str, values: np.ndarray) -> np.ndarray:
        outputs = values.reshape(-1, values.shape[-1]) @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]
        return np.reshape(outputs, (*values.shape[:-1], -1))


@cache
def shipped_weigher() -> Weigher:
    return Weigher(load(files(__package__).joinpath("weigher.safetensors").read_bytes()))
