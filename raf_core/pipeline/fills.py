"""Whether some words may fill a slot of a phrasing, and at what cost."""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

from raf_core.config import StatedConfig
from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.data.slots import SlotSpec
from raf_core.data.templates import ANY_WORDS, Range, Slot
from raf_core.data.words import whole_span
from raf_core.knowledge.resolving import allows, look_up, resolve
from raf_core.knowledge.typed_values import read_number
from raf_core.pipeline.reading import Reading

_PLAIN, _NUMBER = SlotSpec(), SlotSpec("number")
_ANY_TIME = datetime(2000, 1, 1)  # Only values that do not depend on the clock are read here.


class Cost(NamedTuple):
    """What a match leaves unexplained by literal and listed text. The least wins, field by field.

    ``unlisted``, ``free`` and ``typed`` count characters, and the others count slots. A literal is surer than a listed
    phrase, so ``listed`` counts too. A list that the template names is surer than the slot's own, which is ``general``.
    """

    unlisted: int = 0
    mistyped: int = 0
    free: int = 0
    typed: int = 0
    respaced: int = 0
    listed: int = 0
    general: int = 0

    @property
    def is_exact(self) -> bool:
        return not (self.unlisted or self.mistyped)

    def plus(self, other: Cost) -> Cost:
        return Cost(*map(int.__add__, self, other))


class Fill(NamedTuple):
    """``leaf`` has a value only where the phrasing itself gives one, by a range or a list of its own."""

    leaf: Frame
    cost: Cost
    is_out_of_range: bool = False


def fill_slot(slot: Slot, reading: Reading, first: int, last: int, bank: Bank, config: StatedConfig) -> Fill | None:
    """The slot over the reading's key from ``first`` to ``last``; None if it cannot hold those words."""
    text, size, source = reading.text, last - first, slot.source
    spans, words = reading.spans(first, last), (reading.edges >> first & (1 << size) - 1).bit_count()
    is_whole = reading.edges >> first & reading.edges >> last & 1
    spec = _NUMBER if isinstance(source, Range) else bank.slots.get(source, _PLAIN)

    def leaf(span: tuple[int, int], value: object = None) -> Frame:
        return Frame(slot.label, (), *span, value)

    if source == ANY_WORDS or spec.type == "free-text":
        return Fill(leaf(whole_span(text, *spans[0])), Cost(free=size)) if is_whole else None
    if words > config.longest_value:
        return None
    if isinstance(source, Range):
        said = read_number(text[slice(*spans[0])], bank.locale)  # A unit is for the template to say.
        if not said or said.unit or not isinstance(number := said.value, int | float):
            return None
        value = round(number * source.factor, 9)
        fill = Fill(leaf(spans[0], int(value) if value == int(value) else value), Cost(typed=size))
        return fill if number in source else Fill(fill.leaf, Cost(unlisted=1, typed=size), True)
    found = ((listed, span) for span in spans if (listed := look_up(spec, text[slice(*span)], bank.locale)))
    listed, span = max(found, key=lambda pair: pair[0].strength, default=(None, spans[0]))
    is_own = source == slot.label or spec.type == "datetime"
    value = None if is_own or not listed else resolve(spec, text[slice(*span)], _ANY_TIME, bank.locale)
    general = int(source == slot.label)
    if listed and listed.strength >= config.as_listed:
        return Fill(leaf(span, value), Cost(respaced=int(listed.strength < 1), listed=1, general=general))
    if listed and is_whole:
        return Fill(leaf(span, value), Cost(mistyped=1, listed=1, general=general))
    for each in spans if (spec.is_typed or spec.pattern) and not listed else ():
        if allows(spec, text[slice(*each)], bank.locale):
            return Fill(leaf(each), Cost(typed=size))
    may_be_new = is_whole and not spec.is_typed and source == slot.label and words <= config.longest_unlisted
    return Fill(leaf(whole_span(text, *spans[0])), Cost(unlisted=size)) if may_be_new else None
