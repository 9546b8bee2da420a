"""The settings of the ``quick`` recipe."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from raf_core.errors import ModelError

MEANINGS = {
    "epochs": "Passes over the train rows",
    "batch_size": "Rows in a step",
    "learning_rate": "The peak rate",
    "size": "The head's width; a run that starts from another keeps that one's",
    "dropout": "The share of the head's units hidden in training",
    "word_dropout": "The share of words hidden in training",
}


@dataclass(frozen=True)
class Settings:
    """What is left at 0 or None here is chosen from the number of rows."""

    epochs: float = 0.0
    batch_size: int = 0
    learning_rate: float = 0.0
    size: int = 0
    dropout: float | None = None
    word_dropout: float | None = None


def make_settings(overrides: Mapping[str, Any]) -> Settings:
    """The defaults with these values, which may be numbers or their text."""
    settings, names = Settings(), [field.name for field in fields(Settings)]
    for name, value in overrides.items():
        if name not in names:
            raise ModelError(f"The quick recipe has no setting {name!r}. Choose from {', '.join(names)}.")
        try:
            number: Any = int(value) if isinstance(getattr(settings, name), int) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = -1
        low, high = (0, 0.99) if "dropout" in name else (8, 4096) if name == "size" else (0, 100_000)
        if not low <= number <= high:
            raise ModelError(f"The setting {name} cannot be {value!r}. Give a number from {low} to {high:,}.")
        settings = replace(settings, **{name: number})
    return replace(settings, size=settings.size // 2 * 2)
