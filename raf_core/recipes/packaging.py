"""Writing a self-contained model folder from a run."""

from __future__ import annotations

import shutil
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from raf_core.errors import ModelError
from raf_core.pipeline.scorer import DEFAULT_THRESHOLD, Engine
from raf_core.pipeline.model_folder import read_model_folder, write_model_folder
from raf_core.recipes import find_recipe


def write_package(
    source: Path,
    engine: Engine,
    folder: Path,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    strict: bool = False,
    int8: bool = False,
) -> None:
    """Write ``engine``, which was loaded from the run folder ``source`` and may have another bank, into ``folder``."""
    manifest, _ = read_model_folder(source)
    folder.mkdir(parents=True, exist_ok=True)
    if exporter := find_recipe(manifest.recipe).exporter:
        manifest = resolve_name(exporter)(engine, folder, int8)
    elif int8:
        raise ModelError(f"A {manifest.recipe} run cannot be packaged as int8. Leave that option out.")
    else:
        shutil.copytree(source, folder, dirs_exist_ok=True)
    # A folder's place on this machine is of no use where the package is going.
    encoder = Path(manifest.encoder).name if Path(manifest.encoder).is_absolute() else manifest.encoder
    config = {**manifest.details, "threshold": threshold, "strict": strict}
    write_model_folder(folder, replace(manifest, encoder=encoder, config=config), engine.bank)
