"""The encoder in torch: for training on a GPU, for tuning it, and for exporting what ``bert.py`` does not know."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from raf_core.encoder.features import Encoder
from raf_core.encoder.spec import TUNED_WEIGHTS, EncoderSpec
from raf_core.errors import reading_model
from raf_core.training.devices import best_device, has_fast_bf16
from raf_core.training.export import PADDED_MASK, export_graph
from raf_core.training.transformer import Reader


class FeatureReader(Reader):
    """Its states are ``4 * width`` wide: a token's features, and then its last layer."""

    def forward(self, ids: Tensor, segments: Tensor, positions: Tensor, noise: float = 0.0) -> Tensor:
        layers: Sequence[Tensor] = self.outputs(ids, segments, positions, output_hidden_states=True).hidden_states
        kept = (layers[0], layers[len(layers) // 2], layers[-1])
        features = [functional.layer_norm(layer.float(), [self.width]) for layer in kept]
        return torch.cat([*features, layers[-1].float()], dim=-1)


def split_states(states: Tensor, mask: Tensor, pooling: str) -> tuple[Tensor, Tensor]:
    """A ``FeatureReader``'s states as token features and unit sentence vectors. ``mask`` is false on padding."""
    features, last = states.tensor_split([int(states.shape[2]) // 4 * 3], dim=2)
    last = last.double() if last.is_cpu else last  # In float32, an exported sum's rounding depends on the batch.
    if pooling == "max":
        pooled = last.masked_fill(~mask[..., None], -1e4).max(1).values
    else:
        places = mask.long().cumsum(1)
        chosen = {"mean": mask, "cls": places == 1, "last": places == places[:, -1:]}[pooling] & mask
        pooled = (last * chosen[..., None]).sum(1)
    return features, functional.normalize(pooled, dim=-1).float()


class _Featuriser(nn.Module):
    def __init__(self, reader: FeatureReader, pooling: str) -> None:
        super().__init__()
        self.reader, self.pooling = reader, pooling

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        states = self.reader(ids, mask, torch.arange(ids.shape[1], device=ids.device) * mask)
        return split_states(states, mask > 0, self.pooling)


class TorchEncoder(Encoder):
    """Nothing is cached, since the weights may change, and a GPU's features differ slightly from a CPU's."""

    def __init__(self, spec: EncoderSpec) -> None:
        self.device = best_device()
        self.reader = _open_reader(spec).to(self.device).eval()
        super().__init__(spec, self.reader.tokenizer, 512 if self.device.type == "cpu" else 8192)

    @torch.no_grad()
    def run(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        given = torch.from_numpy(ids).to(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_fast_bf16(self.device)):
            tokens, sentences = _Featuriser(self.reader, self.spec.pooling)(given, torch.ones_like(given))
        return tokens.half().cpu().numpy(), sentences.half().cpu().numpy()

    def save(self, folder: Path) -> None:
        """Write the weights as they are now into a run's folder."""
        self.reader.save(folder)
        save_model(self.reader, str(folder / TUNED_WEIGHTS))


def export_encoder(spec: EncoderSpec, path: Path) -> Tokenizer:
    """Write the encoder's ONNX graph, and return its tokenizer."""
    reader, tokens = _open_reader(spec), ("batch", "tokens")
    inputs = {"ids": (torch.full_like(PADDED_MASK, 5), tokens), "mask": (PADDED_MASK, tokens)}
    export_graph(_Featuriser(reader, spec.pooling), inputs, {"features": tokens, "sentences": ["batch"]}, path)
    return reader.tokenizer


def _open_reader(spec: EncoderSpec) -> FeatureReader:
    if not spec.tuned:
        return FeatureReader.pretrained(spec.name)
    with reading_model(spec.tuned):
        reader = FeatureReader.blank(spec.tuned)
        load_model(reader, spec.tuned / TUNED_WEIGHTS)
    return reader
