"""An utterance as phrasings are matched against it: its letters, digits and symbols in one string, the ``key``.

A set of places in the key is a bit mask, so that a template can be tried from all of them at once.
"""

from __future__ import annotations

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import regex

from raf_core.data.words import UNSPACED

# A number keeps its sign and its inner marks, so that no template can part "-1.5". Other punctuation is dropped.
_TOKEN = regex.compile(
    rf"(?:(?<![\w-])[-−])?\p{{N}}+(?:[.,:/]\p{{N}}+)*|[\p{{L}}--{UNSPACED}][[\p{{L}}--{UNSPACED}]\p{{M}}]*"
    r"|[\p{L}\p{S}%#&@/]\p{M}*",
    regex.V1,
)
DASH = regex.compile(r"\p{Pd}")


class Token(NamedTuple):
    start: int
    end: int
    key: str


def tokens_of(text: str) -> list[Token]:
    return [Token(match.start(), match.end(), token_key(match[0])) for match in _TOKEN.finditer(text)]


def token_key(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFC", word.replace("İ", "i").casefold())


def respelled(tokens: Sequence[Token], words: Iterable[tuple[int, int, str]]) -> list[Token]:
    """The tokens as a model read them. ``words`` has (start, end, spelling) for each word that it did not skip."""
    spellings = {(start, end): spelling for start, end, spelling in words}
    first, last = min(spellings)[0], max(spellings)[1]
    return [
        each._replace(key=token_key(spellings.get((each.start, each.end), each.key)))
        for each in tokens
        if first <= each.start and each.end <= last
    ]


class Reading:
    """``edges`` has the places between tokens, and ``dashes`` those of them where the text has a dash.

    ``starts`` and ``ends`` give the text's offset for each place where a slot may start or end. That may be inside
    a word, as in "Küchenlicht", but not inside a number.
    """

    def __init__(self, text: str, tokens: Sequence[Token]) -> None:
        self.text, self.key = text, "".join(token.key for token in tokens)
        self.tokens, self.edges, self.dashes = tokens, 1, 0
        self._firsts = [0, *accumulate(len(token.key) for token in tokens)]
        self.starts: dict[int, int] = {}
        self.ends: dict[int, int] = {}
        place, reached = 0, 0
        for start, end, key in tokens:
            self.dashes |= bool(DASH.search(text, reached, start)) << place
            for inside in range(1, len(key)) if key.isalpha() and len(key) == end - start else ():
                self.starts[place + inside] = self.ends[place + inside] = start + inside
            self.starts[place], place, reached = start, place + len(key), end
            self.ends[place] = end
            self.edges |= 1 << place

    def places(self, start: int, end: int) -> tuple[int, int] | None:
        """The places round the tokens that a span of the text touches; None if it touches none."""
        first = bisect_right(self.tokens, start, key=lambda token: token.end)
        last = bisect_left(self.tokens, end, key=lambda token: token.start)
        return (self._firsts[first], self._firsts[last]) if first < last else None

    def spans(self, first: int, last: int) -> list[tuple[int, int]]:
        """The text between two places; then with the punctuation that touches it, which a name such as "Help!" has."""
        text, start, end = self.text, self.starts[first], self.ends[last]
        before, after = start, end
        while before and unicodedata.category(text[before - 1])[0] == "P":
            before -= 1
        while after < len(text) and unicodedata.category(text[after])[0] == "P":
            after += 1
        spans = [(start, end), (start, min(end + 1, after)), (start, after), (before, after)]
        return list(dict.fromkeys(spans))
