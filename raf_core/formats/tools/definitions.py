"""Reading tool definitions of any maker into MCP's form, and writing a list of them."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from raf_core.data.bank import build_bank
from raf_core.data.examples import check_data
from raf_core.data.frames import check_label
from raf_core.data.signatures import Signature
from raf_core.data.templates import template_slots
from raf_core.data.tools import tool_definition
from raf_core.errors import FrameError, KnowledgeError
from raf_core.formats.annotations.spans import intent_label
from raf_core.formats.collector import Collector, Where
from raf_core.formats.contents import Contents
from raf_core.formats.losses import Losses
from raf_core.formats.text.json_documents import Place, json_lines, member, parse_json
from raf_core.knowledge.validation import check_schema

_LISTS = (("tools",), ("result", "tools"), ("functions",), ("functionDeclarations",), ("function_declarations",), ())
_SCHEMA_KEYS = ("inputSchema", "input_schema", "parameters")
# Type names of Python and of Google's APIs, which hand-written schemas often have.
_TYPES = {"dict": "object", "list": "array", "tuple": "array", "float": "number", "int": "integer"}
_TYPES |= {"str": "string", "bool": "boolean"}
SIGNATURE_KEYS = {"intent", "takes", "tool"}


def is_tool(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    item = item["function"] if isinstance(item.get("function"), dict) else item
    # Dialogflow's intents have a list of parameters.
    return "name" in item and any(isinstance(item.get(key), dict) for key in _SCHEMA_KEYS)


def _is_service(item: Any) -> bool:
    return isinstance(item, dict) and item.keys() >= {"service_name", "slots", "intents"}


def tools_place(root: Any) -> Place | None:
    """Where a document lists tools or SGD's services, if it does."""
    for place in _LISTS:
        part = root
        for key in place:
            part = part.get(key) if isinstance(part, dict) else None
        if isinstance(part, list) and (
            any(is_tool(it) or _is_service(it) for it in part) or (place and _are_bare(part))
        ):
            return place
    return None


def _are_bare(items: list[Any]) -> bool:
    """Tools that take no arguments need no schema."""
    return all(isinstance(each, dict) and each.keys() & {"name", "function"} for each in items)


def is_definition(item: Any) -> bool:
    return is_tool(item) or _is_service(item)


def read_tools(out: Collector) -> None:
    try:
        root = out.source.json.root
    except FrameError:
        if not all(line.startswith("{") and line.endswith("}") for _, line in json_lines(out.source.text)):
            raise
        out.each(json_lines(out.source.text), lambda line: take_tool(out, parse_json(line)))
        return
    place = tools_place(root)
    items: list[tuple[Where, Any]] = [(1, root)] if place is None else list(out.source.json.items(*place))
    names = Counter(
        intent.get("name") if isinstance(intent, dict) and isinstance(intent.get("name"), str) else None
        for _, item in items
        if _is_service(item) and isinstance(item["intents"], list)
        for intent in item["intents"]
    )
    out.each(items, lambda item: _take_service(out, item, names) if _is_service(item) else take_tool(out, item))


def take_tool(out: Collector, item: Any, domain: str | None = None) -> None:
    kind, given = member(item, "type", str, "function"), member(item, "function", dict, item)
    if kind not in ("function", "custom") and not is_tool(item):
        out.note(f"The built-in tool {kind[:40]!r} has no schema, and was left out.")
        return
    name = member(given, "name", str)
    check_label(intent_label(name))
    check_data(given, f"The tool {name[:60]}")
    stated = next((member(given, key, dict, None) for key in _SCHEMA_KEYS if key in given), None)
    schema = _standard(stated or {"type": "object", "properties": {}}, out, name)
    try:
        check_schema(schema)
    except KnowledgeError as error:
        raise KnowledgeError(f"The tool {name[:60]} cannot be read. {error}") from None
    described = {"description": text} if (text := member(given, "description", str, "")) else {}
    rest = {key: each for key, each in given.items() if key in ("title", "annotations", "outputSchema", "_meta")}
    out.add_tool({"name": name, **described, "inputSchema": schema, **rest}, domain)


