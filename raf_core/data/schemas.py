"""What a tool's JSON Schema says of its arguments, in the terms of slots."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from raf_core.data.descriptions import automatic_description

Schema = Mapping[str, Any]

_DEEPEST = 8  # References within references. A schema may refer to itself.
_LAYOUT = re.compile(
    r"\b(?:Y{4}(?P<a>[-/.]?)MM(?P=a)DD|(?:MM(?P<b>[-/.])DD(?P=b)|DD(?P<c>[-/.])MM(?P=c))Y{4})"
    r"(?:[T ]HH:MM(?::SS)?)?|\bHH:MM(?::SS)?(?: ?AM/PM)?",
    re.IGNORECASE,
)
_CODES = {"YYYY": "%Y", "HH:MM": "%H:%M", "MM": "%m", "DD": "%d", "SS": "%S", "AM/PM": "%p"}
_FORMATS = {"date": "%Y-%m-%d", "time": "%H:%M:%S%z", "date-time": "%Y-%m-%dT%H:%M:%S%z"}
_NAMED = {"datetime": "", "timestamp": "", "deadline": "", "date": "%Y-%m-%d", "time": ""}
_MONEY = re.compile(r"\b(?:money|monetary|price|cost|fare|budget|salary|dollars|euros|(?-i:USD|EUR|GBP))\b", re.I)
_TIME_UNIT = re.compile(r"\b(?:in|of) (second|minute|hour|day|week)s\b|\b(second|minute|hour|day|week)s$")


def simplified(schema: Any, root: Schema, depth: int = 0) -> dict[str, Any]:
    """A schema with its reference followed, and without the choice of null. A union of constants is an enum."""
    if not isinstance(schema, Mapping) or depth > _DEEPEST:
        return {}
    own = dict(schema)
    parts = [_referred(own.pop("$ref"), root)] if "$ref" in own else []
    parts += own.pop("allOf") if isinstance(own.get("allOf"), list) else []
    for key in (key for key in ("anyOf", "oneOf") if isinstance(own.get(key), list)):
        choices = [each for it in own[key] if (each := simplified(it, root, depth + 1)).get("type") != "null"]
        if all("enum" in each for each in choices):
            choices = [{"enum": [value for each in choices for value in each["enum"]]}]
        if len(choices) == 1:
            parts += choices
            del own[key]
    for part in (simplified(each, root, depth + 1) for each in parts):
        properties = {**part.get("properties", {}), **own.get("properties", {})}
        required = [*part.get("required", []), *own.get("required", [])]
        own = part | own | ({"properties": properties, "required": required} if properties else {})
    if "const" in own:
        own["enum"] = [own.pop("const")]
    if isinstance(own.get("type"), list) and len(types := [each for each in own["type"] if each != "null"]) == 1:
        own["type"] = types[0]
    return own


def _referred(reference: Any, root: Schema) -> Any:
    """Only a place in the same schema is followed."""
    if not isinstance(reference, str) or not reference.startswith("#"):
        return None
    place: Any = root
    for key in unquote(reference).split("/")[1:]:
        place = place.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(place, Mapping) else None
    return place


@dataclass(frozen=True)
class Property:
    """One argument. ``schema`` is that of a single value, also where the argument ``is_list``."""

    name: str
    schema: Schema
    is_list: bool = False

    @classmethod
    def at(cls, root: Schema, path: Sequence[str]) -> Property:
        own = simplified(root, root)
        for key in path:
            own = simplified(own.get("properties", {}).get(key), root)
        if own.get("type") != "array":
            return cls(path[-1], own)
        outer = {key: own[key] for key in ("description", "title", "enum") if key in own}
        return cls(path[-1], simplified(own.get("items"), root) | outer, True)

    @property
    def description(self) -> str:
        return str(self.schema.get("description") or "")

    @property
    def choices(self) -> list[Any]:
        """The values of its enum that a request may state. One that stands for "any" is what leaving it out means."""
        values = [each for each in self.schema.get("enum", ()) if isinstance(each, str | int | float)]
        return [each for each in values if str(each).strip() and not self.is_unset(each)]

    def is_unset(self, value: Any) -> bool:
        """Whether a call with this value says no more than one without it."""
        is_any = re.sub(r"[\W_]", "", str(value)).lower() in ("dontcare", "none", "null", "")
        return value is None or value in ("", []) or (is_any and value == self.schema.get("default", "dontcare"))

    @property
    def type(self) -> str:
        """The slot type. A string is a date, a sum or a message where its format, description or name says so."""
        kind, said = self.schema.get("type"), {str(each).lower() for each in self.choices}
        if kind == "boolean" or (said and said <= {"true", "false"}):
            return "boolean"
        if said:
            return "number" if all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", each) for each in said) else "text"
        words = self.words
        is_money = bool(_MONEY.search(f"{' '.join(words)}. {self.description}"))
        if kind in ("integer", "number"):
            return "money" if is_money and words[:2] != ["number", "of"] and kind == "number" else "number"
        if self.layout is not None:
            return "datetime"
        if words[-1] in ("amount", "price", "cost", "fare", "budget", "balance") and is_money:
            return "money"
        if words[-1] in ("message", "body", "content", "text", "note", "notes", "comment"):
            return "free-text"
        return "number" if words[:2] == ["number", "of"] else "text"

    @property
    def words(self) -> list[str]:
        return automatic_description(f"SL:{self.name}").split() or [""]

    @property
    def layout(self) -> str | None:
        """How ``strftime`` writes a date of this argument; empty for ISO 8601, and None if it holds no date."""
        if isinstance(format := self.schema.get("format"), str) and format in _FORMATS:
            return _FORMATS[format]
        if written := _LAYOUT.search(self.description):
            layout = re.sub("|".join(_CODES), lambda code: _CODES[code[0]], written[0].upper())
            return layout.replace("%H", "%I") if "%p" in layout else layout
        words = self.words
        word = words[0] if words[1:2] == ["of"] else words[-1]
        return "" if words[-2:] == ["date", "time"] else _NAMED.get(word)

    @property
    def time_unit(self) -> str | None:
        """The unit that a number counts, as in ``duration_minutes`` or "The wait, in seconds"."""
        said = _TIME_UNIT.search(" ".join(self.words)) or _TIME_UNIT.search(self.description.lower())
        return (said[1] or said[2]) if said else None
