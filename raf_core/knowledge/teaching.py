"""The rows and the bank as a scorer learns from them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.frames import SLOT, worded
from raf_core.data.schemas import Property
from raf_core.data.slots import SlotSpec
from raf_core.data.templates import Slot, read_template


def worded_rows(rows: Iterable[Example]) -> list[Example]:
    """The rows without their implied values, which a later stage adds to the scorer's frames."""
    return [row if (frame := worded(row.gold)) is row.frame else replace(row, frame=frame) for row in rows]


def worded_bank(bank: Bank, rows: Sequence[Example]) -> Bank:
    """The bank with the worded scenarios of rows that imply values, and with each slot's borrowed lists."""
    plain = worded_rows(rows)
    scenarios = {*bank.scenarios} - {row.gold.scenario for row in rows} | {row.gold.scenario for row in plain}
    slots = {**bank.slots, **_with_borrowed_lists(bank)}
    slots |= {slot: replace(slots[slot], part=part) for slot, part in _date_parts(bank)}
    return replace(bank, scenarios=tuple(sorted(scenarios)), slots=slots)


def _date_parts(bank: Bank) -> Iterator[tuple[str, Literal["day", "clock"]]]:
    """Where an intent takes a day and a time of day apart, "tomorrow at 5" is two slots."""
    for signature in bank.signatures.values():
        schema, days, clocks = (signature.tool or {}).get("inputSchema", {}), [], []
        for each in (it for it in signature.arguments if bank.slots.get(it.slot, SlotSpec()).type == "datetime"):
            given = Property.at(schema, each.keys)
            layout = given.layout or ("%M" if given.words[-1] == "time" and "date" not in given.words else "%Y%M")
            days += [each.slot] * ("%M" not in layout)
            clocks += [each.slot] * ("%Y" not in layout)
        if days and clocks:
            yield from ((slot, "day") for slot in days)
            yield from ((slot, "clock") for slot in clocks)


def _with_borrowed_lists(bank: Bank) -> dict[str, SlotSpec]:
    """``{@list:slot}`` shows that the list's phrases fill the slot. Where lists differ, a phrase has no one value."""
    borrowed: defaultdict[str, set[str]] = defaultdict(set)
    for template in bank.templates:
        for node in read_template(template).references:
            if isinstance(node, Slot) and node.source != node.label and str(node.source).startswith(SLOT):
                borrowed[node.label].add(str(node.source))
    specs = {}
    for label, lists in borrowed.items():
        own, phrases = bank.slots.get(label, SlotSpec()), dict[str, str]()
        for phrase, value in (
            pair for name in sorted(lists & bank.slots.keys()) for pair in bank.slots[name].phrases.items()
        ):
            phrases[phrase] = value if phrases.get(phrase, value) == value else ""
        specs[label] = replace(own, phrases={**phrases, **own.phrases})
    return specs
