"""Which encoder a model reads with, and how."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from raf_core.encoder.hub import POOLING, cannot_load, encoder_folder, encoder_name

TUNED_CONFIG, TUNED_WEIGHTS = "encoder.json", "encoder.safetensors"
"""A tuned encoder's files in its run's folder, beside ``tokenizer.json``."""

_POOLINGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max", "lasttoken": "last"}
_E5 = re.compile(r"\be5-(?:small|base|large)\b(?!-instruct)")


@dataclass(frozen=True)
class EncoderSpec:
    """``name`` is a hub name or a folder, and ``fingerprint`` identifies its files.

    ``pooling`` (mean, cls, max or last) makes the sentence vector, and ``prefix`` goes before every text.
    ``tuned`` is the run folder whose weights replace the pretrained ones.
    """

    name: str
    fingerprint: str = ""
    pooling: str = "mean"
    prefix: str = ""
    tuned: Path | None = field(default=None, compare=False)


def encoder_spec(name: str) -> EncoderSpec:
    """A pretrained encoder, read as its sentence-transformers files say. Without them, it is pooled by the mean."""
    name = encoder_name(name)
    folder = encoder_folder(name)

    def read(file: str) -> dict[str, Any]:
        try:
            return dict(json.loads((folder / file).read_bytes())) if (folder / file).is_file() else {}
        except (ValueError, TypeError) as error:
            raise cannot_load(name, f"its {file} is not a JSON object") from error

    modes, prompts = read(POOLING), read("config_sentence_transformers.json")
    named = {*_POOLINGS.items(), *((kind, kind) for kind in _POOLINGS.values())}
    chosen = sorted(
        kind for mode, kind in named if modes.get(f"pooling_mode_{mode}") or modes.get("pooling_mode") == mode
    )
    # Utterances are compared with each other, for which E5's makers prescribe the query prefix in prose only.
    prefix = (prompts.get("prompts") or {}).get(prompts.get("default_prompt_name"), "")
    prefix = prefix or ("query: " if _E5.search(name.lower()) else "")
    return EncoderSpec(name, fingerprint(folder), next(iter(chosen), "mean"), prefix)


def fingerprint(folder: Path) -> str:
    """Identifies an encoder by its files' contents, wherever they lie, reading a sample of the large ones."""
    digest = hashlib.blake2b(b"features 1", digest_size=10)
    if (folder / TUNED_WEIGHTS).is_file():
        config, weights = folder / TUNED_CONFIG, [folder / TUNED_WEIGHTS]
    else:
        config = folder / "config.json"
        weights = sorted(folder.glob("model*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))
    for path in [config, *folder.glob("tokenizer.json"), *weights]:
        size = path.stat().st_size
        with path.open("rb") as file:
            for start in range(0, size, max(size // 64, 16_384)):
                file.seek(start)
                digest.update(file.read(16_384))
    return digest.hexdigest()
