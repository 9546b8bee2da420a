"""From a leaf's words to what they mean, or to the problem that keeps a program from acting on them."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from raf_core.data.bank import DEFAULT_LOCALE, Bank
from raf_core.data.frames import Frame, extent
from raf_core.data.slots import Problem, SlotSpec
from raf_core.data.words import Span, WordCutter
from raf_core.errors import KnowledgeError
from raf_core.knowledge.catalog import Listed, catalog_of
from raf_core.knowledge.dates import Context, is_datetime, read_datetime
from raf_core.knowledge.matching import pattern_spans
from raf_core.knowledge.request_dates import DateLeaf, read_dates
from raf_core.knowledge.typed_spans import widened
from raf_core.knowledge.typed_values import Reading, Value, read_boolean, read_count, read_duration, read_number
from raf_core.knowledge.units import TIME_UNITS
from raf_core.wording import quoted

_LONGEST_UNIT = 3  # words, as in "km/h"


def read_now(now: datetime | str | None) -> datetime:
    """The moment that dates are resolved against: the given one, or else the clock's.

    As text it is in ISO 8601, and may end in a zone, as in ``2026-03-04T18:30[Europe/Oslo]``.
    """
    if now is None:
        return datetime.now().replace(microsecond=0)
    if isinstance(now, datetime):
        return now
    zoned = re.fullmatch(r"(.+)\[([\w/+-]+)\]", now.strip())
    try:
        moment = datetime.fromisoformat(zoned[1] if zoned else now.strip())
        if not zoned:
            return moment
        return moment.astimezone(ZoneInfo(zoned[2])) if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zoned[2]))
    except (ValueError, KeyError, OSError, OverflowError):
        raise KnowledgeError(f"{quoted(now)} is not a moment in ISO 8601. Write it as 2026-03-04T18:30.") from None


def look_up(spec: SlotSpec, words: str, locale: str = DEFAULT_LOCALE) -> Listed | None:
    """The listed phrase that these words are, as a whole."""
    return catalog_of(spec).find(words, locale) if spec.phrases else None


def allows(spec: SlotSpec, words: str, locale: str = DEFAULT_LOCALE) -> bool:
    """Whether the words, with nothing extra, are a listed phrase, fit the pattern, or are of the type.

    A date or a duration may have its preposition. Neither the clock nor the slot's range matters.
    """
    words = words.strip()
    if look_up(spec, words, locale) or fits_pattern(spec, words):
        return True
    if not _reads_its_type(spec):
        return False
    if spec.type == "datetime":
        return is_datetime(words, locale)
    if spec.type in ("number", "money"):
        number = read_number(words, locale, money=spec.type == "money")
        return number is not None and number.unit not in TIME_UNITS
    reading = (read_duration if spec.type == "duration" else read_boolean)(words, locale)
    return reading is not None and not reading.is_ambiguous


def is_readable(spec: SlotSpec, words: str, locale: str = DEFAULT_LOCALE) -> bool:
    """Whether an annotated span fits its slot. Unlike ``allows``, it takes "for two people" as a number."""
    return allows(spec, words, locale) or read_slot(spec, words, read_now(None), locale) is not None


def resolve(spec: SlotSpec, words: str, now: datetime, locale: str = DEFAULT_LOCALE) -> Value | None:
    """The value of a slot's words by themselves. There is none out of range, or for a period or a repeat."""
    reading = read_slot(spec, words, now, locale)
    return reading.value if reading and is_in_range(spec, reading.value) else None


def read_slot(spec: SlotSpec, words: str, now: datetime, locale: str = DEFAULT_LOCALE) -> Reading | None:
    """All that a slot's words mean by themselves.

    It tries an exact phrase, then the type, then a phrase found less exactly. A slot with a closed list skips the type.
    """
    context, listed = Context(now, locale, spec.prefer == "past"), look_up(spec, words, locale)
    is_exact = listed is not None and listed.strength == 1
    typed = _typed(spec.type, words, context) if _reads_its_type(spec) and not is_exact else None
    return typed or (_canonical(spec, listed, context) if listed else None)


def resolve_frame(frame: Frame, text: str, bank: Bank, now: datetime) -> tuple[Frame, list[Problem]]:
    """The frame with what each leaf means, and its problems. A leaf that has a value keeps it, if it is in range."""
    spans = [span for leaf in frame.leaves() if (span := extent(leaf))]
    problems: list[Problem] = []

    def resolved(node: Frame) -> Frame:
        dates = _dates(node, text, bank, now, spans)
        children = []
        for at, child in enumerate(node.children):
            if not child.is_leaf:
                child = resolved(child)
            elif spec := bank.slots.get(child.label):
                reading = dates[at] if at in dates else _reading(child, spec, text, bank.locale, now, spans)
                child, problem = _settled(child, spec, reading, text)
                problems.extend([problem] if problem else [])
            children.append(child)
        return replace(node, children=tuple(children))

    return resolved(frame) if bank.slots else frame, list(dict.fromkeys(problems))


