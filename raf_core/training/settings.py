"""A recipe's settings, and the one validator of what users type for them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from typing import Any, TypeVar

from raf_core.errors import ModelError

SHAPE = (
    "size",
    "pooling",
    "decoder_layers",
    "decoder_heads",
    "retriever",
    "fusion",
    "shared_encoder",
    "verify",
    "form",
)
"""The settings that decide what weights mean. A run that starts from another takes them from it."""


@dataclass(frozen=True)
class Settings:
    """Each field of a subclass is made by ``setting``. ``__post_init__`` may refuse a combination."""


SettingsType = TypeVar("SettingsType", bound=Settings)


def setting(default: Any, help: str, *, low: float = 0, high: float = math.inf, choices: tuple[str, ...] = ()) -> Any:
    """A field whose type is its default's. None is a fraction that the recipe chooses from the data."""
    return field(default=default, metadata={"help": help, "low": low, "high": high, "choices": choices})


def override(settings: SettingsType, overrides: Mapping[str, Any], recipe: str) -> SettingsType:
    """The settings with ``overrides``, whose values may be strings as typed. Raises ``ModelError``."""
    known = {item.name: item for item in fields(settings)}
    values = {}
    for name, value in overrides.items():
        if (item := known.get(name.replace("-", "_"))) is None:
            close = get_close_matches(name, known, 1)
            advice = (
                f"Did you mean {close[0]}?"
                if close
                else f"Choose from {', '.join(known)}."
                if known
                else "It has none."
            )
            raise ModelError(f"The {recipe} recipe has no setting {name!r}. {advice}")
        kind = float if item.default is None else type(item.default)
        is_unset = value is None and item.default is None
        values[item.name] = None if is_unset else _read_value(item.name, value, kind, item.metadata)
    return replace(settings, **values)


def list_settings(settings: Settings) -> list[tuple[str, Any, str]]:
    """Each setting's name, value and meaning."""
    return [(item.name, getattr(settings, item.name), item.metadata["help"]) for item in fields(settings)]


def read_pairs(typed: str) -> dict[str, str]:
    """Settings typed on one line as ``name=value``."""
    pairs = {}
    for pair in " ".join(typed.replace(",", " ").split()).replace(" =", "=").replace("= ", "=").split():
        name, _, value = pair.partition("=")
        if not value:
            raise ModelError(f"The setting {pair!r} has no value. Write settings as name=value, such as epochs=20.")
        pairs[name] = value
    return pairs


def _read_value(name: str, value: Any, kind: type, rules: Mapping[str, Any]) -> Any:
    typed = str(value).strip().lower()
    if kind is bool:
        if typed in ("true", "on", "yes", "1", "false", "off", "no", "0"):
            return typed in ("true", "on", "yes", "1")
        wanted = "true or false"
    elif kind is str:
        if typed in rules["choices"]:
            return typed
        wanted = f"one of {', '.join(rules['choices'])}"
    else:
        try:
            number = float(typed)
        except ValueError:
            number = math.nan
        if rules["low"] <= number <= min(rules["high"], 1e9) and kind(number) == number:
            return kind(number)
        bounds = f"from {rules['low']} to {rules['high']}" if rules["high"] < math.inf else f"of {rules['low']} or more"
        wanted = f"a {'whole ' * (kind is int)}number {bounds}"
    raise ModelError(f"The setting {name} must be {wanted}, but is {value!r}.")
