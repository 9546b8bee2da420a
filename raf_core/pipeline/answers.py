"""Short answers to the bot's question: a yes or a no, and words that are wholly a value of an expected slot."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import regex

from raf_core.data.bank import Bank
from raf_core.data.expectations import Expectation
from raf_core.data.frames import Frame
from raf_core.data.locales import language_of
from raf_core.data.words import Span
from raf_core.knowledge.lexicon import word_lists
from raf_core.knowledge.resolving import allows
from raf_core.knowledge.typed_spans import PREPOSITIONS, part_spans
from raf_core.knowledge.typed_values import read_boolean

_WORDS = regex.compile(r"(?:[-.](?=\d)|[^\s.,!?;:…。，！？–—-])(?:.*[^\s.,!?;:…。，！？])?", regex.DOTALL)
_PAUSE = r"(?=\s*(?:[,.!;:…。，！]|$)|\s+[-–—]\s)"


class Reply(NamedTuple):
    """A yes or a no at the start of an utterance. ``rest`` is where the words after it are, if it has any."""

    value: bool
    span: Span
    rest: Span | None


def reply_in(text: str, locale: str) -> Reply | None:
    """It must be set off by a mark, since the "no" of "no onions" answers nothing."""
    if not (said := _replies(language_of(locale)).match(text)):
        return None
    values = {reading.value for word in said.captures("word") if (reading := read_boolean(word, locale))}
    rest = _WORDS.search(text, said.end())
    return Reply(bool(values.pop()), said.spans("word")[0], rest and rest.span()) if len(values) == 1 else None


@cache
def _replies(language: str) -> regex.Pattern[str]:
    lists = word_lists().get(language, {})
    words = ["true", "false", *lists.get("yes", ()), *lists.get("no", ())]
    return regex.compile(rf"(?:[\s\p{{P}}]*(?P<word>\L<words>)\b)+{_PAUSE}", regex.IGNORECASE, words=words)


def asked_boolean(expected: Expectation, bank: Bank) -> str | None:
    """The one slot that a yes or a no would fill."""
    slots = [slot for slot in expected.slots if slot in bank.slots and bank.slots[slot].type == "boolean"]
    return slots[0] if len(slots) == 1 else None


def bare_answers(text: str, expected: Expectation, bank: Bank) -> list[Frame]:
    """Each frame in which the whole utterance, after any yes or no, is one expected slot's value."""
    reply, boolean = reply_in(text, bank.locale), asked_boolean(expected, bank)
    span = reply.rest if reply else (words := _WORDS.search(text)) and words.span()
    leaves = []
    if reply and boolean and not span:
        leaves = [Frame(boolean, (), *reply.span)]
    elif span and not (reply and boolean):
        known = (slot for slot in expected.slots if slot in bank.slots)
        leaves = [Frame(slot, (), *span) for slot in known if _is_value(text[slice(*span)], slot, bank)]
    return [
        Frame(intent, (leaf,)) for leaf in leaves for intent in expected.intents if leaf.label in bank.takes[intent]
    ]


def _is_value(words: str, slot: str, bank: Bank) -> bool:
    """A time of day is no answer to a question about the day."""
    spec = bank.slots[slot]
    if spec.part and part_spans(words, "day" if spec.part == "clock" else "clock", bank.locale):
        return False
    return allows(spec, words, bank.locale)


def is_same_answer(text: str, frame: Frame, bare: Frame) -> bool:
    """Whether a frame is the bare answer, perhaps without its first small words: some mark "at six", and some "six"."""
    if frame.scenario != bare.scenario or (own := frame.children[0]).end != (whole := bare.children[0]).end:
        return False
    is_inside = (whole.start or 0) <= (own.start or 0) < (own.end or 0)
    return is_inside and set(text[whole.start : own.start].lower().split()) <= {*PREPOSITIONS, "the"}
