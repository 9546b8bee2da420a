"""Looking a slot's phrases up, whatever their case, accents or spacing, and in spite of one typo."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache

from raf_core.data.slots import SlotSpec

RESPACED, MISTYPED = 0.8, 0.6
"""The strength of a phrase found with other spacing (``wifi``, ``wi-fi``), and with a typo. An exact one has 1."""

_ACCENTS = re.compile("[\u0300-\u036f\u200b-\u200d\ufe0e\ufe0f]")
_UNACCENTED = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"}
_STRUCK = re.compile(f"[{''.join(_UNACCENTED)}]")
_GAPS = re.compile(r"[ \-‐–_'.,]+")
_LETTERS, _DIGITS = re.compile(r"[^\W\d_]+"), re.compile(r"\d+")
_SHORTEST_TYPO = 5  # letters of a phrase; shorter ones are one typo from too many other words
_LONG_WORD, _TWO_TYPOS = 7, 9


def fold(text: str) -> str:
    """The text without case or accents."""
    if text.isascii():
        return text.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _STRUCK.sub(lambda letter: _UNACCENTED[letter[0]], plain)


@lru_cache(maxsize=16_384)
def phrase_key(text: str) -> str:
    """The form in which phrases are compared: folded, without spaces, hyphens, apostrophes or stops."""
    return _GAPS.sub("", fold(" ".join(text.split())))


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
        for key, phrase in zip(_GAPS.sub("", folded).split("\n"), phrases, strict=bool(phrases)):
            self._phrases[key] = (*self._phrases.get(key, ()), phrase)
        self._keys = sorted(self._phrases)
        self._vocabulary = set(_LETTERS.findall(folded))
        self._alike: defaultdict[tuple[str, int] | str, list[str]] = defaultdict(list)
        for word in self._vocabulary:
            self._alike[word[0], len(word)].append(word)
            if len(word) >= _LONG_WORD:
                self._alike[word[-4:]].append(word)
        self._respellings = lru_cache(maxsize=4096)(self._respell)

    def scan(self, text: str, words: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int, Listed]]:
        """Every run of words that is a phrase, as (first, last + 1, what it is). Runs may overlap."""
        keys = [phrase_key(text[start:end]) for start, end in words]
        for first in range(len(keys)):
            beginnings = [("", False)] if keys[first] else []
            for last in range(first, len(keys)):
                if not beginnings:
                    break
                if not (word := keys[last]):
                    continue
                longer = [(start + word, mistyped) for start, mistyped in beginnings]
                if not beginnings[0][1]:
                    longer += [(beginnings[0][0] + other, True) for other in self._respellings(word)]
                beginnings = [(start, mistyped) for start, mistyped in longer if self._begins_a_phrase(start)]
                whole = [(key, mistyped) for key, mistyped in beginnings if key in self._phrases]
                if whole and (listed := self._best(text[words[first][0] : words[last][1]], whole)):
                    yield first, last + 1, listed

    def _begins_a_phrase(self, start: str) -> bool:
        index = bisect_left(self._keys, start)
        return index < len(self._keys) and self._keys[index].startswith(start)

    def _best(self, said: str, keys: list[tuple[str, bool]]) -> Listed | None:
        said = " ".join(said.split())
        parts, digits = _parts(said), _DIGITS.findall(fold(said))
        ranked: defaultdict[tuple[float, bool, bool], set[str]] = defaultdict(set)
        for key, mistyped in keys:
            for phrase in self._phrases[key] if not mistyped or len(key) >= _SHORTEST_TYPO else ():
                if _DIGITS.findall(fold(phrase)) == digits:  # 1.5 is not 15
                    strength = MISTYPED if mistyped else 1.0 if _parts(phrase) == parts else RESPACED
                    ranked[strength, phrase.casefold() == said.casefold(), phrase == said].add(self._values[phrase])
        if not ranked:
            return None
        values = ranked[best := max(ranked)]
        return Listed(best[0], values.pop() or None if len(values) == 1 else None)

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


def _parts(text: str) -> list[str]:
    return _GAPS.sub(" ", fold(text)).split()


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
