"""The result file: a model folder and the record of its training. It is data only, and is checked as it is read."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from raf_core.errors import ModelError
from raf_core.portable.archives import unpacking_fault
from raf_core.portable.job_file import JOB, files_under, new_zip
from raf_core.wording import quoted

FORMAT_VERSION = 1
_RESULT, _MODEL = "result.json", "model"
_MODEL_FILE = re.compile(rf"{_MODEL}/((?:[\w-]+/)*[\w-][\w.-]*\.(?:json|safetensors|onnx))", re.ASCII)
_LARGEST_RECORD = 10**7


@dataclass(frozen=True)
class TrainingRecord:
    """How a model was trained. Each point of ``curve`` has the metrics of a ``Progress``."""

    encoder: str
    device: str
    settings: dict[str, Any]
    curve: list[dict[str, float]]
    seconds: float


@dataclass(frozen=True)
class Result:
    """``origin`` is the job's, and ``files`` gives the SHA-256 of each file of the model."""

    origin: dict[str, Any]
    record: TrainingRecord
    files: dict[str, str]


def write_result(path: Path, model: Path, origin: dict[str, Any], record: TrainingRecord) -> None:
    files = files_under(model, _MODEL)
    result = Result(origin, record, {name: sha256(file) for name, file in files.items()})
    with new_zip(path) as archive:
        archive.writestr(_RESULT, json.dumps({"format_version": FORMAT_VERSION, **asdict(result)}))
        for name, file in files.items():
            archive.write(file, name, zipfile.ZIP_STORED)


def is_result(path: Path) -> bool:
    """Whether a file is meant as a result: one that is whole, one cut short, or the job given in its place."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _RESULT in archive.namelist() or {JOB, "__main__.py"} <= set(archive.namelist())
    except zipfile.BadZipFile:
        with path.open("rb") as file:
            return file.read(30 + len(_RESULT))[30:] == _RESULT.encode()  # The name in a zip's first header.
    except OSError:
        return False


def read_result(path: Path, folder: Path, title: str | None = None) -> Result:
    """Unpack the model into ``folder``. Raises ``ModelError``, which calls the file ``title``."""
    title = title or str(path)
    try:
        with zipfile.ZipFile(path) as archive:
            folder.mkdir(parents=True, exist_ok=True)
            # A job does not compress its model, but people zip it again. Weights hardly shrink, and JSON to a fifth.
            if fault := unpacking_fault(archive, folder, allowance=32 * 10**6, ratio=10):
                raise ModelError(f"{title} {fault}")
            result = _read_record(archive, title)
            for name, digest in result.files.items():
                if not (allowed := _MODEL_FILE.fullmatch(name)):
                    raise ModelError(f"{title} holds {quoted(name)}, which no model has. Run the job again.")
                (target := folder / allowed[1]).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(name) as source, target.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
                if sha256(target) != digest:
                    raise ValueError(f"{name} has changed")
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise ModelError(f"{title} is damaged or incomplete ({cause}). Copy it again, or run the job again.") from error
    return result


def _read_record(archive: zipfile.ZipFile, title: str) -> Result:
    from pydantic import TypeAdapter  # The machine that trains, and so writes results, need not have it.

    if _RESULT not in archive.namelist():
        what = "is the job itself" if JOB in archive.namelist() else "is not the result of a job"
        raise ModelError(f"{title} {what}. Give the file that running the job wrote.")
    with archive.open(_RESULT) as file:
        data = json.loads(file.read(_LARGEST_RECORD), parse_constant=int)  # int refuses NaN and Infinity.
    if data["format_version"] > FORMAT_VERSION:
        raise ModelError(f"{title} comes from a newer version. Upgrade RAF Workbench.")
    result = TypeAdapter(Result).validate_python(data)
    if not all(point.keys() >= {"epoch", "loss"} for point in result.record.curve):
        raise ValueError("its curve lacks an epoch or a loss")
    return result


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
