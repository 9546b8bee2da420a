"""A live model's files in a model folder. Only a run keeps its train rows; a package does not."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.data.words import WordCutter
from raf_core.model.decoding.inventory import Inventory
from raf_core.pipeline.familiarity import Familiarity
from raf_core.encoder.features import Encoder
from raf_core.pipeline.listed import ListedEvidence
from raf_core.pipeline.model_folder import damaged
from raf_core.encoder.runtime import open_arrays
from raf_core.pipeline.fillers import Chatter
from raf_core.model.scorer import SavedEngine
from raf_core.model.ridge.tagger import LiveModel, Targets
from raf_core.model.ridge.prior import ScenarioPrior
from raf_core.model.ridge.regression import Regression
from raf_core.pipeline.typos import Speller

_CONFIG, _ARRAYS, _ROWS = "live.json", "live.safetensors", "rows.json"


def write_live(folder: Path, engine: SavedEngine) -> None:
    model, chatter = engine.model, engine.model.chatter
    regressions = {name: each for name, each in (("sentences", model.sentences), ("words", model.words)) if each}
    config = {
        "cuts": model.speller.cut.cuts,
        "vocabulary": model.speller.vocabulary,
        "cased": model.speller.cased,
        "chatter": [chatter.openings, chatter.threshold, sorted(chatter.values), sorted(chatter.openers)],
        "inventory": model.inventory.to_dict(),
        "scenarios": model.scenarios.weights,
        "trust": model.listed.trust,
        "sharpness": {name: regression.sharpness for name, regression in regressions.items()},
    }
    arrays = model.familiarity.to_arrays() | {"calibration": engine.calibration, "negations": model.negations}
    arrays |= {"chatter.sentences": chatter.sentences, "chatter.words": chatter.words}
    for name, regression in regressions.items():
        arrays |= {f"{name}.points": regression.points.astype(np.float16), f"{name}.weights": regression.weights}
    (folder / _CONFIG).write_text(json.dumps(config), encoding="utf-8")
    (folder / _ARRAYS).write_bytes(save({name: np.ascontiguousarray(array) for name, array in arrays.items()}))


def read_live(folder: Path, bank: Bank, encoder: Encoder) -> SavedEngine:
    with open_arrays(folder, _ARRAYS) as arrays:
        config = json.loads((folder / _CONFIG).read_bytes())
        inventory = Inventory.from_dict(config["inventory"])
        regressions = {
            name: Regression(arrays[f"{name}.points"].astype(np.float32), arrays[f"{name}.weights"], sharpness)
            for name, sharpness in config["sharpness"].items()
        }
        openings, threshold, *words = config["chatter"]
        model = LiveModel(
            encoder,
            Speller(WordCutter(config["cuts"]), config["vocabulary"], config["cased"]),
            Chatter(arrays["chatter.sentences"], openings, arrays["chatter.words"], threshold, *map(frozenset, words)),
            Targets(inventory),
            regressions["sentences"],
            regressions.get("words"),
            ScenarioPrior(config["scenarios"]),
            ListedEvidence(bank, inventory.leaves, config["trust"]),
            Familiarity.from_arrays(arrays),
            arrays["negations"],
        )
        return SavedEngine(model, bank, arrays["calibration"], read_rows(folder))


def has_live(folder: Path) -> bool:
    return (folder / _CONFIG).exists()


def write_rows(folder: Path, rows: Sequence[Example]) -> None:
    (folder / _ROWS).write_text(json.dumps([[row.text, row.gold.to_dict()] for row in rows]), encoding="utf-8")


def read_rows(folder: Path) -> list[Example] | None:
    if not (folder / _ROWS).exists():
        return None
    try:
        return [Example(text, Frame.from_dict(frame)) for text, frame in json.loads((folder / _ROWS).read_bytes())]
    except (OSError, ValueError, TypeError) as error:
        raise damaged(folder, error) from error
