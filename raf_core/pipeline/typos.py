"""Reading an utterance as the train rows would have spelled it. Only the features change, never the text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from raf_core.data.words import Span, WordCutter
from raf_core.encoder.features import Encoded, Encoder

_SHORTEST, _LONGEST = 3, 30


@dataclass(frozen=True, eq=False)
class Speller:
    """``vocabulary`` has the taught words, commonest first. ``cased`` says whether capitals meant anything in them."""

    cut: WordCutter
    vocabulary: Sequence[str]
    cased: bool

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(self.vocabulary)

    def words(self, text: str) -> list[Span]:
        return self.cut(text) or [(0, len(text))]

    def read(self, texts: Sequence[str], encoder: Encoder) -> list[Encoded]:
        words = list(map(self.words, texts))
        respelled = [self._respell(text, spans, encoder) for text, spans in zip(texts, words, strict=True)]
        features = encoder.encode([text for text, _ in respelled])
        return [
            replace(Encoded.of(*as_read, encoded), text=text, words=spans)
            for text, spans, as_read, encoded in zip(texts, words, respelled, features, strict=True)
        ]

    def _respell(self, text: str, words: Sequence[Span], encoder: Encoder) -> tuple[str, list[Span]]:
        keeps_case = self.cased and not is_shouted(text)
        respelled, spans, reached = "", [], 0
        for start, end in words:
            word = self._correct(text[start:end] if keeps_case else text[start:end].lower(), encoder)
            respelled += text[reached:start] + word
            spans.append((len(respelled) - len(word), len(respelled)))
            reached = end
        return respelled + text[reached:], spans

    def _correct(self, word: str, encoder: Encoder) -> str:
        """The taught word that this is a slip for. One that the encoder has a token for is no slip."""
        folded = word.casefold()
        if folded in self.known or not _SHORTEST <= len(folded) <= _LONGEST or not folded.isalpha():
            return word
        if len(encoder.tokenizer.encode(f" {folded}", add_special_tokens=False)) == 1:
            return word
        # Two words are a slip apart if each, less at most a letter in about the same place, is the same.
        near = [
            order
            for place, rest in _deletions(folded)
            for other_place, order in self._by_deletion.get(rest, ())
            if place is None or other_place is None or abs(place - other_place) <= 1
        ]
        if not near:
            return word
        return self.vocabulary[min(near)].title() if word.istitle() else self.vocabulary[min(near)]

    @cached_property
    def _by_deletion(self) -> dict[str, list[tuple[int | None, int]]]:
        index = defaultdict(list)
        for order, word in enumerate(self.vocabulary):
            for place, rest in _deletions(word) if word.isalpha() and _SHORTEST <= len(word) <= _LONGEST else ():
                index[rest].append((place, order))
        return dict(index)


def _deletions(word: str) -> list[tuple[int | None, str]]:
    return [(None, word), *((place, word[:place] + word[place + 1 :]) for place in range(len(word)))]


def is_shouted(text: str) -> bool:
    """Whether every word has a capital, so that none is marked out by it."""
    return text.isupper() or (" " in text.strip() and not any(word[0].islower() for word in text.split()))
