"""Files that a page received, kept until a job has read them."""

from __future__ import annotations

import shutil
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from uuid import uuid4

from raf_core.errors import FormatError
from raf_workspace.storage.store import Store

_KEPT_SECONDS = 24 * 3600


def keep_upload(store: Store, files: Iterable[tuple[str, bytes]]) -> str:
    """Keep files, each a name and its bytes, and return the upload's id. Uploads of earlier days are dropped."""
    for earlier in (store.derived / "uploads").glob("*"):
        if time.time() - int(earlier.name.partition("-")[0]) > _KEPT_SECONDS:
            drop_upload(store, earlier.name)
    upload, seen = f"{int(time.time())}-{uuid4().hex[:12]}", Counter[str]()
    for given, content in files:
        # Readers go by files' names and neighbours, so they lie together, unless two share a name.
        name = PureWindowsPath(given).name.lstrip(".") or "upload"
        path = upload_folder(store, upload) / str(seen[name.casefold()]) / name
        seen[name.casefold()] += 1
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except (OSError, ValueError) as error:
            drop_upload(store, upload)
            reason = getattr(error, "strerror", None) or error
            raise FormatError(f"{name} cannot be kept for reading ({reason}). Rename it, or free some space.") from None
    return upload


def upload_paths(store: Store, upload: str) -> list[Path]:
    if not (paths := sorted(upload_folder(store, upload).glob("*/*"))):
        raise FormatError("The uploaded files are no longer here. Upload them again.")
    return paths


def upload_folder(store: Store, upload: str) -> Path:
    return store.derived / "uploads" / upload


def drop_upload(store: Store, upload: str) -> None:
    shutil.rmtree(upload_folder(store, upload), ignore_errors=True)
