"""Numbers in words, in some ninety languages. unicode-rbnf spells them, and its spellings are looked up in reverse."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from raf_core.data.locales import conventions, language_of
from raf_core.knowledge.folding import phrase_key
from raf_core.knowledge.lexicon import word_lists

_MOST_WORDS = 14


class Numeral(NamedTuple):
    """Words ``first`` to ``last`` (exclusive) spell ``digits``, which have a stop as their decimal point."""

    first: int
    last: int
    digits: str
    is_ordinal: bool


class Numerals:
    """One locale's number words, as phrase keys. Each table is made when it is first needed."""

    def __init__(self, locale: str) -> None:
        from unicode_rbnf import RbnfEngine

        language = language_of(locale)
        names = {locale.replace("-", "_"), {"no": "nb"}.get(language, language)}
        self._engines = [
            RbnfEngine.for_language(name) for name in sorted(names & {*RbnfEngine.get_supported_languages()})
        ]
        self._halves = [phrase_key(words) for words in word_lists().get(language, {}).get("and_a_half", ())]
        self.joint = phrase_key(conventions(locale).list_patterns["standard"]["2"].format("", ""))
        self.minus, self._point = (min(self._besides(number), key=len, default="") for number in (-5, "5.5"))
        self._thousand, self._million = ({word[:3] for word in self._besides(number)} for number in (5000, 5_000_000))

    def spellings(self, number: int | str, *, ordinal: bool = False) -> set[str]:
        """The number in every gender and case."""
        keys = {
            phrase_key(text) for result in self._results(number, ordinal) for text in result.text_by_ruleset.values()
        }
        return {key for key in keys if key and not key.isdecimal()}

    def spelled(self, number: int) -> str | None:
        """The number as it is usually written."""
        return next((result.text for result in self._results(number, False)), None)

    def _results(self, number: int | str, ordinal: bool) -> Iterator[Any]:
        from unicode_rbnf import FormatPurpose
        from unicode_rbnf.engine import RbnfError

        for engine in self._engines:
            with suppress(RbnfError, ValueError, RecursionError):
                yield engine.format_number(number, FormatPurpose.ORDINAL if ordinal else FormatPurpose.CARDINAL)

    def cardinal(self, key: str) -> str | None:
        """The digits of the number that this phrase key spells."""
        if (whole := self._whole(key)) is not None:
            return str(whole)
        for half in self._halves:
            if key.endswith(half) and (whole := self._whole(key.removesuffix(half))) is not None:
                return f"{whole}.5"
        before, _, after = key.partition(self._point) if self._point else ("", "", "")
        whole = int(before) if before.isdecimal() else self._whole(before)
        return f"{whole}.{places}" if after and whole is not None and (places := self._places(after)) else None

    def ordinal(self, key: str) -> int | None:
        """The number of ``third``, up to a hundred."""
        return self._ordinals.get(key)

    def find(self, words: Sequence[str]) -> Iterator[Numeral]:
        """The longest runs of words that spell numbers, from left to right."""
        keys, first = [word if word == "," else phrase_key(word) for word in words], 0
        while first < len(keys):
            found = None
            if keys[first][:3] in self._openings:
                for last in range(min(len(keys), first + _MOST_WORDS), first, -1):
                    key = "".join(keys[first:last]) if keys[last - 1] else ""
                    digits = self.cardinal(key)
                    if digits or key in self._ordinals:
                        found = Numeral(first, last, digits or str(self._ordinals[key]), not digits)
                        yield found
                        break
            first = found.last if found else first + 1

    def _whole(self, key: str) -> int | None:
        tables = [self._small]
        tables += [self._thousands] if any(word in key for word in self._thousand) else []
        tables += [self._millions] if any(word in key for word in self._million) else []
        for cut in range(len(key), 0, -1):
            head = next((table[key[:cut]] for table in tables if key[:cut] in table), None)
            if head is not None and cut == len(key):
                return head
            if head and head % 100 == 0:
                rest = self._whole(key[cut:]) or self._whole(key[cut:].removeprefix(self.joint))
                if rest and len(str(rest)) <= len(str(head)) - len(str(head).rstrip("0")):
                    return head + rest
        return None

    def _places(self, key: str) -> str | None:
        """The digits after a decimal point, said one by one or as a number."""
        whole = key if key.isdecimal() else self._small.get(key)
        if whole is not None:
            return str(whole)
        for cut in range(1, len(key)):
            if self._small.get(key[:cut], 10) < 10 and (rest := self._places(key[cut:])):
                return f"{self._small[key[:cut]]}{rest}"
        return None

    def _besides(self, number: int | str) -> list[str]:
        """The words that a number has besides "five": "minus" for -5."""
        fives = self.spellings(5)
        return sorted({key.replace(five, "") for key in self.spellings(number) for five in fives if five in key} - {""})

    def _table(self, numbers: Iterable[int], *, ordinal: bool = False) -> dict[str, int]:
        return {key: number for number in reversed([*numbers]) for key in self.spellings(number, ordinal=ordinal)}

    @cached_property
    def _small(self) -> dict[str, int]:
        table = self._table(range(1001))
        # People drop the "one" of "one hundred", and count up to two thousand in hundreds.
        for number in (100, 1000):
            table |= {key.removeprefix(one): number for key in self.spellings(number) for one in self.spellings(1)}
        hundred = min(
            self.spellings(100) | {key for key, number in table.items() if number == 100}, key=len, default=""
        )
        return {key + hundred: count * 100 for count in range(2, 20) for key in self.spellings(count)} | table

    @cached_property
    def _thousands(self) -> dict[str, int]:
        return self._table(range(2000, 1_000_000, 1000))

    @cached_property
    def _millions(self) -> dict[str, int]:
        return self._table(range(1_000_000, 101_000_000, 1_000_000))

    @cached_property
    def _ordinals(self) -> dict[str, int]:
        return self._table(range(1, 101), ordinal=True)

    @cached_property
    def _openings(self) -> set[str]:
        return {key[:length] for key in (*self._small, *self._ordinals) for length in (1, 2, 3)}


@lru_cache(maxsize=16)
def numerals_of(locale: str) -> Numerals:
    return Numerals(locale)
