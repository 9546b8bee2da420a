"""From a resolved frame to a call, or to the problems that keep it from fitting its tool's schema."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from raf_core.data.bank import Bank
from raf_core.data.frames import SLOT, Frame
from raf_core.data.schemas import Property, Schema
from raf_core.data.signatures import Signature
from raf_core.data.slots import Problem
from raf_core.data.tools import tool_definition
from raf_core.knowledge.folding import phrase_key
from raf_core.knowledge.typed_values import SECONDS
from raf_core.knowledge.units import currencies_of, unit_key
from raf_core.knowledge.validation import faults

if TYPE_CHECKING:
    from jsonschema import ValidationError

_CURRENCIES = ("dollars", "euros", "yen", "rupees", "cents")


class Call(NamedTuple):
    """What a program runs for a frame."""

    name: str
    arguments: dict[str, Any]

    def __str__(self) -> str:
        given = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in self.arguments.items())
        return f"{self.name}({', '.join(given)})"


def make_call(frame: Frame, text: str, bank: Bank, known: Sequence[Problem] = ()) -> tuple[Call, list[Problem]]:
    """The call, and its problems beside the ``known`` ones. A tool's call has no argument that its schema refuses."""
    signature = bank.signatures.get(frame.label, Signature())
    said = {node.label for node in frame.walk() if not node.is_leaf or _meaning(node, text) is not None}
    problems = [Problem(slot, "missing") for slot in signature.required if slot not in said]
    if not signature.tool:
        return _plain_call(frame, text), problems
    schema, arguments = tool_definition(bank, frame.label)["inputSchema"], dict[str, Any]()
    refused = {each.slot for each in known if each.kind != "ambiguous"}
    for argument in signature.arguments:
        leaves = [leaf for leaf in frame.leaves() if leaf.label == argument.slot and _meaning(leaf, text) is not None]
        if not leaves or argument.slot in refused:
            continue
        wanted = Property.at(schema, argument.keys)
        values = list(dict.fromkeys(_typed(leaf, text, wanted, bank.locale) for leaf in leaves))
        if None in values:
            problems.append(Problem(argument.slot, "unresolved"))
            continue
        problems += [Problem(argument.slot, "ambiguous")] * (len(values) > 1 and not wanted.is_list)
        _parent(arguments, argument.keys)[argument.keys[-1]] = values if wanted.is_list else values[0]
    troubled = {each.slot for each in (*known, *problems)}
    more = [each for each in _made_valid(arguments, schema, signature, frame.label) if each.slot not in troubled]
    return Call(signature.tool["name"], arguments), problems + more


def _plain_call(frame: Frame, text: str) -> Call:
    return Call(frame.label[3:], _plain_arguments(frame, text))


def _plain_arguments(node: Frame, text: str) -> dict[str, Any]:
    uses: defaultdict[str, list[Any]] = defaultdict(list)
    for slot in node.children:
        if slot.is_leaf:
            uses[slot.label[3:]] += [each for each in [_meaning(slot, text)] if each is not None]
        elif all(child.is_intent for child in slot.children):
            uses[slot.label[3:]] += [_plain_call(child, text)._asdict() for child in slot.children]
        else:
            uses[slot.label[3:]].append(_plain_arguments(slot, text))
    return {name: own if own[1:] else own[0] for name, own in uses.items() if own}


def _meaning(leaf: Frame, text: str) -> Any:
    """A leaf's value, period or recurrence, else its words; None if it is empty."""
    if leaf.value is not None:
        return leaf.value
    period = dict(zip(("from", "to"), leaf.period, strict=True)) if leaf.period else None
    if leaf.rrule:
        return {"rrule": leaf.rrule, **period} if period else leaf.rrule
    return period or leaf.text_in(text).strip() or None


