"""A ``quick`` network in torch, and its model folder."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from raf_core.data.bank import Bank
from raf_core.pipeline.model_folder import Manifest, damaged, write_model_folder
from raf_core.encoder.graphs import check_fingerprint
from raf_core.training.torch_encoder import FrozenEncoder
from raf_core.model.files import has_live, read_live, read_rows, write_live, write_rows
from raf_core.recipes.quick.engine import QuickEngine
from raf_core.model.training.network import Head
from raf_core.model.head import Learned
from raf_core.recipes.quick.network import Inputs, Tables, description_texts

WEIGHTS = "weights.safetensors"


@dataclass(frozen=True, eq=False)
class TorchNetwork:
    """``trained_as`` gives the description that each of the inventory's labels had in training."""

    encoder: FrozenEncoder
    head: Head
    trained_as: Mapping[str, str]

    @torch.no_grad()
    def read(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        arrays = (inputs.words, inputs.shapes, inputs.lengths, inputs.sentences)
        outputs = self.head.reader(*(torch.from_numpy(array).to(self.encoder.device) for array in arrays))
        states, changes, vectors = (output.cpu().numpy() for output in outputs)
        return states, changes, vectors

    @torch.no_grad()
    def tables(self, bank: Bank) -> Tables:
        return Tables(*(table.cpu().numpy() for table in self.head(self.descriptions(bank))))

    def descriptions(self, bank: Bank) -> torch.Tensor:
        """``[labels, width]``"""
        texts = description_texts(self.trained_as, bank)
        features = dict(self.encoder.stream(texts))
        vectors = np.stack([features[index].sentence for index in range(len(texts))])
        return torch.from_numpy(vectors).float().to(self.encoder.device)


@dataclass(frozen=True, eq=False)
class Stored:
    """A model folder's contents. ``rows`` holds a digest of each train row, so that a retrain can tell what is new."""

    network: TorchNetwork
    learned: Learned
    rows: np.ndarray


def write(folder: Path, stored: Stored, engine: QuickEngine, kind: str = "quick", **facts: object) -> None:
    """``kind`` is the engine that the manifest names, and ``facts`` join its config."""
    network, (config, arrays) = stored.network, stored.learned.to_stored()
    config |= {"encoder_fingerprint": network.encoder.fingerprint, "trained_as": network.trained_as, **facts}
    arrays |= {f"head.{name}": weight.cpu().numpy() for name, weight in network.head.state_dict().items()}
    write_model_folder(folder, Manifest(kind, stored.learned.recipe, network.encoder.name, config), engine.bank)
    (folder / WEIGHTS).write_bytes(save({**arrays, "rows": stored.rows}))
    write_rows(folder, engine.rows or ())
    if engine.live:
        write_live(folder, engine.live)


def read(folder: Path, manifest: Manifest, cache: Path | None) -> Stored:
    stored = read_head(folder, manifest, FrozenEncoder(manifest.encoder, cache))
    check_fingerprint(manifest.encoder, manifest.details.get("encoder_fingerprint", ""), folder)
    return stored


def read_head(folder: Path, manifest: Manifest, encoder: FrozenEncoder) -> Stored:
    config = manifest.details
    try:
        arrays = load_file(folder / WEIGHTS)
        learned = Learned.from_stored(config, arrays)
        head = Head(learned.inventory, learned.familiarity.references.shape[1], len(arrays["head.reader.unknown"]))
        head.load_state_dict({name[5:]: torch.from_numpy(a) for name, a in arrays.items() if name.startswith("head.")})
        trained_as = {label: config["trained_as"][label] for label in learned.inventory.labels}
        rows = arrays["rows"]
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise damaged(folder, error) from error
    return Stored(TorchNetwork(encoder, head.to(encoder.device).eval(), trained_as), learned, rows)


def load(folder: Path, manifest: Manifest, bank: Bank, cache: Path | None) -> QuickEngine:
    return open_engine(folder, read(folder, manifest, cache), bank)


def open_engine(folder: Path, stored: Stored, bank: Bank) -> QuickEngine:
    live = read_live(folder, bank, stored.network.encoder) if has_live(folder) else None
    return QuickEngine(stored.network, stored.learned, bank, read_rows(folder), live)
