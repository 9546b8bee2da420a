"""The job file: a zip that Python runs, with a request, this package's code, and the models that the request needs."""

from __future__ import annotations

import json
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from raf_core.encoder.hub import encoder_files, encoder_folder
from raf_core.pipeline.model_folder import read_manifest
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.recipes import find_recipe
from raf_core.training.request import TrainingRequest

JOB, PARENT, ENCODER = "job.json", "parent", "encoder"
_CODE = Path(__file__).parents[1]


def write_job(
    request: TrainingRequest,
    path: Path,
    origin: Mapping[str, Any],
    *,
    with_encoder: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> None:
    """``origin`` is JSON that comes back in the result. An encoder that is a folder here always travels."""
    recipe = find_recipe(request.recipe)
    on_progress(Progress("Writing the job file"))
    models = files_under(request.parent, PARENT) if request.parent else {}
    # A run that tuned its encoder holds it.
    parent = read_manifest(request.parent) if request.parent else None
    if not (parent and find_recipe(parent.recipe).tunes_encoder):
        preset = request.preset or recipe.default_preset(has_gpu=True)
        encoder = parent.encoder if parent else request.encoder or recipe.preset(preset).encoder
        if with_encoder or Path(encoder).is_dir():
            folder = encoder_folder(encoder)
            models |= {f"{ENCODER}/{file.relative_to(folder).as_posix()}": file for file in encoder_files(encoder)}
            # The other machine must not choose a preset whose encoder is not the one that came.
            request = request if request.encoder else replace(request, preset=preset)
    bare = replace(request, parent=None, cache=None, checkpoints=None)
    with new_zip(path) as archive:
        archive.write(Path(__file__).with_name("bootstrap.py"), "__main__.py")
        archive.write(_CODE / "libraries.py", "raf_libraries.py")
        for name, file in files_under(_CODE, _CODE.name).items():
            archive.write(file, name)
        archive.writestr("requirements.txt", "\n".join(requirements(request)) + "\n")
        archive.writestr(JOB, json.dumps({"request": bare.to_dict(), "origin": origin}))
        for done, (name, file) in enumerate(models.items()):
            on_progress(Progress("Writing the job file", done, len(models)))
            archive.write(file, name, zipfile.ZIP_STORED)


def requirements(request: TrainingRequest) -> list[str]:
    """What pip must install for a request. The libraries of what authors know are needed only where they know it."""
    slots = request.bank.slots.values()
    has_ranges = any(".." in template for template in request.bank.templates)  # As in {1..9:n}
    has_types = has_ranges or any(slot.is_typed for slot in slots)
    needed = {
        "torch>=2.11 transformers>=5.17 huggingface-hub>=1.14 numpy>=2.0 cachetools>=5.0 rapidfuzz>=4.0": True,
        "scipy>=1.17 threadpoolctl>=3.5": not find_recipe(request.recipe).is_paper,
        "rstr>=4": any(slot.pattern for slot in slots),
        "babel>=2.14 simplemma>=2.0 unicode-rbnf>=2.4 wordfreq>=3.1": has_types or any(slot.phrases for slot in slots),
        "recognizers-text-date-time==1.0.2a2 recognizers-text-number==1.0.2a2 datedelta>=1.4 emoji>=1.7,<2": has_types,
        "dateparser>=1.2 python-dateutil>=2.9 tzdata>=2024.1": has_types,
    }
    return [library for libraries, is_needed in needed.items() if is_needed for library in libraries.split()]


def read_job(path: Path) -> tuple[TrainingRequest, dict[str, Any]]:
    """The request, which names no folder yet, and its origin."""
    with zipfile.ZipFile(path) as archive:
        job = json.loads(archive.read(JOB))
    return TrainingRequest.from_dict(job["request"]), job["origin"]


def unpack_models(path: Path, folder: Path) -> None:
    """Make ``folder`` anew, with the job's ``PARENT`` and ``ENCODER`` folders if it has them."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder, [name for name in archive.namelist() if name.split("/")[0] in (PARENT, ENCODER)])


def files_under(folder: Path, prefix: str) -> dict[str, Path]:
    """A folder's files, by the names that they have in a zip."""
    files = (file for file in sorted(folder.rglob("*")) if file.is_file() and "__pycache__" not in file.parts)
    return {f"{prefix}/{file.relative_to(folder).as_posix()}": file for file in files}


@contextmanager
def new_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """A zip that appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    try:
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            yield archive
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
