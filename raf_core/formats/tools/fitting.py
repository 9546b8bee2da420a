"""Turning an import's tools into intents and slots beside those of a bank, with a note on each thing that changes."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from raf_core.data.bank import Bank
from raf_core.data.frames import Frame, check_label
from raf_core.data.limits import MAX_LABEL_LENGTH, MAX_PHRASE_LENGTH
from raf_core.data.schemas import Property
from raf_core.data.signatures import Argument, Signature
from raf_core.data.tools import description_in, slot_spec, tool_arguments
from raf_core.formats.annotations.spans import intent_label, slot_label
from raf_core.formats.contents import Contents
from raf_core.wording import listed

_NAMED = 8


class _Use(NamedTuple):
    """One tool's argument. ``old`` is its slot so far, with the property that was imported then."""

    intent: str
    path: tuple[str, ...]
    required: bool
    given: Property
    old: tuple[str, Property] | None

    @property
    def plain(self) -> str:
        return slot_label(".".join(self.path))


def intents_by_tool(signatures: Mapping[str, Signature]) -> dict[str, str]:
    return {each.tool["name"]: intent for intent, each in signatures.items() if each.tool}


def with_tools(contents: Contents, bank: Bank) -> tuple[Contents, list[str]]:
    """What was improved in the workspace stays, unless the tool's own definition of that thing has changed."""
    known, notes = intents_by_tool(bank.signatures), list[str]()
    tools = {known.get(tool["name"]) or intent_label(tool["name"]): (tool, domain) for tool, domain in contents.tools}
    uses = {intent: list(_uses(intent, tool, bank, notes)) for intent, (tool, _) in tools.items()}
    slots = _slots_for([use for own in uses.values() for use in own], bank)
    new = replace(
        contents,
        tools=[],
        **{name: getattr(contents, name).copy() for name in ("scenarios", "descriptions", "values", "slots")},
        **{name: getattr(contents, name).copy() for name in ("signatures", "redefined", "moved")},
    )
    for intent, (tool, domain) in tools.items():
        old = bank.signatures.get(intent, Signature())
        if old.tool == tool:
            continue
        arguments = [Argument(slots[intent, use.path], use.required, use.path) for use in uses[intent]]
        own = [each for each in old.arguments if not each.path and each.slot not in {it.slot for it in arguments}]
        new.signatures[intent] = Signature((*arguments, *own), tool)
        new.scenarios.extend([] if old.tool else [(Frame(intent).scenario, domain)])
        if description_in(tool) != description_in(old.tool or {}):
            new.descriptions.setdefault(intent, description_in(tool))
        for use in uses[intent]:
            _define(new, use, slots[intent, use.path], bank)
        if old.tool:
            notes.append(
                f"{tool['name']} changes: {listed(list(_changes(old, tool, uses[intent])))}. Its examples stay."
            )
    if (absent := sorted(name for name, intent in known.items() if intent not in tools)) and known.keys() - absent:
        notes.append(f"These tools are not in the import, and stay as they are: {_some(absent)}.")
    return new, notes


def _uses(intent: str, tool: Mapping[str, Any], bank: Bank, notes: list[str]) -> Iterator[_Use]:
    schema, old = tool["inputSchema"], bank.signatures.get(intent, Signature())
    slots = {each.path: each.slot for each in old.arguments}
    for path, required, obstacle in tool_arguments(schema):
        if obstacle:
            effect = "It is required, so no parse of this tool is sure." if required else "Calls leave it out."
            notes.append(f"The argument {'.'.join(path)!r} of {tool['name']} is {obstacle}, and has no slot. {effect}")
        else:
            before = (slots[path], Property.at(old.tool["inputSchema"], path)) if old.tool and path in slots else None
            yield _Use(intent, path, required, Property.at(schema, path), before)


def _meaning(given: Property) -> str:
    """What two arguments must share to be one slot."""
    return json.dumps([given.name, {key: it for key, it in given.schema.items() if key != "default"}], sort_keys=True)


def _slots_for(uses: list[_Use], bank: Bank) -> dict[tuple[str, tuple[str, ...]], str]:
    """An argument's slot has its name. Where that name means several things, the tool's name follows as its role."""
    imported, taken, slots = {use.intent for use in uses}, {*bank.labels, *bank.slots}, {}
    meanings = {
        argument.slot: _meaning(Property.at(each.tool["inputSchema"], argument.path))
        for intent, each in bank.signatures.items()
        for argument in each.arguments
        if each.tool and argument.path and intent not in imported
    }
    shared = {meaning: slot for slot, meaning in meanings.items()}
    senses = Counter(plain for plain, _ in {(use.plain, _meaning(use.given)) for use in uses})
    own: set[tuple[str, str]] = set()
    for use in sorted(uses, key=lambda use: (not use.old, use.old is not None and use.old[1] != use.given)):
        meaning, is_own = _meaning(use.given), use.plain in bank.takes.get(use.intent, ())
        wanted = [use.old[0]] if use.old else []
        wanted += [use.plain] * is_own + [shared.get(meaning, "")]
        wanted += [use.plain] * (senses[use.plain] == 1 and use.plain not in taken)
        wanted += [
            f"{use.plain}:{use.intent[3:]}"[: MAX_LABEL_LENGTH - 3] + more
            for more in ("", *(f"_{n}" for n in range(2, 99)))
        ]
        slot = next(it for it in wanted if it and meanings.get(it, meaning) == meaning and (use.intent, it) not in own)
        meanings[check_label(slot)], slots[use.intent, use.path] = meaning, slot
        shared.setdefault(meaning, slot)
        own.add((use.intent, slot))
    return slots


def _define(contents: Contents, use: _Use, slot: str, bank: Bank) -> None:
    before = use.old[1] if use.old and use.old[0] == slot else None
    is_shared = not before and any(slot in each.by_slot and each.tool for each in bank.signatures.values())
    if use.old and not before:
        contents.moved.append((use.intent, use.old[0], slot))
    if is_shared:
        return
    if not before or description_in(before.schema) != description_in(use.given.schema):
        contents.descriptions.setdefault(slot, description_in(use.given.schema))
    if not before or slot_spec(before) != slot_spec(use.given):
        contents.slots.setdefault(slot, slot_spec(use.given))
        contents.redefined.update({slot: slot_spec(before)} if before else {})
    samples = given if isinstance(given := use.given.schema.get("examples"), list) else []
    if slot_spec(use.given).type == "text" and not use.given.choices:
        texts = (" ".join(each.split()) for each in samples if isinstance(each, str) and each.isprintable())
        contents.values.setdefault(slot, tuple(each for each in texts if 0 < len(each) <= MAX_PHRASE_LENGTH))


def _changes(old: Signature, tool: Mapping[str, Any], uses: list[_Use]) -> Iterator[str]:
    before, changes = {each.path: each for each in old.arguments if each.path}, []
    if description_in(tool) != description_in(old.tool or {}):
        changes.append("it has a new description")
    for use in uses:
        name, was = ".".join(use.path), before.pop(use.path, None)
        if not (use.old and was):
            changes.append(f"{name} is new{', and required' * use.required}")
            continue
        schemas = use.old[1].schema, use.given.schema
        if keys := sorted(key for key in {*schemas[0], *schemas[1]} if schemas[0].get(key) != schemas[1].get(key)):
            changes.append(f"{name} has another {', '.join(keys)}")
        if was.required != use.required:
            changes.append(f"{name} is {'now' if use.required else 'no longer'} required")
    changes += [f"{each.name} is gone" for each in before.values()]
    return iter(changes or ["details that no slot depends on differ"])


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + ("…" if names[_NAMED:] else "")
