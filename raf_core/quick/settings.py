"""The settings of the ``quick`` recipe."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from raf_core.errors import ModelError


@dataclass(frozen=True)
class Settings:
    """``epochs`` and ``batch_size`` of 0, and dropouts of None, are chosen from the number of rows."""

    epochs: float = 0.0
    batch_size: int = 0
    learning_rate: float = 3e-3
    size: int = 192
    dropout: float | None = None
    word_dropout: float | None = None


def make_settings(overrides: Mapping[str, Any]) -> Settings:
    """The defaults with these values, which may be numbers or their text."""
    settings, names = Settings(), [field.name for field in fields(Settings)]
    for name, value in overrides.items():
        if name not in names:
            raise ModelError(f"The quick recipe has no setting {name!r}. Choose from {', '.join(names)}.")
        try:
            number = int(value) if isinstance(getattr(settings, name), int) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = -1
        low, high = (0, 0.99) if "dropout" in name else (8, 4096) if name == "size" else (0, 100_000)
        if not low <= number <= high:
            raise ModelError(f"The setting {name} cannot be {value!r}. Give a number from {low} to {high:,}.")
        settings = replace(settings, **{name: number})
    return replace(settings, size=settings.size // 2 * 2)
