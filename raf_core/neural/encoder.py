"""Finding and opening a pretrained encoder, given as a hub name or a folder."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from raf_core.errors import ModelError

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_SMALL_FILES = ["*.json", "*.model", "vocab.txt", "merges.txt"]
_WEIGHTS = (["model.safetensors", "model-*.safetensors"], ["pytorch_model.bin"])


def encoder_name(name: str) -> str:
    """The name to store: a folder's absolute path, so that it is found from anywhere, or the hub name."""
    path = Path(name).expanduser()
    return str(path.resolve()) if name and path.is_dir() else name


def encoder_folder(name: str) -> Path:
    """The folder with the encoder's files. A hub name is downloaded once, and then needs no network."""
    path = Path(name).expanduser()
    if name and path.is_dir():
        if not (path / "config.json").is_file():
            raise cannot_load(name, "the folder has no config.json")
        return path
    # A mistyped path must not become a download.
    if not _HUB_NAME.fullmatch(name) or (len(path.parts) > 1 and path.parent.is_dir()):
        raise cannot_load(name, "there is no such folder")

    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from huggingface_hub.utils import disable_progress_bars

    try:
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _is_complete(Path(config).parent):
            return Path(config).parent
        with disable_progress_bars():
            for weights in _WEIGHTS:
                folder = Path(snapshot_download(name, allow_patterns=_SMALL_FILES + weights, ignore_patterns=["*/*"]))
                if _is_complete(folder):
                    return folder
    except Exception as error:
        problem = (
            f"it is not a folder, and Hugging Face has no such model or cannot be reached ({type(error).__name__})"
        )
        raise cannot_load(name, problem) from error
    raise cannot_load(name, "its page on Hugging Face lacks PyTorch weights or a tokenizer")


def _is_complete(folder: Path) -> bool:
    def has(patterns: list[str]) -> bool:
        return any(next(folder.glob(pattern), None) for pattern in patterns)

    return has([*_WEIGHTS[0], *_WEIGHTS[1]]) and has(["tokenizer.json", "vocab.*", "*.model"])


def load_pretrained(name: str) -> tuple[Any, Any]:
    """The encoder's transformers model, in float32, and its fast tokenizer."""
    folder = encoder_folder(name)

    from transformers import AutoModel, AutoTokenizer
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        # On CUDA, kernels would be fetched from the Hub and run: downloaded code, and a failure with no network.
        model = AutoModel.from_pretrained(folder, dtype="float32", trust_remote_code=False, use_kernels=False)
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:
        raise cannot_load(name, first_line(error)) from error
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise cannot_load(name, "its tokenizer does not give character offsets")
    return (model.get_encoder() if model.config.is_encoder_decoder else model), tokenizer


def first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")


def cannot_load(name: str, problem: str) -> ModelError:
    return ModelError(
        f"The encoder {name!r} cannot be loaded: {problem}. Give the name of a text encoder on Hugging Face, or the "
        "folder of one. The first use of a name needs the network."
    )
