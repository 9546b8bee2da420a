"""The reader: a small network over one encoder's features, which knows what requests have in common, and no label."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from safetensors.numpy import load

from raf_core.encoder.features import LAYERS, Cues, Encoded, Encoder

MARKS = (
    *("asks", "negated", "forbids", "excludes", "by", "to"),
    *("starts", "ends", "opens", "shuts", "raises", "lowers", "advances", "reverses"),
)
"""What changes a request's meaning while it leaves most of the words as they were."""

PROBE = "is 42 the next stop after Oslo"
_SAME_ENCODER = 0.8  # The least cosine of two vectors of the probe. Those of unrelated encoders have about 0.


@dataclass(frozen=True, eq=False)
class Reader:
    """``weights`` has the names of the network's in ``benchmarks/prior/reader.py``, with each matrix transposed."""

    weights: Mapping[str, np.ndarray]

    def __eq__(self, other: object) -> bool:
        own = self.weights
        return isinstance(other, Reader) and all(np.array_equal(own[name], other.weights[name]) for name in own)

    def __hash__(self) -> int:
        return hash(tuple(self.weights))

    def __call__(self, utterance: Encoded) -> Cues:
        states = np.maximum(self._linear("project", unit_layers(utterance.vectors)), 0)
        for block in ("first", "second"):
            around = np.zeros((len(states), 4, states.shape[1]), np.float32)
            around[1:, 0], around[:, 1], around[:-1, 2], around[:, 3] = states[:-1], states, states[1:], states.mean(0)
            mixed = np.maximum(self._linear(f"{block}.mix", around.reshape(len(states), -1)), 0)
            states = states + self._linear(f"{block}.out", mixed)
        outputs = self._linear("words", states)
        shares = np.exp(outputs[:, 4] - outputs[:, 4].max())
        shares /= shares.sum()
        return Cues(
            spans=outputs[:, :3],
            asides=outputs[:, 3],
            shares=shares,
            kinds=self._linear("kind", states),
            act=self._linear("act", shares @ states),
            marks=0.5 + 0.5 * np.tanh(outputs[:, 5:].max(0) / 2),
        )

    def slots(self, descriptions: np.ndarray) -> np.ndarray:
        """From ``[slots, width]`` sentence vectors to vectors whose product with a word's kind is its logit."""
        return self._linear("describe", descriptions)

    def _linear(self, name: str, values: np.ndarray) -> np.ndarray:
        outputs: np.ndarray = values @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]
        return outputs

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Reader:
        return cls({name: array.astype(np.float32) for name, array in arrays.items()})


def unit_layers(vectors: np.ndarray) -> np.ndarray:
    """``[words, 3 * width]`` features, with each layer's part at length 1."""
    layers = vectors.reshape(len(vectors), LAYERS, -1)
    scaled: np.ndarray = layers / np.sqrt(np.square(layers).sum(2, keepdims=True) + np.float32(1e-9))
    return scaled.reshape(len(vectors), -1)


def shipped_reader(encoder: Encoder) -> Reader | None:
    """The reader for this encoder, if there is one. It is known by its output, so a copy or a tuned one counts."""
    (probe,) = encoder.sentences([PROBE])
    for reader in _shipped():
        if reader.weights["probe"].shape == probe.shape and reader.weights["probe"] @ probe > _SAME_ENCODER:
            return reader
    return None


@cache
def _shipped() -> list[Reader]:
    paths = (path for path in files(__package__).iterdir() if path.name.startswith("reader-"))
    return [Reader.from_arrays(load(path.read_bytes())) for path in sorted(paths, key=str)]
