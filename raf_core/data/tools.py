"""From a tool's definition to slots, and from an intent back to a definition."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from raf_core.data.bank import Bank
from raf_core.data.limits import MAX_UTTERANCE_LENGTH
from raf_core.data.schemas import Property, Schema, simplified
from raf_core.data.signatures import Argument, Signature
from raf_core.data.slot_settings import applies, read_bound
from raf_core.data.slots import SlotSpec, check_pattern, check_phrase
from raf_core.errors import KnowledgeError

_DEEPEST = 3  # Objects within objects.
_PATTERNS = {
    "email": r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    "uri": r"[a-z][a-z+]*://\S*[\w/]",
    "uuid": r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "ipv4": r"\d{1,3}(?:\.\d{1,3}){3}",
}
_JSON_TYPES = {"number": "number", "money": "number", "duration": "number", "boolean": "boolean"}


def tool_arguments(schema: Schema) -> Iterator[tuple[tuple[str, ...], bool, str]]:
    """For each property: its path, whether it is required, and what it is if no slot can hold it."""

    def walk(parent: Schema, path: tuple[str, ...], is_needed: bool) -> Iterator[tuple[tuple[str, ...], bool, str]]:
        for key, given in parent.get("properties", {}).items():
            own, place = simplified(given, schema), (*path, key)
            required, single = is_needed and key in parent.get("required", ()), Property.at(schema, place)
            if own.get("properties") and len(place) < _DEEPEST:
                yield from walk(own, place, required)
            elif single.schema.get("type") in ("object", "array") or "properties" in single.schema:
                yield place, required, "a list of objects or lists" if single.is_list else "an object of no fixed shape"
            else:
                yield place, required, "" if key.strip() else "nameless"

    return walk(simplified(schema, schema), (), True)


def slot_spec(given: Property) -> SlotSpec:
    """A list, pattern or bound that a slot cannot have is left to the schema, against which every call is checked."""
    type, schema, choices = given.type, given.schema, given.choices
    said: dict[str, Any] = {}
    with suppress(KnowledgeError):
        if type == "text" and choices:
            said = {"closed": True, "phrases": {(phrase := check_phrase(str(each))): phrase for each in choices}}
        elif type == "text" and (pattern := _whole_pattern(schema)):
            said = {"closed": True, "pattern": check_pattern(pattern)}
        elif applies("min", type):
            bounds = (min(map(float, choices)), max(map(float, choices))) if choices else _bounds(schema)
            said = dict(zip(("min", "max"), map(read_bound, bounds), strict=True))
            said = {} if None not in bounds and bounds[0] > bounds[1] else said
    return SlotSpec(type, said.pop("closed", type not in ("text", "free-text", "boolean")), **said)


def _whole_pattern(schema: Schema) -> str:
    pattern = str(schema.get("pattern", ""))
    return pattern if pattern[:1] + pattern[-1:] == "^$" else _PATTERNS.get(str(schema.get("format")), "")


def _bounds(schema: Schema) -> tuple[Any, Any]:
    low, high, above, below = (
        bound if type(bound := schema.get(key)) in (int, float) else None
        for key in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
    )
    if schema.get("type") == "integer":
        above, below = None if above is None else math.floor(above) + 1, None if below is None else math.ceil(below) - 1
    return above if low is None else low, below if high is None else high


def description_in(schema: Mapping[str, Any]) -> str:
    """A tool's or a property's description, as much of it as a label holds."""
    return " ".join(str(schema.get("description") or "").replace("\0", " ").split())[:MAX_UTTERANCE_LENGTH].strip()


def with_paths(signature: Signature) -> Signature:
    """A slot that was taken from a tool and is added again is its argument of that name again."""
    if not signature.tool:
        return signature
    paths = {
        ".".join(path): path for path, _, obstacle in tool_arguments(signature.tool["inputSchema"]) if not obstacle
    }
    free = {name: path for name, path in paths.items() if all(each.path != path for each in signature.arguments)}
    arguments = (replace(it, path=it.path or free.pop(it.name.partition(":")[0], ())) for it in signature.arguments)
    return replace(signature, arguments=tuple(arguments))


def signature_of(bank: Bank, intent: str) -> Signature:
    """The intent's own signature; without one, it takes the slots of its scenarios and needs none."""
    return bank.signatures.get(intent) or Signature(tuple(map(Argument, bank.takes.get(intent, ()))))


def single_arguments(bank: Bank) -> dict[str, set[str]]:
    """For each tool's intent, the slots that its schema takes once at most."""
    return {
        intent: {it.slot for it in each.arguments if not Property.at(each.tool["inputSchema"], it.keys).is_list}
        for intent, each in bank.signatures.items()
        if each.tool
    }


def tool_definition(bank: Bank, intent: str) -> dict[str, Any]:
    """The intent as an MCP tool: what was imported, with today's descriptions, slots and required slots."""
    signature = signature_of(bank, intent)
    tool = dict(signature.tool or {"name": intent[3:], "description": bank.describe(intent)})
    schema = root = tool.get("inputSchema", {"type": "object", "properties": {}})
    for argument in signature.arguments:
        added = None if argument.path and signature.tool else _property(bank, argument.slot)
        old = description_in(added or Property.at(root, argument.path).schema)
        described = {"description": new} if (new := bank.descriptions.get(argument.slot, old)) != old else {}
        # A nested property may be required of an object that is not, which its argument does not show.
        required = argument.required or (None if argument.path[1:] else False)
        schema = _edited(schema, root, argument.keys, (added or {}) | described, required)
    if bank.descriptions.get(intent, description_in(tool)) != description_in(tool):
        tool["description"] = bank.descriptions[intent]
    return tool | {"inputSchema": schema}


def _edited(parent: Schema, root: Schema, path: Sequence[str], more: Schema, required: bool | None) -> dict[str, Any]:
    """The schema with more said of one property. Only what must change is written out."""
    key, plain = path[0], simplified(parent, root)
    old = plain.get("properties", {}).get(key, {})
    old = old if isinstance(old, Mapping) else {}
    new = _edited(old, root, path[1:], more, required) if path[1:] else {**old, **more}
    needed = list(dict.fromkeys(plain.get("required", [])))
    if required and key not in needed:
        needed.append(key)
    elif required is False and key in needed:
        needed.remove(key)
    if new == old and key in plain.get("properties", {}) and needed == plain.get("required", []):
        return dict(parent)
    own = dict(parent if "properties" in parent and "allOf" not in parent else plain)
    own["properties"] = {**own.get("properties", {}), key: new}
    return own | ({"required": needed} if needed or "required" in own else {})


def _property(bank: Bank, slot: str) -> dict[str, Any]:
    spec = bank.slots.get(slot, SlotSpec())
    schema: dict[str, Any] = {"type": _JSON_TYPES.get(spec.type, "string"), "description": bank.describe(slot)}
    if spec.type == "text" and spec.closed and spec.phrases and not spec.pattern:
        schema["enum"] = sorted(set(filter(None, spec.phrases.values())))
    return schema | {name: it for name, it in (("minimum", spec.min), ("maximum", spec.max)) if it is not None}
