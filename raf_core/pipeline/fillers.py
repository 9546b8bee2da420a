"""Fillers: the greetings, thanks and hesitations round a request, which are left unread.

No list could hold them all, so the prior's reader finds them. What the train rows have in a slot is never one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from raf_core.config import NormaliseConfig
from raf_core.data.frames import Frame
from raf_core.data.words import Span, word_range
from raf_core.encoder.features import Encoded
from raf_core.pipeline.hashed import Hashed


@dataclass(frozen=True, eq=False)
class Fillers:
    """``values`` is what ``hashed_values`` gives."""

    values: Hashed

    @classmethod
    def fit(cls, config: NormaliseConfig, rows: Iterable[tuple[str, tuple[Span, ...], Frame]]) -> Fillers:
        """``rows`` are texts with their words and frames."""
        kinds = [_word_kinds(*row) for row in rows]
        seen, inside, opening = (Counter(word for row in kinds for word in row[kind]) for kind in range(3))
        openers = (word for word, n in opening.items() if 2 * n > seen[word])
        return cls(hashed_values(inside, openers, config))

    def is_value(self, words: Sequence[str]) -> bool:
        """Whether these words fill a slot in some train row."""
        return f"value {' '.join(words)}" in self.values

    def request_words(self, utterance: Encoded, config: NormaliseConfig) -> range:
        """The words that are left without the likeliest filler at each end; all of them, if no word would be."""
        count = len(utterance.words)
        if not utterance.cues or (logits := utterance.cues.asides).max() <= 0:
            return range(count)
        is_word = np.array([word.isalnum() for word in utterance.spelled[::-1]])
        backwards = logits[::-1] - config.further_filler * (is_word & (is_word.cumsum() > 1))
        first, after = (int(np.concatenate([[0], way.cumsum()]).argmax()) for way in (logits, backwards))
        if not any(word.isalnum() for word in utterance.spelled[first : count - after]):
            return range(count)
        keeps_first, keeps_last = (self._is_needed(utterance, it) for it in (range(first), range(count - after, count)))
        return range(0 if keeps_first else first, count if keeps_last else count - after)

    def _is_needed(self, utterance: Encoded, piece: range) -> bool:
        """Whether the piece is part of a word, or may be a slot's words, as "hey" is in "Hey Jude"."""
        spelled = utterance.spelled
        run = " ".join(spelled[piece.start : piece.stop]).strip(" ,.!?")
        if not run or _is_inside_a_word(utterance, piece.start or piece.stop):
            return True
        if piece.start:
            return f"end {run}" in self.values or f"opener {spelled[piece.start - 1]}" in self.values
        if spelled[piece.stop - 1] == "!":  # An exclamation is no value, even if it is "Morning!".
            return False
        return f"value {run}" in self.values or f"start {run} {spelled[piece.stop]}" in self.values


def _is_inside_a_word(utterance: Encoded, place: int) -> bool:
    """Whether a cut before this word would part "don't"."""
    is_joined = utterance.words[place - 1][1] == utterance.words[place][0]
    return is_joined and not {"'", "’", "-"}.isdisjoint(utterance.spelled[place - 1 : place + 1])


def hashed_values(values: Iterable[str], openers: Iterable[str], config: NormaliseConfig) -> Hashed:
    """What slots hold in train rows, and the runs of words that those values start and end with, which are no fillers.

    ``openers`` are the words that a slot usually follows, as a message follows "saying".
    """
    texts = {f"opener {word}" for word in openers}
    for value in values:
        words, sizes = value.split(), range(1, config.longest_filler + 2)
        texts.add(f"value {value}")
        texts.update(" ".join(run) for size in sizes for run in (["start", *words[:size]], ["end", *words[-size:]]))
    return Hashed.of(sorted(texts))


@lru_cache(maxsize=4096)
def _word_kinds(text: str, words: tuple[Span, ...], frame: Frame) -> tuple[list[str], list[str], list[str]]:
    """All the words, the slots' values, and the words outside that come just before one."""
    spelled = [text[start:end].casefold() for start, end in words]
    spans = [range(*word_range(words, leaf.start or 0, leaf.end or 0)) for leaf in frame.leaves()]
    inside = {at for span in spans for at in span}
    before = [span.start - 1 for span in spans if span.start and span.start - 1 not in inside]
    return spelled, [" ".join(spelled[span.start : span.stop]) for span in spans], [spelled[at] for at in before]
