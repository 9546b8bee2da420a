"""A fine-tuned model of either paper, and its files in a model folder."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from safetensors import numpy as safe_numpy
from safetensors.torch import load_model, save_model
from torch import nn

from raf_core.data.bank import Bank
from raf_core.data.words import WordCutter
from raf_core.pipeline.confidence import CANDIDATE_PRIOR
from raf_core.pipeline.familiarity import Familiarity
from raf_core.pipeline.model_folder import Manifest, damaged, write_model_folder
from raf_core.encoder.tokens import Utterance, portions
from raf_core.training.batching import padded
from raf_core.training.devices import best_device
from raf_core.training.transformer import Encoded, Reader
from raf_core.training.recipe import Recipe
from raf_core.papers.settings import TuningSettings

NetworkType = TypeVar("NetworkType", bound=nn.Module)
SettingsType = TypeVar("SettingsType", bound=TuningSettings)
Names = Mapping[str, Sequence[str]]
MakeNetwork = Callable[[Reader, Any, Names], nn.Module]

_WEIGHTS, _STATISTICS = "weights.safetensors", "statistics.safetensors"


@dataclass(eq=False)
class Tuned(Generic[NetworkType, SettingsType]):
    """``names`` lists, by kind, the things that have rows of their own in the network's tables."""

    recipe: str
    preset: str
    encoder: str
    settings: SettingsType
    network: NetworkType
    cutter: WordCutter
    names: Names
    familiarity: Familiarity | None = None
    calibration: np.ndarray = field(default_factory=CANDIDATE_PRIOR.copy)

    @property
    def reader(self) -> Reader:
        assert isinstance(self.network.reader, Reader)
        return self.network.reader

    def rows(self, kind: str, first: int = 0) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names[kind], first)}

    def cut(self, text: str) -> Utterance:
        return Utterance.cut(text, self.reader.tokenize(text), self.cutter)

    def read(self, texts: Sequence[str]) -> Iterator[tuple[slice, list[Utterance], Encoded]]:
        """The texts, a portion at a time, as the encoder reads them."""
        utterances = [self.cut(text) for text in texts]
        for part in portions(list(map(len, utterances))):
            yield part, utterances[part], self.reader.read([utterance.tokens.ids for utterance in utterances[part]])[0]

    def sentences(self, utterances: Sequence[Utterance], encoded: Encoded) -> np.ndarray:
        ids = padded([utterance.tokens.ids for utterance in utterances], encoded.mask.device)
        return self.reader.sentences(ids, encoded.states, encoded.mask).cpu().numpy()

    def statistics(self) -> dict[str, np.ndarray]:
        return {**(self.familiarity.to_arrays() if self.familiarity else {}), "calibration": self.calibration}

    def write(self, folder: Path, bank: Bank) -> None:
        """Write a model folder that needs no other file: the encoder's weights have changed, so it holds them."""
        config = {
            "preset": self.preset,
            "settings": asdict(self.settings),
            "cuts": self.cutter.cuts,
            "names": self.names,
        }
        write_model_folder(folder, Manifest(self.recipe, self.recipe, self.encoder, config), bank)
        self.reader.save(folder)
        save_model(self.network, str(folder / _WEIGHTS))
        safe_numpy.save_file(self.statistics(), folder / _STATISTICS)


def read_tuned(recipe: Recipe, folder: Path, manifest: Manifest, make_network: MakeNetwork) -> Tuned[Any, Any]:
    device, config = best_device(), manifest.details
    try:
        settings = recipe.settings(config["preset"], config["settings"])
        network = make_network(Reader.blank(folder), settings, config["names"])
        load_model(network, folder / _WEIGHTS)
        statistics = safe_numpy.load_file(folder / _STATISTICS)
        cutter, calibration = WordCutter(config["cuts"]), statistics.pop("calibration")
        familiarity = Familiarity.from_arrays(statistics) if statistics else None
    except Exception as error:  # The tokenizers library raises plain exceptions.
        raise damaged(folder, error) from error
    network.to(device).eval()
    identity = manifest.recipe, config["preset"], manifest.encoder
    return Tuned(*identity, settings, network, cutter, config["names"], familiarity, calibration)
