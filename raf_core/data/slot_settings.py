"""A slot's settings apart from its phrases, and which of them go with which type."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from raf_core.data.slots import PREFERENCES, SLOT_TYPES, SlotSpec, check_pattern, check_type
from raf_core.errors import KnowledgeError
from raf_core.wording import listed, quoted

PLAIN_SLOT = {name: getattr(SlotSpec(), name) for name in ("type", "closed", "pattern", "min", "max", "prefer")}
"""The settings of a slot of which nothing has been said."""

_BOUNDED = ("number", "duration", "money")
_ONLY_FOR = {
    "closed": ("be closed", tuple(type for type in SLOT_TYPES if type != "free-text")),
    "min": ("have a minimum", _BOUNDED),
    "max": ("have a maximum", _BOUNDED),
    "prefer": ("prefer the past or the future", ("datetime",)),
}
_LARGEST_BOUND = 10**15  # Beyond it, a float no longer holds every whole number.


def applies(setting: str, type: str) -> bool:
    """Whether a setting means anything for a slot of this type."""
    return setting not in _ONLY_FOR or type in _ONLY_FOR[setting][1]


def said_of_slot(settings: Mapping[Any, Any]) -> dict[str, Any]:
    """The settings that are not at their defaults."""
    return {name: said for name, plain in PLAIN_SLOT.items() if (said := settings.get(name, plain)) != plain}


def changed_settings(old: Mapping[Any, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """All of a slot's settings after some are ``given``, or ``KnowledgeError``. A bound of None is no bound.

    A new type drops the old settings that do not go with it.
    """
    type = check_type(given.get("type", old["type"]))
    settings = {
        name: given.get(name, old[name] if applies(name, type) else plain) for name, plain in PLAIN_SLOT.items()
    }
    check_pattern(settings["pattern"])
    if settings["prefer"] not in PREFERENCES:
        raise KnowledgeError(f"A slot cannot prefer {quoted(settings['prefer'])}. Choose from {listed(PREFERENCES)}.")
    low, high = settings["min"], settings["max"] = read_bound(settings["min"]), read_bound(settings["max"])
    if low is not None and high is not None and low > high:
        raise KnowledgeError(f"The minimum, {low}, would be above the maximum, {high}. Change or clear one of them.")
    for name in said_of_slot(settings):
        if not applies(name, type):
            what, types = _ONLY_FOR[name]
            advice = "Leave it open" if name == "closed" else f"Give it the type {' or '.join(types)}"
            raise KnowledgeError(f"A {type} slot cannot {what}. {advice}.")
    return settings


def read_bound(said: Any) -> float | None:
    """A minimum or maximum as it is kept, in which a whole number has no ``.0``. An empty text or ``none`` is None."""
    text = unicodedata.normalize("NFKC", str(said)).replace("\N{MINUS SIGN}", "-").strip().lower()
    if text in ("", "none"):
        return None
    if re.fullmatch(r"-?[1-9]\d{0,2}\.\d\d0", text):
        raise KnowledgeError(f"The bound {text} is unclear. Write {text.replace('.', '')} or {float(text):g}.")
    try:
        if abs(number := float(text)) <= _LARGEST_BOUND:
            return int(number) if number.is_integer() else number
    except ValueError:
        pass
    raise KnowledgeError(f"{quoted(text, 40)} cannot be a bound. Write up to 15 digits, as in 1500 or -2.5.")


def reading_texts(settings: Mapping[str, Any]) -> list[str]:
    """A slot's range and preference in words, where it has them: ``1 to 8``, ``at least 1``, ``prefers the past``."""
    low, high, prefer = settings["min"], settings["max"], settings["prefer"]
    bounds = [f"at {end} {bound}" for end, bound in (("least", low), ("most", high)) if bound is not None]
    return ([f"{low} to {high}"] if bounds[1:] else bounds) + [f"prefers the {prefer}"] * (prefer != "auto")
