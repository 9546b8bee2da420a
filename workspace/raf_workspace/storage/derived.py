"""Files that can always be made again: a JSON record with named arrays, in one ``.npz`` without pickle."""

from __future__ import annotations

import hashlib
import json
import uuid
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

_FORMAT = 5  # Raise it when any of these files changes its shape, and the old ones are made again.


def digest(*content: object) -> str:
    """A file name for JSON-able content."""
    return hashlib.blake2b(json.dumps(content, sort_keys=True).encode(), digest_size=12).hexdigest()


def write_derived(path: Path, record: Any, arrays: Mapping[str, np.ndarray] | None = None) -> None:
    """Replace the file in one step, so that a reader never sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    members: dict[str, Any] = {
        "record": np.frombuffer(json.dumps([_FORMAT, record]).encode(), np.uint8),
        **(arrays or {}),
    }
    try:
        with draft.open("wb") as file:
            np.savez(file, **members)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_derived(path: Path) -> tuple[Any, dict[str, np.ndarray]] | None:
    """The record and the arrays, or None if the file is missing or damaged and so must be made again."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as members:
            arrays = dict(members)
        written_as, record = json.loads(arrays.pop("record").tobytes())
        return (record, arrays) if written_as == _FORMAT else None
    except (OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile):
        return None
