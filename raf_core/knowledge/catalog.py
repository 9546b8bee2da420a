"""Looking a slot's phrases up, whatever their case, accents, spacing, number or numerals, and in spite of one typo."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property, lru_cache
from itertools import takewhile
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache

from raf_core.data.bank import DEFAULT_LOCALE
from raf_core.data.locales import language_of
from raf_core.data.slots import SlotSpec
from raf_core.data.words import Span, WordCutter
from raf_core.knowledge.folding import GAPS, fold, phrase_key
from raf_core.knowledge.lexicon import english_forms, is_common, is_form_of, is_real
from raf_core.knowledge.numerals import Numeral, numerals_of

REWORDED, RESPACED, MISTYPED, INCIDENTAL = 0.8, 0.8, 0.6, 0.3
"""The strength of a phrase found as a plural or with its number spoken, with other spacing (``wifi``, ``wi-fi``), with
a typo, and as an everyday word (``or`` for the state ``OR``). An exact one has 1."""

_LETTERS, _DIGITS, _PARTED_DIGITS = re.compile(r"[^\W\d_]+"), re.compile(r"\d+"), re.compile(r"\d\W+\d")
_SHORTEST_TYPO = 5  # letters of a phrase; shorter ones are one typo from too many other words
_LONG_WORD, _TWO_TYPOS = 7, 9
_LONGEST_ENDING = 3
_ORDINAL_ENDINGS = {"en": ("st", "nd", "rd", "th"), "fr": ("e", "er", "re", "ème")}


class Listed(NamedTuple):
    """A match with a listed phrase. ``value`` is its canonical value, or None if two values match equally well."""

    strength: float
    value: str | None


class Catalog:
    """An index of one slot's phrases. ``catalog_of`` keeps one for each spec."""

    def __init__(self, phrases: Mapping[str, str]) -> None:
        self._values, self.size = phrases, len(phrases)
        # One pass over one long string is several times faster than a pass over each phrase.
        folded = fold("\n".join(phrase.replace("\n", " ") for phrase in phrases))
        self._phrases: dict[str, tuple[str, ...]] = {}
        for key, phrase in zip(GAPS.sub("", folded).split("\n"), phrases, strict=bool(phrases)):
            self._phrases[key] = (*self._phrases.get(key, ()), phrase)
        self._keys = sorted(self._phrases)
        self._vocabulary, self._has_digits = set(_LETTERS.findall(folded)), bool(_DIGITS.search(folded))
        self._alike: defaultdict[tuple[str, int] | str, list[str]] = defaultdict(list)
        for word in self._vocabulary:
            self._alike[word[0], len(word)].append(word)
            if len(word) >= _LONG_WORD:
                self._alike[word[-4:]].append(word)
        self._variants = lru_cache(maxsize=4096)(self._vary)
        self.find = lru_cache(maxsize=4096)(self._find)

    def scan(self, text: str, words: Sequence[Span], locale: str = DEFAULT_LOCALE) -> Iterator[tuple[int, int, Listed]]:
        """Every run of words that is a phrase, as (first, last + 1, what it is). Runs may overlap."""
        said = tuple(text[start:end] for start, end in words)
        for first in range(len(said)):
            for last, keys in self._runs(said, first, locale):
                if listed := self._best(text[words[first][0] : words[last - 1][1]], keys, locale):
                    yield first, last, listed

    def has_any(self, keys: Set[str]) -> bool:
        """Whether any of these is a phrase's ``phrase_key``."""
        return not self._phrases.keys().isdisjoint(keys)

    def inside(self, letters: str) -> Iterator[Span]:
        """Every stretch of these letters that spells a phrase, whatever words they were part of."""
        keys = list(map(phrase_key, letters))
        for first in range(len(keys)):
            key = ""
            for last in range(first, len(keys)):
                if not self._begins_a_phrase(key := key + keys[last]):
                    break
                if key in self._phrases:
                    yield first, last + 1

    def _find(self, text: str, locale: str) -> Listed | None:
        """The phrase that the whole text is."""
        words = WordCutter()(text)
        solid = [index for index, (start, end) in enumerate(words) if phrase_key(text[start:end])]
        if not solid:
            return None
        runs = dict(self._runs(tuple(text[start:end] for start, end in words), solid[0], locale))
        keys = runs.get(solid[-1] + 1)
        return self._best(text[words[solid[0]][0] : words[solid[-1]][1]], keys, locale) if keys else None

    def _runs(self, said: tuple[str, ...], first: int, locale: str) -> Iterator[tuple[int, list[_Path]]]:
        """Where the phrases that start at a word end, and how they were reached."""
        reached = {first: [_Path("")] if phrase_key(said[first]) else []}
        for at in range(first, len(said)):
            if not any(reached.values()):
                return
            paths, word = reached.pop(at, []), phrase_key(said[at])
            steps = [(at + 1, word, 1.0)] if paths else []
            if paths and word:
                steps += [(at + 1, other, strength) for other, strength in self._variants(said[at], locale)]
                steps += [(last, key, REWORDED) for last, key in self._renumbered(said, at, locale)]
            for last, key, strength in steps:
                changed = ((said[at], key, strength),) if strength < 1 and word.isalpha() and key.isalpha() else ()
                reached.setdefault(last, []).extend(
                    _Path(path.key + key, min(path.strength, strength), path.changes + changed)
                    for path in paths
                    if not strength == path.strength == MISTYPED and self._begins_a_phrase(path.key + key)
                )
            if phrase_key(said[at]) and (
                whole := [path for path in reached.get(at + 1, ()) if path.key in self._phrases]
            ):
                yield at + 1, whole

    def _renumbered(self, said: tuple[str, ...], at: int, locale: str) -> Iterator[tuple[int, str]]:
        """A number that starts at a word, in digits if it was spelled and spelled if it was in digits."""
        endings = _ORDINAL_ENDINGS.get(language_of(locale), (".", "e", "º", "ª"))
        if said[at].isdecimal() and len(said[at]) < 5 and str(int(said[at])) == said[at]:
            yield from ((at + 1, key) for key in _spellings(int(said[at]), locale, False))
            if at + 1 < len(said) and said[at + 1].lower() in endings:
                yield from ((at + 2, key) for key in _spellings(int(said[at]), locale, True))
        elif self._has_digits and (number := _numerals_in(said, locale).get(at)):
            yield from (
                (number.last, phrase_key(number.digits + end)) for end in (endings if number.is_ordinal else ("",))
            )
        elif self._has_digits and at and said[at].lower() == "oh":
            yield at + 1, "0"

    def _begins_a_phrase(self, start: str) -> bool:
        index = bisect_left(self._keys, start)
        return index < len(self._keys) and self._keys[index].startswith(start)

    def _best(self, said: str, paths: list[_Path], locale: str) -> Listed | None:
        said, language = " ".join(said.split()), language_of(locale)
        ranked: defaultdict[tuple[float, bool, bool], set[str]] = defaultdict(set)
        best_path = 1.0
        for path in sorted(paths, key=lambda path: -path.strength):
            if (ranked and path.strength < best_path) or (path.strength == MISTYPED and len(path.key) < _SHORTEST_TYPO):
                continue
            best_path = path.strength
            for phrase in self._phrases[path.key]:
                if _has_digits_of(said, phrase, path, locale) and all(
                    _is_fair(*each, phrase, language) for each in path.changes
                ):
                    strength = RESPACED if path.strength == 1 and _parts(phrase) != _parts(said) else path.strength
                    if phrase.isupper() and phrase.isalpha() and not said.isupper() and is_common(said, language):
                        strength = INCIDENTAL
                    ranked[strength, phrase.casefold() == said.casefold(), phrase == said].add(self._values[phrase])
        if not ranked:
            return None
        values = ranked[best := max(ranked)]
        return Listed(best[0], values.pop() or None if len(values) == 1 else None)

    def _vary(self, said: str, locale: str) -> list[tuple[str, float]]:
        """The words in the catalog that a word may be a form or a typo of. ``_is_fair`` decides later."""
        word = phrase_key(said)
        if not word.isalpha():
            return []
        if language_of(locale) == "en":
            forms = english_forms(word) & self._vocabulary
        else:
            stem = word[: max(3, len(word) - _LONGEST_ENDING)]
            alike = takewhile(
                lambda other: other.startswith(stem),
                map(self._words.__getitem__, range(bisect_left(self._words, stem), len(self._words))),
            )
            forms = {
                other
                for other in alike
                if other != word and len(other) <= len(word) + _LONGEST_ENDING and len(word) > 2
            }
        return [*((form, REWORDED) for form in sorted(forms)), *((other, MISTYPED) for other in self._respell(word))]

    @cached_property
    def _words(self) -> list[str]:
        return sorted(self._vocabulary)

    def _respell(self, word: str) -> list[str]:
        """The words in the catalog that an unknown word may be a typo of."""
        if len(word) < _SHORTEST_TYPO - 1 or word in self._vocabulary or not word.isalpha():
            return []
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        # A short word with another first letter is more often another word: Gambia, Zambia.
        pool = [*self._vocabulary.intersection([word[1] + word[0] + word[2:]]), *self._alike.get(word[-4:], ())]
        edits = 2 if len(word) >= _TWO_TYPOS else 1
        for length in range(len(word) - edits, len(word) + edits + 1):
            pool += self._alike.get((word[0], length), ())
        near = process.extract(word, pool, scorer=OSA.distance, score_cutoff=edits, limit=None)
        fewest = min((distance for _, distance, _ in near), default=0)
        return sorted(
            {other for other, typos, _ in near if typos == fewest and (typos < 2 or len(other) >= _TWO_TYPOS)}
        )


