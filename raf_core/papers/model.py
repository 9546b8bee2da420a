"""A fine-tuned model of either paper, and its files in a model folder."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from safetensors import numpy as safe_numpy
from safetensors.torch import load_model, save_model
from torch import nn

from raf_core.config import Config
from raf_core.data.words import WordCutter
from raf_core.encoder.tokens import Utterance
from raf_core.errors import reading_model
from raf_core.papers.calibration import Calibration
from raf_core.papers.settings import PaperSettings
from raf_core.pipeline.model_folder import Manifest
from raf_core.training.batching import padded
from raf_core.training.devices import best_device
from raf_core.training.recipe import Recipe
from raf_core.training.transformer import Reader, TokenStates

NetworkType = TypeVar("NetworkType", bound=nn.Module)
SettingsType = TypeVar("SettingsType", bound=PaperSettings)
Names = Mapping[str, Sequence[str]]
MakeNetwork = Callable[[Reader, Any, Names], nn.Module]

_WEIGHTS, _STATISTICS = "weights.safetensors", "statistics.safetensors"


@dataclass(eq=False)
class PaperModel(Generic[NetworkType, SettingsType]):
    """A network and all that is saved with it, apart from the bank.

    ``names`` holds its vocabularies. For example, ``names["slots"]`` lists the slots in the tagger's order.
    """

    recipe: str
    preset: str
    encoder: str
    settings: SettingsType
    network: NetworkType
    cutter: WordCutter
    names: Names
    config: Config
    calibration: Calibration

    @property
    def reader(self) -> Reader:
        assert isinstance(self.network.reader, Reader)
        return self.network.reader

    def rows(self, kind: str, first: int = 0) -> dict[str, int]:
        """The row that each name of a vocabulary has in the network's table."""
        return {name: row for row, name in enumerate(self.names[kind], first)}

    def cut(self, text: str) -> Utterance:
        return Utterance.cut(text, self.reader.tokenize(text), self.cutter)

    @torch.no_grad()
    def encode(self, texts: Sequence[str], batch_tokens: int) -> Iterator[tuple[Utterance, TokenStates]]:
        """Each text with its states, as ``Reader.read_each`` gives them."""
        utterances = [self.cut(text) for text in texts]
        states = self.reader.read_each([utterance.tokens.ids for utterance in utterances], batch_tokens)
        yield from zip(utterances, states, strict=True)

    @torch.no_grad()
    def vectors(self, texts: Sequence[str], batch_tokens: int) -> np.ndarray:
        """``[texts, width]``: the network's own vectors."""
        vectors = np.zeros((len(texts), self.reader.width), np.float32)
        for row, (_, encoded) in enumerate(self.encode(texts, batch_tokens)):
            vectors[row] = self.network.vectors(encoded.states, encoded.mask)[0].cpu().numpy()
        return vectors

    @torch.no_grad()
    def sentence(self, utterance: Utterance, encoded: TokenStates) -> np.ndarray:
        """The unit vector that familiarity uses."""
        ids = padded([utterance.tokens.ids], encoded.mask.device)
        return self.reader.sentences(ids, encoded.states, encoded.mask)[0].cpu().numpy()

    def save(self, folder: Path) -> Manifest:
        """Write the model's own files into an existing folder. They hold the encoder, since training changed it."""
        self.reader.save(folder)
        save_model(self.network, str(folder / _WEIGHTS))
        safe_numpy.save_file(self.calibration.to_arrays(), folder / _STATISTICS)
        details = {"preset": self.preset, "settings": asdict(self.settings), "cuts": self.cutter.cuts}
        return Manifest(self.recipe, self.recipe, self.encoder, details | {"names": self.names})


def read_model(
    recipe: Recipe, folder: Path, manifest: Manifest, config: Config, make_network: MakeNetwork
) -> PaperModel[Any, Any]:
    """The model that ``PaperModel.save`` wrote, on the best device."""
    device = best_device()
    with reading_model(folder):
        preset, names = manifest.details["preset"], manifest.details["names"]
        settings, cutter = recipe.settings(preset, manifest.details["settings"]), WordCutter(manifest.details["cuts"])
        network = make_network(Reader.blank(folder), settings, names)
        load_model(network, folder / _WEIGHTS)
        calibration = Calibration.from_arrays(safe_numpy.load_file(folder / _STATISTICS), config)
    network.to(device).eval()
    return PaperModel(recipe.name, preset, manifest.encoder, settings, network, cutter, names, config, calibration)
