"""The model folder: ``parser.json``, ``bank.json``, the config, and the files of the scorer that they name.

Everything is JSON, safetensors or ONNX, so opening a folder runs none of its contents.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.errors import ModelError, reading_model

FORMAT_VERSION = 3
"""Format 2 added the bank's slots, phrasings and off-topic intents; format 3 the config and the exact matches."""

MANIFEST, BANK = "parser.json", "bank.json"


@dataclass(frozen=True)
class Manifest:
    """``engine`` names the code that reads the folder, and ``details`` is that code's own.

    ``recipe`` says how the model was trained, and ``version`` is the format that the folder is in.
    """

    engine: str
    recipe: str
    encoder: str
    details: Mapping[str, Any] = field(default_factory=dict)
    version: int = FORMAT_VERSION


def write_model_folder(folder: Path, manifest: Manifest, bank: Bank, config: Config) -> None:
    """Write the files that every model has. The scorer adds its weights."""
    folder.mkdir(parents=True, exist_ok=True)
    config.write(folder)
    named = {"engine": manifest.engine, "recipe": manifest.recipe, "encoder": manifest.encoder}
    described = {"format_version": FORMAT_VERSION, **named, "config": manifest.details}
    for name, data in ((BANK, bank.to_dict()), (MANIFEST, described)):
        (folder / name).write_text(json.dumps(data, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        problem = f"has no {MANIFEST}" if folder.is_dir() else "is not a folder"
        raise ModelError(f"{folder} {problem}. Give a folder that `raf package` wrote, or a run's folder.")
    with reading_model(folder):
        data = json.loads((folder / MANIFEST).read_bytes())
        if data["format_version"] > FORMAT_VERSION:
            raise ModelError(
                f"The model in {folder} has format {data['format_version']}, and this version of RAF Workbench reads "
                f"up to {FORMAT_VERSION}. Upgrade RAF Workbench."
            )
        return Manifest(data["engine"], data["recipe"], data["encoder"], data["config"], data["format_version"])


def read_model_folder(folder: Path) -> tuple[Manifest, Bank]:
    manifest = read_manifest(folder)
    with reading_model(folder):
        return manifest, Bank.from_dict(json.loads((folder / BANK).read_bytes()))


def read_config(folder: Path, manifest: Manifest) -> Config:
    """The folder's config. Formats 1 and 2 had none, and get the values that were in the code at that time."""
    with reading_model(folder):
        if manifest.version >= 3:
            return Config.read(folder)
        config = Config.from_dict(json.loads(files(__package__).joinpath("format2.json").read_bytes()))
        least = manifest.details.get("threshold", config.split.least_familiarity)
        return replace(config, split=replace(config.split, least_familiarity=least))
