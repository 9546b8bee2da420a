"""Finding a pretrained encoder, given as a hub name or a folder."""

from __future__ import annotations

import errno
import os
import re
from pathlib import Path

from raf_core.errors import ModelError
from raf_core.libraries import describe_unexpected
from raf_core.wording import listed

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
POOLING = "1_Pooling/config.json"
_REVISIONS = {DEFAULT_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"}
"""Pinned, so that a new upload cannot change anyone's live parser."""
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_SHARD = re.compile(r"(model|pytorch_model)-\d{5}-of-(\d{5})\.(safetensors|bin)")
_SMALL_FILES = ["*.json", "*.model", "vocab.txt", "merges.txt"]
_WEIGHTS = (["model.safetensors", "model-*.safetensors"], ["pytorch_model.bin", "pytorch_model-*.bin"])
_GIVE_ANOTHER = "Give the name of a text encoder on Hugging Face, or the folder of one."
CARRIED_ENCODER = "RAF_CARRIED_ENCODER"
"""The variable in which a job file names its own copy of the encoder. The model keeps the name that it has at home."""


def encoder_name(name: str) -> str:
    """The name to store: a folder's absolute path, so that it is found from anywhere, or the hub name."""
    path = Path(name).expanduser()
    return str(path.resolve()) if name and path.is_dir() else name


def encoder_folder(name: str) -> Path:
    """The folder with the encoder's files. A hub name is downloaded once, and then needs no network."""
    path = Path(os.environ.get(CARRIED_ENCODER) or name).expanduser()
    if name and path.is_dir():
        if not (path / "config.json").is_file():
            raise cannot_load(name, "the folder has no config.json")
        if shards := _missing_shards(path):
            raise cannot_load(name, f"the folder lacks {listed(shards)}", "Copy or download the whole model again.")
        return path
    # A mistyped path must not become a download.
    if not _HUB_NAME.fullmatch(name) or (len(path.parts) > 1 and path.parent.is_dir()):
        raise cannot_load(name, "there is no such folder")

    failure = None
    # The main branch serves where the pinned revision cannot be had: from a mirror, or from an earlier download.
    for revision in dict.fromkeys([_REVISIONS.get(name), None]):
        try:
            if folder := _snapshot(name, revision):
                return folder
        except Exception as error:
            failure = error
    if failure:
        raise _not_downloaded(name, failure) from failure
    raise cannot_load(name, "its page on Hugging Face lacks PyTorch weights or a tokenizer")


def _snapshot(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from huggingface_hub.utils import disable_progress_bars

    config = try_to_load_from_cache(name, "config.json", revision=revision)
    if isinstance(config, str) and _is_complete(Path(config).parent):
        return Path(config).parent
    with disable_progress_bars():
        for weights in _WEIGHTS:
            # Of the subfolders, only the pooling's is wanted.
            files, skipped = _SMALL_FILES + weights, ["[!1]*/*"]
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=files, ignore_patterns=skipped))
            if _is_complete(folder):
                return folder
    return None


def _not_downloaded(name: str, error: Exception) -> ModelError:
    if isinstance(error, ImportError | TypeError | AttributeError):  # These come of the library, not of the network.
        return cannot_load(name, "huggingface-hub failed", describe_unexpected(error))
    from huggingface_hub import constants, errors

    if isinstance(error, errors.GatedRepoError):
        return cannot_load(name, "it is gated", "Accept its terms on Hugging Face, and put your token in HF_TOKEN.")
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return cannot_load(name, "it is not a folder, and Hugging Face has no such public model")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS):
        advice = "Make room there, or set HF_HOME to a folder that has some."
        return cannot_load(name, f"{constants.HF_HUB_CACHE} cannot be written ({error.strerror})", advice)
    why, cure = "Hugging Face cannot be reached", "Connect to the network"
    if constants.HF_HUB_OFFLINE:
        why, cure = "HF_HUB_OFFLINE forbids downloads", "Unset that and start the program again"
    return cannot_load(
        name,
        f"it has not been wholly downloaded yet, and {why}",
        f"{cure}; one download is enough. Or copy the model's folder from another machine, and give that folder as "
        "the encoder.",
    )


def _is_complete(folder: Path) -> bool:
    def has(patterns: list[str]) -> bool:
        return any(next(folder.glob(pattern), None) for pattern in patterns)

    has_parts = has([*_WEIGHTS[0], *_WEIGHTS[1]]) and has(["tokenizer.json", "vocab.*", "*.model"])
    return has_parts and not _missing_shards(folder)


def _missing_shards(folder: Path) -> list[str]:
    """The files of a sharded model that a download left out. Each shard's name says how many there are."""
    names = {path.name for path in folder.iterdir() if path.is_file()}
    wanted = set()
    for shard in filter(None, map(_SHARD.fullmatch, names)):
        stem, total, suffix = shard.groups()
        wanted |= {f"{stem}-{number:05}-of-{total}.{suffix}" for number in range(1, int(total) + 1)}
        wanted.add(f"{stem}.{suffix}.index.json")
    return sorted(wanted - names)


def encoder_files(name: str) -> list[Path]:
    """The files that loading the encoder may read, its sentence-transformers pooling included."""
    folder = encoder_folder(name)
    weights = next((kind for kind in _WEIGHTS if any(any(folder.glob(pattern)) for pattern in kind)), [])
    return sorted({path for pattern in (*_SMALL_FILES, *weights, POOLING) for path in folder.glob(pattern)})


def first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")


def cannot_load(name: str, problem: str, advice: str = _GIVE_ANOTHER) -> ModelError:
    return ModelError(f"The encoder {name!r} cannot be loaded: {problem}. {advice}")