def _settled(leaf: Frame, spec: SlotSpec, reading: Reading | None, text: str) -> tuple[Frame, Problem | None]:
    if reading is None:
        words = leaf.text_in(text).strip()
        if not words or fits_pattern(spec, words):
            return leaf, None
        if spec.closed and (spec.phrases or spec.pattern) and not _reads_its_type(spec):
            return leaf, Problem(leaf.label, "unlisted")
        return leaf, Problem(leaf.label, "unresolved") if spec.is_typed else None
    if not is_in_range(spec, reading.value):
        # An implied leaf is nothing but its value.
        leaf = leaf if leaf.is_implied else replace(leaf, value=None, unit=reading.unit)
        return leaf, Problem(leaf.label, "out_of_range")
    value, period, rrule, unit, alternatives, is_ambiguous = reading
    leaf = replace(leaf, value=value, period=period, rrule=rrule, unit=unit, alternatives=alternatives)
    return leaf, Problem(leaf.label, "ambiguous") if is_ambiguous else None


def _reading(leaf: Frame, spec: SlotSpec, text: str, locale: str, now: datetime, spans: list[Span]) -> Reading | None:
    span, is_number = extent(leaf), spec.type in ("number", "money")
    if not span or span[0] == span[1] or (leaf.value is not None and not is_number):
        return None if leaf.value is None else Reading(leaf.value, unit=leaf.unit)
    if leaf.value is None:
        span = _meant(text, span, spec, spans, locale)
    reading = read_slot(spec, text[span[0] : span[1]], now, locale)
    if is_number and reading and not reading.unit:
        reading = reading._replace(unit=_unit_beside(text, span, reading.value, spec, locale))
    if leaf.value is None:
        return reading
    return Reading(leaf.value, unit=leaf.unit or (reading.unit if reading and reading.value == leaf.value else None))


def _dates(node: Frame, text: str, bank: Bank, now: datetime, spans: list[Span]) -> dict[int, Reading | None]:
    """The readings of a node's dates, by their place among its children. Listed phrases are read by themselves."""
    leaves = {}
    for at, leaf in enumerate(node.children):
        spec, span = bank.slots.get(leaf.label), extent(leaf)
        if not (
            spec and spec.type == "datetime" and leaf.is_leaf and leaf.value is None and span and span[0] < span[1]
        ):
            continue
        if _reads_its_type(spec) and not look_up(spec, leaf.text_in(text), bank.locale):
            start, end = _meant(text, span, spec, spans, bank.locale)
            leaves[at] = DateLeaf(leaf.label, (start, end), text[start:end], spec.prefer)
    return dict(zip(leaves, read_dates(list(leaves.values()), text, now, bank.locale), strict=True))


def _meant(text: str, span: Span, spec: SlotSpec, leaves: list[Span], locale: str) -> Span:
    """The words to resolve for a leaf.

    A typed leaf that covers only the "twenty" of "twenty two" is widened to the whole expression, so that it does not
    resolve to 20. It takes no words of another leaf.
    """
    if not _reads_its_type(spec) or look_up(spec, text[span[0] : span[1]], locale):
        return span
    for start, end in (other for other in leaves if other[1] <= span[0] or span[1] <= other[0]):
        text = text[:start] + "|" * (end - start) + text[end:]
    return widened(text, *span, spec.type, locale)


def _unit_beside(text: str, span: Span, value: Value | None, spec: SlotSpec, locale: str) -> str | None:
    """The unit that follows a number's span, as in ``{degrees} degrees``."""
    for _, length in reversed(WordCutter()(text[span[1] :][:40])[:_LONGEST_UNIT]):
        wider = span[0], span[1] + length
        reading = read_number(text[wider[0] : wider[1]], locale, money=spec.type == "money")
        if reading and reading.unit and reading.value == value:
            return reading.unit
    return None


def _reads_its_type(spec: SlotSpec) -> bool:
    return spec.is_typed and not (spec.closed and spec.phrases)


def fits_pattern(spec: SlotSpec, words: str) -> bool:
    """Whether the slot has a pattern, and it matches all of the words."""
    return bool(spec.pattern) and (0, len(words)) in pattern_spans(spec.pattern, words)


def is_in_range(spec: SlotSpec, value: Value | None) -> bool:
    """Whether a value is within the slot's bounds. Only a number can be outside them."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return True
    return (spec.min is None or spec.min <= value) and (spec.max is None or value <= spec.max)


def _canonical(spec: SlotSpec, listed: Listed, context: Context) -> Reading | None:
    """In a typed slot the canonical value is read in turn: "a baker's dozen" is listed as 13, and "lunch" as 12:30."""
    if not listed.value:
        return Reading(is_ambiguous=True)
    if not spec.is_typed:
        return Reading(listed.value)
    if spec.type == "boolean" and listed.value in ("0", "1"):
        return Reading(listed.value == "1")
    slot_type = "number" if spec.type == "duration" and listed.value.isdecimal() else spec.type
    # A number is data, in which 0.125 has a decimal point in every locale.
    locales = (context.locale, DEFAULT_LOCALE) if slot_type == "datetime" else (DEFAULT_LOCALE, context.locale)
    return next(
        filter(None, (_typed(slot_type, listed.value, replace(context, locale=each)) for each in locales)), None
    )


def _typed(slot_type: str, words: str, context: Context) -> Reading | None:
    if slot_type == "datetime":
        return read_datetime(words, context)
    if slot_type in ("number", "money"):
        return read_count(words, context.locale, money=slot_type == "money")
    return (read_duration if slot_type == "duration" else read_boolean)(words, context.locale)
