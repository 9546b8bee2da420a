"""An encoder whose weights are a run's own, with the features that a frozen one has."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from raf_core.training.export_encoder import export_encoder
from raf_core.training.torch_encoder import Featuriser, FrozenEncoder, token_features
from raf_core.training.transformer import Reader


class FeatureReader(Reader):
    """Its states are ``4 * width`` wide: a token's features, and then its last layer."""

    def forward(self, ids: Tensor, segments: Tensor, positions: Tensor, noise: float = 0.0) -> Tensor:
        layers = self.layers(ids, segments, positions)
        return torch.cat([token_features(layers), layers[-1].float()], dim=-1)

    def layers(self, ids: Tensor, segments: Tensor, positions: Tensor) -> Sequence[Tensor]:
        layers: Sequence[Tensor] = self.outputs(ids, segments, positions, output_hidden_states=True).hidden_states
        return layers


class _Padded(nn.Module):
    def __init__(self, reader: FeatureReader) -> None:
        super().__init__()
        self.reader = reader

    def forward(self, ids: Tensor, mask: Tensor) -> Sequence[Tensor]:
        return self.reader.layers(ids, mask, torch.arange(ids.shape[1], device=ids.device) * mask)


class TunedEncoder(FrozenEncoder):
    """``name`` is the encoder that it began as. Nothing is cached, since the weights may change."""

    def __init__(self, name: str, reader: FeatureReader) -> None:
        super().__init__(name)
        self.reader, self.fingerprint = reader.to(self.device).eval(), ""

    def export(self, folder: Path, int8: bool) -> None:
        featuriser = Featuriser(_Padded(copy.deepcopy(self.reader).cpu()))
        export_encoder(featuriser, self.reader.tokenizer, folder, int8)

    @property
    def _model(self) -> tuple[Featuriser, Tokenizer]:
        return Featuriser(_Padded(self.reader)), self.reader.tokenizer
