"""The limit on unpacking a result or a backup. These can be of any size, so the limit is on how much they swell."""

from __future__ import annotations

import shutil
import zipfile
from pathlib import Path


def unpacking_fault(archive: zipfile.ZipFile, folder: Path, *, allowance: int, ratio: int) -> str | None:
    """Why a zip must not be unpacked into a folder, as the end of a sentence about it; None if it may.

    It may unpack to ``allowance`` bytes more than ``ratio`` times its own size.
    """
    members = archive.infolist()
    # zipfile stops at a member's stated size. With other methods, it first inflates all that it has read in memory.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        return "is compressed by an unusual method. Give the file as it was written."
    # An empty file takes up room too.
    size, packed = sum(max(member.file_size, 4096) for member in members), Path(str(archive.filename)).stat().st_size
    if size > allowance + ratio * packed:
        return (
            f"would unpack from {packed / 1e6:,.1f} MB to {size / 1e6:,.0f} MB, which is far more than a real one "
            "does. Give the file as it was written."
        )
    if size > shutil.disk_usage(folder).free:
        return f"unpacks to {size / 1e6:,.0f} MB, for which the disk has no room. Free some."
    return None
