"""Another language's words for numbers, dates and durations, put into English so that one reader serves all.

The words come from dateparser's data, Babel, unicode-rbnf and ``words.toml``.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from raf_core.data.locales import conventions, language_of
from raf_core.data.words import Span, WordCutter
from raf_core.knowledge.folding import phrase_key
from raf_core.knowledge.lexicon import word_lists
from raf_core.knowledge.numerals import numerals_of
from raf_core.knowledge.units import TIME_UNITS

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
UNKNOWN = "?"

_MOST_WORDS = 6
_SHORTEST_NAME = 4  # Shorter names of days and months are other words too: German "so", "mit" and "die".
_RELATIVE = {"0 day ago": "today", "1 day ago": "yesterday", "in 1 day": "tomorrow", "0 second ago": "now"}
_RELATIVE |= {"in 2 day": "day after tomorrow", "2 day ago": "day before yesterday"}
for _unit in ("week", "month", "year"):
    _RELATIVE |= {
        f"0 {_unit} ago": f"this {_unit}",
        f"1 {_unit} ago": f"last {_unit}",
        f"in 1 {_unit}": f"next {_unit}",
    }
_EVERYWHERE = {word: word for word in ("am", "pm", "h", "k", "utc", "gmt", "cet", "cest")} | {"min": "minute"}


class Glossed(NamedTuple):
    """``origins`` has, for each character of ``text``, the span that it stands for. English needs none."""

    text: str
    origins: tuple[Span, ...] = ()

    def origin(self, start: int, end: int) -> Span:
        return (self.origins[start][0], self.origins[end - 1][1]) if self.origins else (start, end)


@lru_cache(maxsize=16_384)
def in_english(text: str, locale: str) -> Glossed:
    """Spelled numbers become digits, and a word that says nothing of time becomes ``UNKNOWN``."""
    if language_of(locale) == "en":
        return Glossed(text)
    spans, glossary = WordCutter()(text), _glossary(locale)
    words = [text[start:end] for start, end in spans]
    numbers = {number.first: number for number in numerals_of(locale).find(words)}
    english, first = "", 0
    origins: list[Span] = []
    while first < len(words):
        last, gloss = first + 1, UNKNOWN if words[first][0].isalpha() else words[first].strip("'’")
        if number := numbers.get(first):
            last, gloss = number.last, _nth(int(number.digits)) if number.is_ordinal else number.digits
            gloss = re.sub(r"\.5$", " and a half", gloss)  # It may be half past the hour.
        for end in range(min(len(words), first + _MOST_WORDS), last - 1, -1):
            key = phrase_key(text[spans[first][0] : spans[end - 1][1]])
            if key in glossary and words[first][0].isalnum() and words[end - 1][0].isalnum():
                last, gloss = end, glossary[key]
                break
        span = spans[first][0], spans[last - 1][1]
        is_apart = first and (spans[first - 1][1] < span[0] or (english[-1:].isalnum() and gloss[:1].isalnum()))
        gloss = f" {gloss}" if is_apart and english and gloss else gloss
        english, first = english + gloss, last
        origins += [span] * len(gloss)
    return Glossed(english, tuple(origins))


def _nth(number: int) -> str:
    return f"{number}{'th' if number in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def words_for(english: Collection[str], locale: str) -> list[str]:
    """The language's words for some English ones."""
    return [word for word, name in _pairs(locale) if name in english]


@lru_cache(maxsize=16)
def _glossary(locale: str) -> dict[str, str]:
    return _EVERYWHERE | {phrase_key(word): name for word, name in _pairs(locale)}


def _pairs(locale: str) -> list[tuple[str, str]]:
    """Words with their English. A later pair overrules an earlier one."""
    from dateparser.languages.loader import default_loader

    language, info = language_of(locale), {}
    with suppress(ValueError):
        info = default_loader.get_locale({"no": "nb"}.get(language, language)).info
    pairs = [(f"{word}s", f"{name}s") for name in WEEKDAYS for word in info.get(name, ()) if len(word) > _SHORTEST_NAME]
    pairs += [(word, name) for name in ("in", "ago") for word in info.get(name, ())]
    for period, word in conventions(locale).day_periods["format"]["wide"].items():
        if period not in ("am", "pm"):
            pairs.append((word, re.sub(r"(.+)\d", r"in the \1", period)))
    for name in (*TIME_UNITS, *WEEKDAYS, *MONTHS):
        shortest = 3 if name in (*TIME_UNITS, "may") else _SHORTEST_NAME
        pairs += [(word, name) for word in info.get(name, ()) if len(word) >= shortest or word[-1] > "\u0900"]
    pairs += [
        (word, _RELATIVE[name])
        for name, words in info.get("relative-type", {}).items()
        if name in _RELATIVE
        for word in words
    ]
    own = word_lists().get(language, {}).get("english", {})
    pairs += [(word, name) for name, words in own.items() for word in words.split(", ")]
    return pairs
