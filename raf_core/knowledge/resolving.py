"""From a leaf's words to its value: a canonical value, a number, seconds, or an ISO 8601 date or date and time."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from raf_core.data.bank import DEFAULT_LOCALE, Bank
from raf_core.data.frames import Frame, extent
from raf_core.data.slots import Problem, SlotSpec
from raf_core.data.words import Span, WordCutter
from raf_core.errors import KnowledgeError
from raf_core.knowledge.catalog import Listed, catalog_of, phrase_key
from raf_core.knowledge.matching import pattern_spans
from raf_core.knowledge.typed_spans import PREPOSITIONS, typed_spans, widened
from raf_core.knowledge.typed_values import read_datetime, read_duration, read_number
from raf_core.wording import quoted

Value = str | int | float


def read_now(now: datetime | str | None) -> datetime:
    """The moment that dates are resolved against: the given one, in ISO 8601 if it is text, or else the clock's."""
    if now is None:
        return datetime.now().replace(microsecond=0)
    if isinstance(now, datetime):
        return now
    try:
        return datetime.fromisoformat(now.strip())
    except ValueError:
        raise KnowledgeError(f"{quoted(now)} is not a moment in ISO 8601. Write it as 2026-03-04T18:30.") from None


def resolve(spec: SlotSpec, words: str, now: datetime, locale: str = DEFAULT_LOCALE) -> Value | None:
    """The value of a slot's words, or None where there is any doubt.

    It tries an exact phrase, then the type, then a phrase with a typo. A slot with a closed list skips the type.
    """
    listed = look_up(spec, words)
    if listed and listed.strength == 1:
        return _canonical(spec, listed, now)
    typed = None if spec.closed and spec.phrases else _typed(spec.type, words, now)
    return _canonical(spec, listed, now) if typed is None and listed else typed


def resolve_frame(frame: Frame, text: str, bank: Bank, now: datetime) -> tuple[Frame, list[Problem]]:
    """The frame with a ``value`` on each leaf that resolves, and its problems. A leaf that has a value keeps it."""
    slots = bank.slots
    spans = [span for leaf in frame.leaves() if (span := extent(leaf))]

    def resolved(node: Frame) -> Frame:
        if not node.is_leaf:
            return replace(node, children=tuple(map(resolved, node.children)))
        spec, span = slots.get(node.label), extent(node)
        value = resolve(spec, _meant(text, span, spec, spans), now) if spec and span and node.value is None else None
        return node if value is None else replace(node, value=value)

    return resolved(frame) if slots else frame, []


def _meant(text: str, span: Span, spec: SlotSpec, leaves: list[Span]) -> str:
    """The words to resolve for a leaf.

    A typed leaf that covers only the "twenty" of "twenty two" is widened to the whole expression, so that it does not
    resolve to 20. It is left as it is if the wider span overlaps another leaf.
    """
    words = text[span[0] : span[1]]
    if spec.type == "text" or not words or look_up(spec, words):
        return words
    start, end = widened(text, *span, spec.type)
    shared = any(first < end and start < last for first, last in leaves if (first, last) != span)
    return words if shared else text[start:end]


def allows(spec: SlotSpec, words: str, locale: str = DEFAULT_LOCALE) -> bool:
    """Whether the words are a listed phrase, fit the pattern, or are of the type."""
    words = words.strip()
    if look_up(spec, words) or (spec.pattern and (0, len(words)) in pattern_spans(spec.pattern, words)):
        return True
    if spec.type == "text" or (spec.closed and spec.phrases):
        return False
    spans = typed_spans(words, spec.type)
    whole = any(end == len(words) and words[:start].strip().lower() in ("", *PREPOSITIONS) for start, end, _ in spans)
    return whole or _typed(spec.type, words, read_now(None)) is not None


def look_up(spec: SlotSpec, words: str, locale: str = DEFAULT_LOCALE) -> Listed | None:
    """The listed phrase that these words are, as a whole."""
    if not spec.phrases:
        return None
    spans = WordCutter()(words)
    solid = [index for index, (start, end) in enumerate(spans) if phrase_key(words[start:end])]
    whole = (solid[0], solid[-1] + 1) if solid else None
    return next((listed for first, last, listed in catalog_of(spec).scan(words, spans) if (first, last) == whole), None)


def _canonical(spec: SlotSpec, listed: Listed, now: datetime) -> Value | None:
    # In a typed slot the canonical value is read in turn: "a baker's dozen" is listed as 13, and "lunchtime" as 12:30.
    if spec.type == "text" or not listed.value:
        return listed.value
    bare_seconds = spec.type == "duration" and listed.value.isdecimal()
    return _typed("number" if bare_seconds else spec.type, listed.value, now)


def _typed(slot_type: str, words: str, now: datetime) -> Value | None:
    if slot_type == "datetime":
        return read_datetime(words, now)
    if slot_type == "duration":
        return read_duration(words)
    return read_number(words) if slot_type == "number" else None
