"""Turning an import's logged calls into examples, and into phrases of their slots."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from raf_core.data.bank import Bank, build_bank
from raf_core.data.examples import Example, identity
from raf_core.data.expectations import Expectation
from raf_core.data.frames import Frame, worded
from raf_core.data.limits import MAX_COUNT
from raf_core.data.proposals import labelled_by, proposed
from raf_core.data.slots import SlotSpec
from raf_core.formats.annotations.spans import intent_label
from raf_core.formats.contents import Contents, LoggedCall
from raf_core.formats.tools.fitting import intents_by_tool, with_tools
from raf_core.knowledge.logged_calls import Aligned, align_call
from raf_core.progress import OnProgress, Progress
from raf_core.wording import listed, plural

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


def with_calls(contents: Contents, bank: Bank, on_progress: OnProgress) -> tuple[Contents, list[str]]:
    """A call whose arguments all have their place is an example. Any other waits in the inbox, with a proposal."""
    joined, notes = _joined(bank, contents), list[str]()
    known = {*intents_by_tool(joined.signatures), *(intent[3:] for intent in joined.takes)}
    if unknown := [call for call in contents.calls if call.name not in known]:
        contents, _ = with_tools(replace(contents, tools=list(_inferred(unknown))), joined)
        names = listed(sorted({call.name for call in unknown})[:8])
        notes.append(f"There is no definition of {names}, so its calls gave its arguments. Import the tool list too.")
        joined = _joined(bank, contents)
    intents, examples = intents_by_tool(joined.signatures), {identity(row): row for row in contents.examples}
    synonyms: Counter[tuple[str, str, str]] = Counter()
    unplaced: Counter[str] = Counter()
    for done, call in enumerate(contents.calls):
        on_progress(Progress("Finding the words of the calls' arguments", done, len(contents.calls)))
        row, aligned = _example(call, intents.get(call.name) or intent_label(call.name), joined)
        twin = examples.get(key := identity(row))
        examples[key] = replace(twin, count=min(twin.count + 1, MAX_COUNT)) if twin else row
        synonyms.update(aligned.synonyms if row.split == "train" else ())
        unplaced.update(aligned.unplaced)
    if unplaced:
        waiting = plural(sum(bool(proposed(row)) for row in examples.values()), "call")
        names = listed([name for name, _ in unplaced.most_common(5)])
        notes.append(f"The inbox gets {waiting} with an argument whose words were not found, such as {names}.")
    return replace(contents, calls=[], examples=list(examples.values()), slots=_taught(contents, synonyms)), notes


def _joined(bank: Bank, contents: Contents) -> Bank:
    """The bank as it will be after the import, as far as calls need it."""
    slots = dict(bank.slots)
    for slot, spec in contents.slots.items():
        old = slots.get(slot, SlotSpec())
        settings = spec if slot in contents.redefined or replace(spec, phrases={}) != SlotSpec() else old
        slots[slot] = replace(settings, phrases={**old.phrases, **spec.phrases})
    scenarios = [*bank.scenarios, *(scenario for scenario, _ in contents.scenarios)]
    signatures = {**bank.signatures, **contents.signatures}
    return build_bank(
        contents.examples, scenarios, slots=slots, locale=contents.locale or bank.locale, signatures=signatures
    )


def _inferred(calls: Sequence[LoggedCall]) -> Iterable[tuple[dict[str, Any], str]]:
    """A definition for each tool, with the types of the values that it was called with."""
    for name, domain in {call.name: call.example.domain for call in calls}.items():
        schema = _schema_of([call.arguments for call in calls if call.name == name])
        yield {"name": name, "inputSchema": schema | {"type": "object"}}, domain


def _schema_of(values: Sequence[Any]) -> dict[str, Any]:
    if objects := [each for each in values if isinstance(each, dict)]:
        keys = dict.fromkeys(key for each in objects for key in each)
        return {"type": "object", "properties": {key: _schema_of([it.get(key) for it in objects]) for key in keys}}
    if lists := [each for each in values if isinstance(each, list)]:
        return {"type": "array", "items": _schema_of([item for each in lists for item in each])}
    types = {_JSON_TYPES[type(each)] for each in values if each is not None}
    return {"type": types.pop() if len(types) == 1 else "number" if types == {"integer", "number"} else "string"}


def _example(call: LoggedCall, intent: str, bank: Bank) -> tuple[Example, Aligned]:
    row = call.example
    aligned = align_call(row.text, intent, call.arguments, bank, call.now)
    if call.earlier and aligned.unplaced and (frame := worded(aligned.frame)).children:
        # A call at the end of a conversation also has what was said before. This turn adds only its own words.
        before = align_call(call.earlier, intent, call.arguments, bank, call.now).unplaced
        if set(before).isdisjoint(aligned.unplaced):
            aligned, asked = replace(aligned, frame=frame, unplaced=[]), (each.label for each in frame.children)
            row = replace(row, meta=Expectation.of(asked if call.earlier.endswith("?") else (), intent).into(row.meta))
    if aligned.unplaced:
        lacking = {name: _argument(call.arguments, name) for name in aligned.unplaced}
        return labelled_by(row, call.model, Frame(intent, aligned.frame.children), lacking=lacking), aligned
    return labelled_by(replace(row, frame=aligned.frame), call.model), aligned


def _argument(arguments: Any, name: str) -> Any:
    for key in [name] if name in arguments else name.split("."):
        arguments = arguments.get(key) if isinstance(arguments, dict) else None
    return arguments


def _taught(contents: Contents, synonyms: Counter[tuple[str, str, str]]) -> dict[str, SlotSpec]:
    """A phrase that the calls give several values gets the commonest."""
    phrases: defaultdict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
    for (slot, phrase, value), _ in synonyms.most_common():
        phrases[slot].setdefault(phrase.casefold(), (phrase, value))
    slots = dict(contents.slots)
    for slot, own in phrases.items():
        old = slots.get(slot, SlotSpec())
        slots[slot] = replace(old, phrases={**dict(own.values()), **old.phrases})
    return slots
