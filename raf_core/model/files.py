"""A model's own files in a model folder. None of them spells out a train row."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save

from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.words import WordCutter
from raf_core.encoder.features import Encoder, on_grid
from raf_core.encoder.graphs import open_encoder
from raf_core.encoder.hub import encoder_folder
from raf_core.encoder.onnx_encoder import OnnxEncoder
from raf_core.encoder.spec import EncoderSpec, fingerprint
from raf_core.errors import ModelError, reading_model
from raf_core.model import old_formats
from raf_core.model.decoding.inventory import Inventory
from raf_core.model.head import Head
from raf_core.model.listed import ListedEvidence
from raf_core.model.ridge.prior import ScenarioPrior
from raf_core.model.ridge.regression import Kernel, Points, Regression
from raf_core.model.ridge.signals import Taught
from raf_core.model.ridge.slot_groups import SlotGroups
from raf_core.model.ridge.tagger import Ridge, Targets
from raf_core.pipeline.familiarity import Familiarity
from raf_core.pipeline.fillers import Fillers
from raf_core.pipeline.hashed import Hashed
from raf_core.pipeline.model_folder import Manifest
from raf_core.pipeline.normalise import Normaliser
from raf_core.pipeline.track_record import TrackRecord
from raf_core.pipeline.typos import Speller
from raf_core.prior.stored import Prior

HEAD, RIDGE = "head", "ridge"
Stored = tuple[dict[str, Any], dict[str, np.ndarray]]
"""A part's JSON data and its named arrays, which are ``<part>.json`` and ``<part>.safetensors``."""


def write_parts(folder: Path, spec: EncoderSpec, ridge: Ridge | None, head: Head | None) -> dict[str, Any]:
    """Returns what the manifest must say of them."""
    folder.mkdir(parents=True, exist_ok=True)
    parts = ({RIDGE: _stored_ridge(ridge)} if ridge else {}) | ({HEAD: _stored_head(head)} if head else {})
    for name, (data, arrays) in parts.items():
        (folder / f"{name}.json").write_text(json.dumps(data), encoding="utf-8")
        (folder / f"{name}.safetensors").write_bytes(save({key: np.ascontiguousarray(a) for key, a in arrays.items()}))
    return {"parts": list(parts), "pooling": spec.pooling, "prefix": spec.prefix}


def open_parts(
    folder: Path, manifest: Manifest, bank: Bank, config: Config, cache: Path | None
) -> tuple[Encoder, Ridge | None, Head | None]:
    spec, head = read_spec(folder, manifest), read_head(folder, manifest, config)
    with reading_model(folder):
        int8 = manifest.details.get("int8", False)
    encoder = open_encoder(spec, cache) if spec.fingerprint else OnnxEncoder(spec, folder, int8=int8)
    with reading_model(folder):
        is_old = manifest.version < 3
        stored = old_formats.ridge(folder, manifest, config, encoder) if is_old else read_part(folder, manifest, RIDGE)
        return encoder, _ridge_from(*stored, bank, config, encoder) if stored else None, head


def read_spec(folder: Path, manifest: Manifest) -> EncoderSpec:
    """The encoder that the model was trained with. A package holds its own, and so has no fingerprint."""
    details = manifest.details
    reading = details.get("pooling", "mean"), details.get("prefix", "")
    if manifest.engine.endswith("-onnx"):
        return EncoderSpec(manifest.encoder, "", *reading)
    if manifest.engine == "tuned":
        with reading_model(folder):
            return EncoderSpec(manifest.encoder, fingerprint(folder), *reading, tuned=folder)
    if fingerprint(encoder_folder(manifest.encoder)) != details.get("encoder_fingerprint"):
        raise ModelError(
            f"The encoder {manifest.encoder!r} has changed since the model in {folder} was trained. "
            "Put the old one back, or train again from the start."
        )
    return EncoderSpec(manifest.encoder, details["encoder_fingerprint"], *reading)


def read_prior(folder: Path, manifest: Manifest) -> Prior | None:
    """The prior that a run was made with; None if it has no ridge, or is of an older format."""
    with reading_model(folder):
        if manifest.version < 3 or RIDGE not in manifest.details.get("parts", ()):
            return None
        with safe_open(folder / f"{RIDGE}.safetensors", "numpy") as file:
            names = (name for name in file.keys() if name.startswith(("reader.", "weigher.")))  # noqa: SIM118
            return Prior.from_arrays({name: file.get_tensor(name) for name in names})


