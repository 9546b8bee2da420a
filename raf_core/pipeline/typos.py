"""Reading an utterance as the train rows would have spelled it. Only the features change, never the text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from raf_core.config import NormaliseConfig
from raf_core.data.words import Span, WordCutter
from raf_core.encoder.features import Encoded, Encoder


@dataclass(frozen=True, eq=False)
class Speller:
    """``vocabulary`` has the train rows' words, commonest first. ``cased`` says whether they use capitals."""

    config: NormaliseConfig
    cut: WordCutter
    vocabulary: Sequence[str]
    cased: bool

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(self.vocabulary)

    def read(self, texts: Sequence[str], encoder: Encoder) -> list[Encoded]:
        words = list(map(self.cut.at_least_one, texts))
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
        """The commonest known word one edit away. A word that the encoder has a token for is no typo."""
        folded = word.casefold()
        if folded in self.known or not self._is_correctable(folded):
            return word
        if len(encoder.tokenizer.encode(f" {folded}", add_special_tokens=False)) == 1:
            return word
        from rapidfuzz import distance, process

        if found := process.extractOne(folded, self._corrections, scorer=distance.OSA.distance, score_cutoff=1):
            return found[0].title() if word.istitle() else found[0]
        return word

    def _is_correctable(self, word: str) -> bool:
        shortest, longest = self.config.typo_lengths
        return shortest <= len(word) <= longest and word.isalpha()

    @cached_property
    def _corrections(self) -> list[str]:
        return list(filter(self._is_correctable, self.vocabulary))


def is_shouted(text: str) -> bool:
    """Whether every word has a capital, so that none is marked out by it."""
    return text.isupper() or (" " in text.strip() and not any(word[0].islower() for word in text.split()))
