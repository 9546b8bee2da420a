"""Whether some words may fill a slot of a phrasing, and at what cost."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

from raf_core.config import StatedConfig
from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.data.slots import SlotSpec
from raf_core.data.templates import ANY_WORDS, Range, Slot
from raf_core.data.words import Span, WordCutter, whole_span
from raf_core.knowledge.catalog import catalog_of
from raf_core.knowledge.resolving import allows, look_up, resolve
from raf_core.pipeline.reading import Reading

_PLAIN, _NUMBER, _FREE = SlotSpec(), SlotSpec("number"), SlotSpec("free-text")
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


class Fills:
    """The slots of a bank over one reading. Places and sets of places are the reading's.

    With ``unlisted``, the text's spans that may hold unlisted words, a slot may also hold those or a typo.
    """

    def __init__(self, reading: Reading, bank: Bank, config: StatedConfig, unlisted: Sequence[Span] | None) -> None:
        self._reading, self._bank, self._config, self._is_lenient = reading, bank, config, unlisted is not None
        self._open = [places for span in unlisted or () if (places := reading.places(*span))]
        self._listed: dict[str, list[Span]] = {}
        self._starts: dict[tuple[Range | str, bool, int], int] = {}
        self._fills: dict[tuple[str, Range | str, int, int], Fill | None] = {}

    def is_typed(self, slot: Slot) -> bool:
        return self._spec(slot).is_typed

    def starts(self, slot: Slot, ends: int) -> int:
        """The places from which the slot might reach one of ``ends``. This is much faster than ``fill``."""
        if (key := (slot.source, slot.source == slot.label, ends)) not in self._starts:
            self._starts[key] = self._find_starts(slot, ends)
        return self._starts[key]

    def fill(self, slot: Slot, first: int, last: int) -> Fill | None:
        """The slot from one place to another; None if it cannot hold those words."""
        if (key := (slot.label, slot.source, first, last)) not in self._fills:
            fill = self._fill(slot, first, last)
            self._fills[key] = fill if fill and (self._is_lenient or fill.cost.is_exact) else None
        return self._fills[key]

    def _spec(self, slot: Slot) -> SlotSpec:
        if isinstance(slot.source, Range):
            return _NUMBER
        return _FREE if slot.source == ANY_WORDS else self._bank.slots.get(slot.source, _PLAIN)

    def _find_starts(self, slot: Slot, ends: int) -> int:
        spec, starts = self._spec(slot), 0
        is_read = spec.type != "text" and not (spec.closed and spec.phrases and spec.is_typed)
        if spec.pattern or (is_read and spec.type != "number"):
            return _before(ends)
        for first, last in self._phrases(str(slot.source), spec) if spec.phrases else ():
            starts |= (ends >> last & 1) << first
        if is_read:  # A number has a numeral in it.
            numerals = self._numerals & _before(ends)
            return starts | (1 << numerals.bit_length()) - 1
        for first, last in self._open if slot.source == slot.label and not spec.is_typed else ():
            starts |= _before(ends & (2 << last) - 1) >> first << first
        return starts

    @cached_property
    def _numerals(self) -> int:
        """Where the tokens start that are numbers, or hold digits."""
        reading, locale = self._reading, self._bank.locale
        found = (t for t in reading.tokens if any(map(str.isnumeric, t.key)) or allows(_NUMBER, t.key, locale))
        return sum(1 << places[0] for token in found if (places := reading.places(token.start, token.end)))

    def _phrases(self, label: str, spec: SlotSpec) -> list[Span]:
        if label not in self._listed:
            reading = self._reading
            whole = filter(None, (reading.places(*span) for span in _scan(spec, reading.text, self._bank.locale)))
            self._listed[label] = list({*whole, *_inside(spec, reading.key)})
        return self._listed[label]

    def _fill(self, slot: Slot, first: int, last: int) -> Fill | None:
        reading, spec, locale, size = self._reading, self._spec(slot), self._bank.locale, last - first
        text, spans = reading.text, reading.spans(first, last)
        words = (reading.edges >> first & (1 << size) - 1).bit_count()
        is_whole = reading.edges >> first & reading.edges >> last & 1

        def leaf(span: Span, value: object = None) -> Frame:
            return Frame(slot.label, (), span[0], span[1], value)

        if spec.type == "free-text":
            return Fill(leaf(whole_span(text, *spans[0])), Cost(free=size)) if is_whole else None
        if words > self._config.longest_value:
            return None
        if isinstance(slot.source, Range):
            said = text[slice(*spans[0])]
            number = resolve(spec, said, _ANY_TIME, locale) if allows(spec, said, locale) else None
            if not isinstance(number, int | float):
                return None
            if number not in slot.source:
                return Fill(leaf(spans[0]), Cost(unlisted=1, typed=size), is_out_of_range=True)
            scaled = round(number * slot.source.factor, 9)
            return Fill(leaf(spans[0], int(scaled) if scaled == int(scaled) else scaled), Cost(typed=size))
        found = ((listed, span) for span in spans if (listed := look_up(spec, text[slice(*span)], locale)))
        listed, span = max(found, key=lambda pair: pair[0].strength, default=(None, spans[0]))
        if listed:
            is_own = slot.source == slot.label or spec.type == "datetime"
            value = None if is_own else resolve(spec, text[slice(*span)], _ANY_TIME, locale)
            cost = Cost(listed=1, general=int(slot.source == slot.label))
            if listed.strength >= self._config.as_listed:
                return Fill(leaf(span, value), cost._replace(respaced=int(listed.strength < 1)))
            return Fill(leaf(span, value), cost._replace(mistyped=1)) if is_whole else None
        for span in spans if spec.is_typed or spec.pattern else ():
            if allows(spec, text[slice(*span)], locale):
                return Fill(leaf(span), Cost(typed=size))
        is_open = any(a <= first and last <= b for a, b in self._open) and words <= self._config.longest_unlisted
        if is_open and is_whole and not spec.is_typed and slot.source == slot.label:
            return Fill(leaf(whole_span(text, *spans[0])), Cost(unlisted=size))
        return None


def _before(places: int) -> int:
    """Every place before the last of these."""
    return (1 << max(places.bit_length() - 1, 0)) - 1


# An utterance is read several times: with and without its skip words, exactly and leniently.
@lru_cache(maxsize=128)
def _scan(spec: SlotSpec, text: str, locale: str) -> list[Span]:
    words = WordCutter()(text)
    return [(words[first][0], words[last - 1][1]) for first, last, _ in catalog_of(spec).scan(text, words, locale)]


@lru_cache(maxsize=128)
def _inside(spec: SlotSpec, key: str) -> list[Span]:
    return list(catalog_of(spec).inside(key))
