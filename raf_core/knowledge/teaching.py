"""The rows and the bank as a scorer learns from them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.frames import SLOT, worded
from raf_core.data.slots import SlotSpec
from raf_core.data.templates import Slot, read_template


def worded_rows(rows: Iterable[Example]) -> list[Example]:
    """The rows without their implied values, which a later stage adds to the scorer's frames."""
    return [row if (frame := worded(row.gold)) is row.frame else replace(row, frame=frame) for row in rows]


def worded_bank(bank: Bank, rows: Sequence[Example]) -> Bank:
    """The bank with the worded scenarios of rows that imply values, and with each slot's borrowed lists."""
    plain = worded_rows(rows)
    scenarios = {*bank.scenarios} - {row.gold.scenario for row in rows} | {row.gold.scenario for row in plain}
    return replace(bank, scenarios=tuple(sorted(scenarios)), slots={**bank.slots, **_with_borrowed_lists(bank)})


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
