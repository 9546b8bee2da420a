"""The model folder: ``parser.json``, ``bank.json``, and the files of the engine that they name.

Everything is JSON, safetensors or ONNX, so opening a folder runs none of its contents.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from raf_core.data.bank import Bank
from raf_core.errors import KnowledgeError, ModelError

FORMAT_VERSION = 2
"""Format 2 added the bank's slots, phrasings and off-topic intents. Format 1 reads as having none."""

MANIFEST, BANK = "parser.json", "bank.json"


@dataclass(frozen=True)
class Manifest:
    """``engine`` names the code that runs the folder, ``recipe`` how it was trained; ``config`` is the engine's own."""

    engine: str
    recipe: str
    encoder: str
    config: Mapping[str, Any] = field(default_factory=dict)


def write_model_folder(folder: Path, manifest: Manifest, bank: Bank) -> None:
    """Write the two JSON files. The engine adds its weights."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in ((BANK, bank.to_dict()), (MANIFEST, {"format_version": FORMAT_VERSION, **asdict(manifest)})):
        (folder / name).write_text(json.dumps(data, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


def read_model_folder(folder: Path) -> tuple[Manifest, Bank]:
    if not (folder / MANIFEST).is_file():
        problem = f"has no {MANIFEST}" if folder.is_dir() else "is not a folder"
        raise ModelError(f"{folder} {problem}. Give a folder that `raf package` wrote, or a run's folder.")
    try:
        data = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if data["format_version"] > FORMAT_VERSION:
            raise ModelError(
                f"The model in {folder} has format {data['format_version']}, and this version of RAF Workbench reads "
                f"up to {FORMAT_VERSION}. Upgrade RAF Workbench."
            )
        manifest = Manifest(data["engine"], data["recipe"], data["encoder"], data["config"])
        return manifest, Bank.from_dict(json.loads((folder / BANK).read_text(encoding="utf-8")))
    except (OSError, ValueError, KeyError, TypeError, AttributeError, KnowledgeError) as error:
        raise damaged(folder, error) from error


def damaged(folder: Path, cause: Exception) -> ModelError:
    return ModelError(f"The model in {folder} is damaged ({cause}). Restore it from a backup, or train again.")
