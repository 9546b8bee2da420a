"""A fine-tuned model of either paper, and its files in a model folder."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from safetensors import numpy as safe_numpy
from safetensors.torch import load_model, save_model
from torch import nn

from raf_core.bank import Bank
from raf_core.model_folder import Manifest, damaged, write_model_folder
from raf_core.neural.batching import Utterance, padded, portions
from raf_core.neural.devices import best_device
from raf_core.neural.layers import pool
from raf_core.neural.reader import Encoded, Reader
from raf_core.presets import Settings, resolve_settings
from raf_core.quick.calibration import chance
from raf_core.quick.familiarity import Familiarity
from raf_core.words import WordCutter

NetworkType = TypeVar("NetworkType", bound=nn.Module)
SettingsType = TypeVar("SettingsType", bound=Settings)
Names = Mapping[str, Sequence[str]]
MakeNetwork = Callable[[Reader, Any, Names], nn.Module]

CONFIDENCE_PRIOR = np.array([0.0, 0.5, 0.3])
"""Weights of the three ``confidence_signals``, for a model that had no eval rows to fit them on."""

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
    calibration: np.ndarray | None = None

    @property
    def reader(self) -> Reader:
        assert isinstance(self.network.reader, Reader)
        return self.network.reader

    def rows(self, kind: str, first: int = 0) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names[kind], first)}

    def cut(self, text: str) -> Utterance:
        return Utterance.cut(text, self.reader, self.cutter)

    def read(self, texts: Sequence[str]) -> Iterator[tuple[slice, list[Utterance], Encoded]]:
        """The texts, a portion at a time, as the encoder reads them."""
        utterances = [self.cut(text) for text in texts]
        for part in portions([max(len(utterance.tokens.ids), len(utterance.words)) for utterance in utterances]):
            yield part, utterances[part], self.reader.read([utterance.tokens.ids for utterance in utterances[part]])[0]

    def sentences(self, utterances: Sequence[Utterance], encoded: Encoded) -> np.ndarray:
        """Unit vectors for judging familiarity. Training draws any text towards some scenario, nonsense included,
        so half of the vector is the tokens' own embeddings."""
        ids = padded([utterance.tokens.ids for utterance in utterances], encoded.mask.device)
        halves = (encoded.states, self.reader.model.get_input_embeddings()(ids))
        units = [nn.functional.normalize(pool(half.float(), encoded.mask, "mean"), dim=1) for half in halves]
        return torch.cat(units, 1).cpu().numpy() / math.sqrt(2)

    def familiarities(self, utterances: Sequence[Utterance], encoded: Encoded) -> list[float | None]:
        if self.familiarity is None:
            return [None] * len(utterances)
        return list(self.familiarity.share(self.familiarity.similarity(self.sentences(utterances, encoded))).tolist())

    def confidence(self, signals: np.ndarray) -> float:
        return float(chance(signals, CONFIDENCE_PRIOR if self.calibration is None else self.calibration))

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
        statistics = self.familiarity.to_arrays() if self.familiarity else {}
        calibration = CONFIDENCE_PRIOR if self.calibration is None else self.calibration
        safe_numpy.save_file({**statistics, "calibration": calibration}, folder / _STATISTICS)


def read_tuned(folder: Path, manifest: Manifest, make_network: MakeNetwork) -> Tuned[Any, Any]:
    device, config = best_device(), manifest.config
    try:
        settings = resolve_settings(manifest.recipe, config["preset"], config["settings"])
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


def shares(scores: Sequence[float]) -> list[float]:
    """Each log score's share of them all."""
    weights = np.exp(np.array(scores) - max(scores, default=0))
    return list((weights / weights.sum()).tolist())


def confidence_signals(share: float, log_probability: float) -> np.ndarray:
    """From the best reading's share among the readings, and the decoder's log-probability of it."""
    share = min(max(share, 1e-3), 1 - 1e-3)
    return np.array([1, math.log(share / (1 - share)), max(log_probability, -10)])
