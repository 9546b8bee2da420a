"""Reading an utterance as the train rows would have spelled it. Only the features change, never the text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from raf_core.config import NormaliseConfig
from raf_core.data.words import Span, WordCutter
from raf_core.encoder.features import Encoded, Encoder
from raf_core.pipeline.hashed import Hashed

_LETTERS = 64


@dataclass(frozen=True, eq=False)
class Speller:
    """``known`` has the train rows' words, commonest first, and ``letters`` the commonest letters in them.

    ``cased`` says whether the rows use capitals.
    """

    config: NormaliseConfig
    cut: WordCutter
    known: Hashed
    letters: str
    cased: bool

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
        kept = int(len(folded) < self.config.first_letter_length)
        spellings = (folded[:kept] + each for each in _one_edit_from(folded[kept:], self.letters))
        found = self.known.first_of(filter(self._is_correctable, spellings)) or word
        return found.title() if word.istitle() else found

    def _is_correctable(self, word: str) -> bool:
        shortest, longest = self.config.typo_lengths
        return shortest <= len(word) <= longest and word.isalpha()


def common_letters(words: Iterable[str]) -> str:
    """The letters that a correction may put in. Their number bounds its time in a script that has thousands."""
    return "".join(letter for letter, _ in Counter(filter(str.isalpha, "".join(words))).most_common(_LETTERS))


def _one_edit_from(word: str, letters: str) -> Iterator[str]:
    """The known words are hashed, so each spelling that a typo may have come from is tried."""
    for before, after in ((word[:at], word[at:]) for at in range(len(word) + 1)):
        yield from (before + after[1:], before + after[1:2] + after[:1] + after[2:])
        yield from (before + letter + rest for letter in letters for rest in (after, after[1:]))


def is_shouted(text: str) -> bool:
    """Whether every word has a capital, so that none is marked out by it."""
    return text.isupper() or (" " in text.strip() and not any(word[0].islower() for word in text.split()))