class _Path(NamedTuple):
    """The beginning of a phrase's key. ``changes`` has each word that was taken for a listed one."""

    key: str
    strength: float = 1.0
    changes: tuple[tuple[str, str, float], ...] = ()


def _is_fair(said: str, key: str, strength: float, phrase: str, language: str) -> bool:
    """Whether a word is a form of the listed one, or a typo of it that is no word or name itself."""
    if strength == MISTYPED:
        return not is_real(said, language, key)
    listed = next((word for word in _LETTERS.findall(phrase) if fold(word) == key), key)
    return is_form_of(said, listed, language)


def _has_digits_of(said: str, phrase: str, path: _Path, locale: str) -> bool:
    """1.5 is not 15, whether in digits or in words. "Four ten" may be 410."""
    listed = _DIGITS.findall(fold(phrase))
    if _DIGITS.findall(fold(said)) == listed:
        return True
    if path.strength == 1:
        return False
    words = tuple(said[start:end] for start, end in WordCutter()(said))
    spoken = " ".join(number.digits for number in _numerals_in(words, locale).values())
    if "." in spoken or _PARTED_DIGITS.search(phrase) or _PARTED_DIGITS.search(said):
        return _DIGITS.findall(f"{said} {spoken}") == listed
    return True


@lru_cache(maxsize=4096)
def _numerals_in(words: tuple[str, ...], locale: str) -> dict[int, Numeral]:
    return {number.first: number for number in numerals_of(locale).find(words) if not words[number.first].isdecimal()}


@lru_cache(maxsize=4096)
def _spellings(number: int, locale: str, ordinal: bool) -> list[str]:
    return sorted(numerals_of(locale).spellings(number, ordinal=ordinal))


def _parts(text: str) -> list[str]:
    return GAPS.sub(" ", fold(text)).split()


def _cache_size(catalog: Catalog) -> int:
    """A small catalog counts as 300 phrases, so at most 1,000 are kept. One too large for the cache just fills it."""
    return min(max(catalog.size, 300), _CACHED_PHRASES)


_CACHED_PHRASES = 300_000
_CATALOGS: LRUCache[SlotSpec, Catalog] = LRUCache(_CACHED_PHRASES, getsizeof=_cache_size)
_CATALOGS_LOCK = Lock()


def catalog_of(spec: SlotSpec) -> Catalog:
    """The index of a spec's phrases. Recent indexes are cached, so editing one slot rebuilds only that slot's."""
    with _CATALOGS_LOCK:
        # Storing it again makes this very spec the key. Looking up an equal one compares all of its phrases.
        catalog = _CATALOGS[spec] = _CATALOGS.pop(spec) if spec in _CATALOGS else Catalog(spec.phrases)
    return catalog