def read_head(folder: Path, manifest: Manifest, config: Config) -> Head | None:
    with reading_model(folder):
        stored = read_part(folder, manifest, HEAD) if manifest.version >= 3 else old_formats.head(folder, manifest)
        if not stored:
            return None
        data, arrays = stored
        return Head(
            {name.removeprefix("head."): array for name, array in arrays.items() if name.startswith("head.")},
            WordCutter(data["cuts"]),
            Inventory.from_dict(data["inventory"]),
            data["trained_as"],
            arrays["rows"],
            Familiarity.from_arrays(arrays, config.familiarity),
            **{name: data[name] for name in ("calibration", "outside_cost", "shifts", "trust", "ridge_share")},
            record=TrackRecord.from_arrays(arrays),
        )


def read_part(folder: Path, manifest: Manifest, part: str) -> Stored | None:
    if part not in manifest.details.get("parts", ()):
        return None
    return json.loads((folder / f"{part}.json").read_bytes()), load_file(folder / f"{part}.safetensors")


def _stored_head(head: Head) -> Stored:
    data = {name: getattr(head, name) for name in ("trained_as", "calibration", "outside_cost", "shifts", "trust")}
    data |= {"cuts": head.cut.cuts, "inventory": head.inventory.to_dict(), "ridge_share": head.ridge_share}
    arrays = {f"head.{name}": weight for name, weight in head.weights.items()}
    return data, arrays | head.familiarity.to_arrays() | head.record.to_arrays() | {"rows": head.rows}


def _stored_ridge(ridge: Ridge) -> Stored:
    speller, fillers = ridge.normaliser.speller, ridge.normaliser.fillers
    data = {
        "cuts": speller.cut.cuts,
        "letters": speller.letters,
        "cased": speller.cased,
        "outside_cost": ridge.outside_cost,
        "inventory": ridge.inventory.to_dict(),
        "scenarios": ridge.prior.weights,
        "trust": ridge.listed.trust,
        "calibration": ridge.calibration,
        "has_rows": ridge.has_rows,
        "corrections": ridge.corrections,
        "reluctance": ridge.reluctance,
    }
    arrays = ridge.familiarity.to_arrays() | {"marks": ridge.marks, "vocabulary": speller.known.hashes}
    arrays |= {"values": fillers.values.hashes} | ridge.record.to_arrays() | ridge.taught.to_arrays()
    arrays |= Prior(ridge.normaliser.reader, ridge.weigher).to_arrays()
    for name, regression in (("sentences", ridge.sentences), ("words", ridge.words)):
        if regression:
            points = regression.points
            arrays |= {
                f"{name}.vectors": points.vectors.astype("f2"),
                f"{name}.embeddings": points.embeddings.astype("f2"),
            }
            arrays |= {f"{name}.first": points.first, f"{name}.weights": regression.weights}
    return data, arrays


def _ridge_from(
    data: dict[str, Any], arrays: dict[str, np.ndarray], bank: Bank, config: Config, encoder: Encoder
) -> Ridge:
    def regression(name: str, kernel: Kernel) -> Regression:
        vectors, embeddings = on_grid(arrays[f"{name}.vectors"]), on_grid(arrays[f"{name}.embeddings"])
        return Regression(kernel, Points(vectors, embeddings, arrays[f"{name}.first"]), arrays[f"{name}.weights"])

    inventory, familiarity = Inventory.from_dict(data["inventory"]), Familiarity.from_arrays(arrays, config.familiarity)
    listed = ListedEvidence(bank, inventory.leaves, data["trust"], config.listed)
    known = Hashed(arrays["vocabulary"])
    speller = Speller(config.normalise, WordCutter(data["cuts"]), known, data["letters"], data["cased"])
    fillers, prior = Fillers(Hashed(arrays["values"])), Prior.from_arrays(arrays)
    word_kernel = Kernel(config.fitted.word_gamma, config.fitted.word_views)
    return Ridge(
        config,
        Normaliser(encoder, prior.reader, speller, fillers, familiarity.references, listed.matcher),
        Targets(inventory),
        regression("sentences", Kernel(config.fitted.sentence_gamma)),
        regression("words", word_kernel) if "words.weights" in arrays else None,
        ScenarioPrior(data["scenarios"], config.fitted),
        listed,
        familiarity,
        prior.weigher,
        taught := Taught.from_arrays(arrays),
        SlotGroups(bank, inventory, taught, config.ridge),
        arrays["marks"],
        **{name: data[name] for name in ("outside_cost", "calibration", "has_rows", "corrections", "reluctance")},
        record=TrackRecord.from_arrays(arrays),
    )