def _typed(leaf: Frame, text: str, wanted: Property, locale: str) -> str | float | None:
    """The leaf as the argument's JSON type; None if it cannot be that."""
    value, kind = _meaning(leaf, text), wanted.schema.get("type")
    if wanted.layout is not None and wanted.type == "datetime" and (leaf.value is not None or leaf.period):
        return _date(leaf, wanted.layout)
    if isinstance(value, dict | list):
        return None
    if isinstance(value, int | float) and not isinstance(value, bool):
        if (value := _in_its_unit(value, leaf.unit, wanted, locale)) is None:
            return None
        value = int(value) if float(value).is_integer() else value
    written = str(value).lower() if isinstance(value, bool) else str(value)
    choices = [each for each in wanted.schema.get("enum", ()) if isinstance(each, str | int | float)]
    for is_like in (lambda each: str(each) == written, lambda each: _choice_key(each) == _choice_key(written)):
        for choice in filter(is_like, choices):
            return choice
    return written if kind == "string" else value


def _choice_key(value: Any) -> str:
    text = str(value)
    return str(float(text)) if re.fullmatch(r"-?\d+(\.\d+)?", text) else phrase_key(text)


def _in_its_unit(number: float, unit: str | None, wanted: Property, locale: str) -> float | None:
    """Two hours are 120 where the argument counts minutes. Euros are no answer where it counts dollars."""
    if unit in SECONDS and wanted.time_unit:
        return number * SECONDS[unit] / SECONDS[wanted.time_unit]
    if unit and unit.isupper():
        words = (it for it in re.findall(r"\w+", f"{wanted.description} {' '.join(wanted.words).upper()}") if it[2:])
        named = {currencies_of(locale).get(unit_key(it)) for it in words if it.isupper() or it.lower() in _CURRENCIES}
        if named - {None} and unit not in named:
            return None
    return number


def _date(leaf: Frame, layout: str) -> str | None:
    """Nothing is made up: a day gives no time, and a week gives no day."""
    if leaf.rrule:
        return None if layout else leaf.rrule
    first, last = leaf.period or (leaf.value, leaf.value)
    if not layout:
        return f"{first or '..'}/{last or '..'}" if leaf.period else str(first)
    has_clock = "%M" in layout
    if not (isinstance(first, str) and isinstance(last, str)) or first[:10] != last[:10]:
        return None
    if has_clock and (leaf.period or "T" not in first):
        return None
    try:
        moment = datetime.fromisoformat(first)
        if "%z" not in layout:
            return moment.strftime(layout)
        zoned = (moment if moment.tzinfo else moment.astimezone()).isoformat(timespec="seconds")
    except (ValueError, OverflowError):
        return None
    return zoned if "%Y" in layout else zoned.partition("T")[2]


def _parent(arguments: dict[str, Any], path: Sequence[str]) -> dict[str, Any]:
    for key in path[:-1]:
        arguments = arguments.setdefault(key, {})
    return arguments


def _made_valid(arguments: dict[str, Any], schema: Schema, signature: Signature, intent: str) -> list[Problem]:
    """Take out the arguments that the schema refuses, and say why."""
    slots, problems = {each.keys: each.slot for each in signature.arguments}, []
    for fault in faults(schema, arguments):
        path = tuple(key for key in fault.absolute_path if isinstance(key, str))
        if path in slots:
            _parent(arguments, path).pop(path[-1], None)
            problems.append(Problem(slots[path], _kind(fault)))
        elif fault.validator == "required" and isinstance(fault.instance, Mapping):
            lacking = ((*path, key) for key in fault.validator_value if key not in fault.instance)
            for place in lacking:
                inside = [
                    each.slot for each in signature.arguments if each.required and each.keys[: len(place)] == place
                ]
                problems += [Problem(slot, "missing") for slot in inside or [slots.get(place, SLOT + ".".join(place))]]
        else:  # A rule about several arguments, such as "one of these two".
            problems.append(Problem(intent, "missing" if fault.validator else "unresolved"))
    return list(dict.fromkeys(problems))


def _kind(fault: ValidationError) -> Literal["unlisted", "out_of_range", "unresolved"]:
    if fault.validator in ("enum", "const"):
        return "unlisted"
    return "out_of_range" if re.match(r"m(in|ax|ultiple)|exclusive", str(fault.validator)) else "unresolved"
