"""Finding the spans of an utterance that match a slot's phrases, pattern or type. Models take them as features."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

from raf_core.data.bank import DEFAULT_LOCALE
from raf_core.data.slots import SlotSpec, compile_pattern
from raf_core.data.words import Span, word_range
from raf_core.knowledge.catalog import catalog_of
from raf_core.knowledge.folding import phrase_key
from raf_core.knowledge.typed_spans import (
    GUESS,
    follows_a_preposition,
    opens_with_an_article,
    part_spans,
    range_spans,
    typed_spans,
)

_PARTS = ("day", "clock")
PATTERN_SECONDS = 0.05
"""How long one pattern may search one utterance. It then counts as having found no more."""


@dataclass(frozen=True)
class Match:
    """Words ``first`` to ``last`` (exclusive) may fill the slot ``label``.

    ``strength`` is 1 for an exact match, and less for a typo or a guess. ``value`` is a phrase's canonical value.
    So many ``optional`` words before it may belong to the slot too: data sets mark both "at 7 pm" and "7 pm".
    """

    label: str
    first: int
    last: int
    kind: Literal["list", "pattern", "type"]
    strength: float = 1.0
    value: str | None = None
    optional: int = 0


class Matcher:
    """Finds matches for some slots. Indexes are cached by their contents, so making one again costs little."""

    def __init__(self, slots: Mapping[str, SlotSpec], locale: str = DEFAULT_LOCALE) -> None:
        self._locale = locale
        self._catalogs = {label: catalog_of(spec) for label, spec in slots.items() if spec.phrases}
        self._patterns = {label: spec.pattern for label, spec in slots.items() if spec.pattern}
        self._types = {label: spec.part or spec.type for label, spec in slots.items() if spec.is_typed}

    def among(self, labels: Sequence[str]) -> Matcher:
        """A matcher for just these slots."""
        fewer = copy(self)
        for name in ("_catalogs", "_patterns", "_types"):
            setattr(fewer, name, {label: own[label] for label in labels if label in (own := getattr(self, name))})
        return fewer

    def __bool__(self) -> bool:
        """Whether there is anything to find."""
        return bool(self._catalogs or self._patterns or self._types)

    def matches(self, text: str, words: Sequence[Span]) -> list[Match]:
        """All matches, overlapping ones too, in text order. ``words`` are the spans that a ``WordCutter`` gives."""
        matches = [*self._listed(text, words), *self._patterned(text, words), *self._typed(text, words)]
        return sorted(matches, key=lambda match: (match.first, match.last, match.label, match.kind))

    def reaches_beyond(self, text: str, words: Sequence[Span], inner: range) -> bool:
        """Whether an exact match has a word outside these. It scans only the lists that may, of perhaps hundreds."""
        keys = [phrase_key(text[start:end]) for start, end in words]
        runs = {run for first in range(inner.start) for run in accumulate(keys[first:])}
        runs |= {run for last in range(inner.stop, len(keys)) for run in accumulate(keys[last::-1], lambda a, b: b + a)}
        listing = (label for label, catalog in self._catalogs.items() if catalog.has_any(runs))
        one_of_each_type = {name: label for label, name in self._types.items()}.values()
        matches = self.among([*listing, *self._patterns, *one_of_each_type]).matches(text, words)
        return any(it.strength == 1 and not inner.start <= it.first < it.last <= inner.stop for it in matches)

    def _listed(self, text: str, words: Sequence[Span]) -> list[Match]:
        matches = [
            Match(label, first, last, "list", *listed)
            for label, catalog in self._catalogs.items()
            for first, last, listed in catalog.scan(text, words, self._locale)
        ]
        # Words that match one slot's phrase exactly are not read as a typo of another slot's.
        exact = {(match.first, match.last) for match in matches if match.strength == 1}
        return [match for match in matches if match.strength == 1 or (match.first, match.last) not in exact]

    def _patterned(self, text: str, words: Sequence[Span]) -> Iterator[Match]:
        for label, pattern in self._patterns.items():
            for start, end in pattern_spans(pattern, text):
                first, last = word_range(words, start, end)
                if first < last:
                    yield Match(label, first, last, "pattern")

    def _typed(self, text: str, words: Sequence[Span]) -> Iterator[Match]:
        spans = {
            name: (part_spans if name in _PARTS else typed_spans)(text, name, self._locale)
            for name in set(self._types.values())
        }
        sure = [(start, end) for of_type in spans.values() for start, end, strength in of_type if strength == 1]
        dated = [label for label, name in self._types.items() if name == "datetime"]
        # Where there are several slots for dates, each more likely has one end.
        for start, end in range_spans(text, self._locale) if len(dated) == 1 and len(spans["datetime"]) > 1 else ():
            yield Match(dated[0], *word_range(words, start, end), "type", GUESS)
        for label, name in self._types.items():
            for start, end, strength in spans[name]:
                preposition = name in ("datetime", "duration", *_PARTS) and follows_a_preposition(text, start)
                (first, last), article = word_range(words, start, end), opens_with_an_article(text, start, end)
                match = Match(label, first + article, last, "type", strength, optional=preposition + article)
                # The 7 of "7 pm" is a number too, but hardly the one that a number slot is after.
                inside = name in ("number", "money") and any(
                    a <= start and end <= b and b - a > end - start for a, b in sure
                )
                if match.first < match.last:
                    yield replace(match, strength=GUESS / 2) if inside else match


def pattern_spans(pattern: str, text: str) -> list[Span]:
    """Where a slot's pattern matches, as far as it gets in ``PATTERN_SECONDS``."""
    spans: list[Span] = []
    with suppress(TimeoutError, MemoryError):
        for match in compile_pattern(pattern).finditer(text, timeout=PATTERN_SECONDS):
            if match[0].strip():
                spans.append(match.span())
    return spans
