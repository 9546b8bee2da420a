"""A run's files: putting them on disk for good, and telling whether they are still whole."""

from __future__ import annotations

import json
import os
from pathlib import Path

from safetensors import SafetensorError, safe_open

from raf_core.config import CONFIG
from raf_core.pipeline.model_folder import BANK, MANIFEST
from raf_core.portable.result_file import sha256

CHECKSUMS = "checksums.json"
_QUICK = (MANIFEST, BANK, "weights.safetensors")
_TUNED = (*_QUICK, "statistics.safetensors", "encoder.json", "tokenizer.json")
_WITHOUT_CHECKSUMS = {
    "quick": _QUICK,
    "finetune": (*_TUNED, "index.safetensors"),
    "span-pointer": _TUNED,
}
"""The files of each recipe of release 0.1.0, which wrote no checksums."""


def seal(folder: Path) -> None:
    """Record the files' checksums and flush all to disk, so that a power cut cannot leave an empty run."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and path != folder / CHECKSUMS]
    checksums = {path.relative_to(folder).as_posix(): sha256(path) for path in files}
    (folder / CHECKSUMS).write_text(json.dumps(checksums, indent=1), encoding="utf-8")
    for path in (*folder.rglob("*"), folder):
        flush(path)


def flush(path: Path) -> None:
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder.
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def faulty_files(folder: Path, recipe: str) -> dict[str, str]:
    """The files of a run that are ``missing`` or ``damaged``, by their names in its folder."""
    try:
        checksums: dict[str, str | None] = dict(json.loads((folder / CHECKSUMS).read_bytes()))
    except (OSError, ValueError, TypeError):
        present = [path.name for path in folder.glob("*.*")]
        needed = [CHECKSUMS] if CONFIG in present else _WITHOUT_CHECKSUMS.get(recipe, [CHECKSUMS])
        checksums = dict.fromkeys([*needed, *present])
    return {
        name: "damaged" if (folder / name).exists() else "missing"
        for name, checksum in checksums.items()
        if not _is_sound(folder / name, checksum)
    }


def _is_sound(path: Path, checksum: str | None) -> bool:
    try:
        if checksum:
            return sha256(path) == checksum
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".safetensors":
            safe_open(path, "numpy")  # It refuses a file whose length is not what its header says.
    except (OSError, ValueError, SafetensorError):
        return False
    return True