def _standard(part: Any, out: Collector, tool: str) -> Any:
    """The schema with standard type names, and without references to other files."""
    if isinstance(part, list):
        return [_standard(each, out, tool) for each in part]
    if not isinstance(part, dict):
        return part
    own = dict(part)
    for key in part.keys() - {"default", "enum", "const", "examples"}:
        if key in ("properties", "$defs", "definitions") and isinstance(part[key], dict):
            own[key] = {name: _standard(each, out, tool) for name, each in part[key].items()}
        else:
            own[key] = _standard(part[key], out, tool)
    if isinstance(kind := own.get("type"), str):
        own["type"] = _TYPES.get(kind.lower(), kind.lower())
        if own["type"] == "any":
            del own["type"]
    if isinstance(reference := own.get("$ref"), str) and not reference.startswith("#"):
        out.note(f"The schema of {tool} refers to {reference[:80]!r}, which was not fetched. That part takes anything.")
        del own["$ref"]
    return own


def _take_service(out: Collector, service: dict[str, Any], names: Counter[str | None]) -> None:
    """An intent's name gets its service's in front if another service has it too."""
    domain, slots = member(service, "service_name", str), {}
    for slot in member(service, "slots", list):
        values = member(slot, "possible_values", list, [])
        schema = {"type": "string", "description": member(slot, "description", str, "")}
        listed = {"enum" if slot.get("is_categorical") else "examples": values} if values else {}
        slots[member(slot, "name", str)] = schema | listed
    for intent in member(service, "intents", list):
        name, required = member(intent, "name", str), member(intent, "required_slots", list, [])
        optional = member(intent, "optional_slots", dict, {})
        if unknown := [each for each in (*required, *optional) if not isinstance(each, str) or each not in slots]:
            raise FrameError(f"The intent {name} takes {str(unknown[0])[:40]!r}, which is no slot of {domain}. Add it.")
        properties = {each: slots[each] for each in required}
        properties |= {each: slots[each] | {"default": default} for each, default in optional.items()}
        schema = {"type": "object", "properties": properties, "required": required}
        tool = {"name": f"{domain}_{name}" if names[name] > 1 else name, "description": intent.get("description")}
        take_tool(out, tool | {"inputSchema": schema}, domain)


def read_signatures(out: Collector) -> None:
    """The file of a whole-domain export."""

    def read(line: str) -> None:
        intent = check_label(intent_label(member(record := parse_json(line), "intent", str)))
        out.contents.signatures[intent] = signature = Signature.from_dict(record)
        if signature.tool:
            check_schema(signature.tool["inputSchema"])

    out.each(json_lines(out.source.text), read)


def write_tools(contents: Contents, losses: Losses) -> Iterator[str]:
    """Every intent that is not off-topic, as MCP lists tools."""
    scenarios = [scenario for scenario, _ in contents.scenarios]
    rows = [row for row in contents.examples if row.frame]
    phrased: dict[str, list[str]] = {}
    for intent, template in contents.phrasings:
        phrased.setdefault(intent, []).extend(template_slots(template))
    signatures = {intent: Signature().taking(slots, ()) for intent, slots in phrased.items()}
    described = {label: text for label, text in contents.descriptions.items() if text}
    scenarios += [each for intent, own in signatures.items() for each in own.scenarios(intent)]
    bank = build_bank(rows, scenarios, described, slots=contents.slots, signatures=contents.signatures)
    tools = [tool_definition(bank, intent) for intent in bank.takes if intent not in contents.off_topic]
    losses.left_out = len(contents.examples)
    losses.say("A tool list holds no examples, phrasings or synonyms.")
    if any(not child.is_leaf for row in rows for child in row.gold.children):
        losses.say("Nested intents are not in it: their slots are listed as the outer intent's.")
    yield json.dumps({"tools": tools}, ensure_ascii=False, indent=2) + "\n"
