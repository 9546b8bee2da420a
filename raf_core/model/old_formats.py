"""Converting a model of format 1 or 2 as it is opened. Both functions return what ``files`` stores today."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from raf_core.config import Config
from raf_core.encoder.features import SHAPES, Encoder
from raf_core.model.ridge.signals import Taught
from raf_core.pipeline.fillers import hashed_values
from raf_core.pipeline.hashed import Hashed
from raf_core.pipeline.model_folder import Manifest
from raf_core.pipeline.typos import common_letters
from raf_core.prior.reader import MARKS, shipped_reader
from raf_core.prior.stored import Prior


def ridge(
    folder: Path, manifest: Manifest, config: Config, encoder: Encoder
) -> tuple[dict[str, Any], dict[str, np.ndarray]] | None:
    """Its logits stay as they were. The shipped reader finds its fillers and negations, for which it had word lists."""
    if manifest.recipe in ("quick", "tuned") and not (folder / "live.json").exists():
        return None
    data, arrays = json.loads((folder / "live.json").read_bytes()), load_file(folder / "live.safetensors")
    _, _, values, openers = data["chatter"]
    arrays["values"] = hashed_values(values, openers, config.normalise).hashes
    arrays["vocabulary"], data["letters"] = Hashed.of(data["vocabulary"]).hashes, common_letters(data["vocabulary"])
    data |= {"calibration": arrays["calibration"].tolist(), "corrections": []}
    data |= {"cuts": manifest.details.get("cuts", data["cuts"]), "reluctance": 0.0}
    # A scenario's weight counted its rows, and a fraction for being in the bank.
    data["has_rows"] = max(data["scenarios"].values()) >= 1
    sentences = arrays["sentences.points"]
    arrays |= Prior(shipped_reader(encoder), None).to_arrays() | Taught(*np.zeros((5, 0))).to_arrays()
    data["outside_cost"] = float(np.interp(len(arrays.get("words.points", ())), (1000, 4000), (3.0, 2.0)))
    # It had a score for each intent under a negation. These counts give the same, and doubt no other mark.
    arrays["marks"] = np.ones((len(arrays["negations"]), len(MARKS) + 1), np.float32)
    seen = (1 + config.fitted.intent * arrays["negations"] / config.fitted.marks).clip(min=0)
    arrays["marks"][:, MARKS.index("negated")] = config.confidence.usual_mark * seen
    arrays |= {"sentences.vectors": sentences, "sentences.embeddings": sentences[:, :0]}
    arrays["sentences.first"] = np.ones(len(sentences), bool)
    if "words.points" in arrays:
        points = arrays["words.points"].astype(np.float32)
        embeddings, context, before, _ = np.split(points[:, :-SHAPES], 4, axis=1)
        arrays["words.vectors"] = np.hstack([context, points[:, -SHAPES:]])
        arrays["words.embeddings"] = embeddings / config.fitted.word_views["embedding"] ** 0.5
        arrays["words.first"] = before.min(1) > 0  # What stood before a first word was a constant vector.
    return data, arrays


def head(folder: Path, manifest: Manifest) -> tuple[dict[str, Any], dict[str, np.ndarray]] | None:
    if manifest.recipe == "live":
        return None
    data = {"shifts": {}, "trust": {}, "ridge_share": manifest.details.get("live_share", 0.0), **manifest.details}
    if manifest.engine != "quick-onnx":
        return data, load_file(folder / "weights.safetensors")
    weights = _initialisers(folder / "tables.onnx") | _reader_weights(_initialisers(folder / "reader.onnx"))
    arrays = load_file(folder / "arrays.safetensors") | {f"head.{name}": array for name, array in weights.items()}
    return data | {"trained_as": data["described_as"]}, arrays | {"rows": np.zeros(0, np.int64)}


def _reader_weights(stored: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Torch's names for a packaged head's weights. The exporter renamed those that it transposed or reordered."""
    weights = {name: array for name, array in stored.items() if not name.startswith("onnx::")}
    project, *lstms, pair, change = (array for name, array in stored.items() if name.startswith("onnx::"))
    weights |= {"project.weight": project.T, "pair.weight": pair.T, "change.weight": change.T}
    for way, (inputs, recurrent, biases) in (("leftwards", lstms[:3]), ("rightwards", lstms[3:])):
        arrays = inputs[0], recurrent[0], *np.split(biases[0], 2)
        for name, array in zip(("weight_ih", "weight_hh", "bias_ih", "bias_hh"), arrays, strict=True):
            given, output, forget, cell = np.split(array, 4)
            weights[f"{way}.{name}_l0"] = np.concatenate([given, forget, cell, output])
    return {f"reader.{name}": array for name, array in weights.items()}


def _initialisers(path: Path) -> dict[str, np.ndarray]:
    """A graph's weights, by their field numbers in ``onnx.proto``: a service has protobuf, but not the onnx package."""
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    def field(message: bytes, number: int) -> list[Any]:
        return [each.data for each in UnknownFieldSet(Empty.FromString(message)) if each.field_number == number]

    tensors = field(field(path.read_bytes(), 7)[0], 5)
    return {field(t, 8)[0].decode(): np.frombuffer(field(t, 9)[0], "<f4").reshape(field(t, 1)) for t in tensors}
