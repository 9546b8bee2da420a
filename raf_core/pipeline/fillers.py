"""Greetings, thanks and hesitations round a request, which are left unread.

No list could hold them all. A piece at either end is chatter if the encoder puts it near one of a few seeds, and
nearer to that than to anything taught.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from raf_core.data.frames import Frame
from raf_core.data.words import Span, word_range
from raf_core.encoder.features import LAYERS, Encoded, Encoder, Features

_OPENING = (
    *("hey", "hi", "hi there", "hello", "hello there", "greetings", "good morning", "good evening", "good day", "yo"),
    *("hiya", "howdy", "hey buddy", "dear assistant", "excuse me", "sorry", "quick question", "by the way"),
    *("um", "uh", "erm", "oh", "hmm", "well", "ok so", "alright", "yeah", "right then", "actually"),
)
_CLOSING = (
    *("ok", "okay", "please", "pls", "plz", "kindly", "if you can", "if you don't mind", "if possible"),
    *("thanks", "thank you", "thanks a lot", "thank you very much", "many thanks", "thanks in advance", "thx", "ty"),
    *("ta", "cheers", "much appreciated", "i appreciate it", "much obliged", "i'd be grateful", "that would be great"),
    *("nice one", "bye", "goodbye", "mate", "sir", "my friend", "lol"),
)
SEEDS = (*_OPENING, *_CLOSING)
"""Only a closing counts after a request, where "good morning" would take in "tomorrow morning"."""
_TELLING = {word for seed in SEEDS for word in seed.split() if len(word) > 4}
_PLAIN = {"a", "i", "you", "it", "that", "the", "there", "then", "if", "in", "by", "be", "my", "so", "can", "would"}
_PLAIN |= {"one", "much", "many", "very", "lot", "way", "don", "t", "d", "'"}
"""The seeds' words that any request may have, and that are therefore no hint of chatter."""
_LONGEST, _LEAST_LEFT = 5, 2  # words
_NEAR, _HINT = 0.3, 0.3
"""How far from nonsense towards a seed a piece must lie, and how like a seed's word its words must be."""


@dataclass(frozen=True, eq=False)
class Chatter:
    """``sentences`` and ``words`` are the seeds' unit vectors, the ``openings`` first. ``values`` are what taught
    slots hold, and ``openers`` the words that a slot usually follows, as a message does "saying".
    """

    sentences: np.ndarray
    openings: int
    words: np.ndarray
    threshold: float
    values: frozenset[str] = frozenset()
    openers: frozenset[str] = frozenset()

    @classmethod
    def of(cls, seeds: Sequence[Features], nonsense: np.ndarray) -> Chatter:
        sentences = np.stack([seed.sentence for seed in seeds]).astype(np.float32)
        floor = float(np.median((nonsense @ sentences.T).max(1)))
        tokens = [
            token
            for text, seed in zip(SEEDS, seeds, strict=True)
            for (start, end), token in zip(seed.offsets, seed.tokens, strict=True)
            if text[start:end] not in _PLAIN
        ]
        return cls(sentences, len(_OPENING), _embeddings(np.stack(tokens)), floor + _NEAR * (1 - floor))

    @cached_property
    def _edges(self) -> tuple[set[str], set[str]]:
        """The runs of words that taught values start with, and those that they end with."""
        values = [value.split() for value in self.values]
        cuts = [(words, size) for words in values for size in range(1, _LONGEST + 1)]
        return {" ".join(words[:size]) for words, size in cuts}, {" ".join(words[-size:]) for words, size in cuts}

    def request_words(
        self, batch: Sequence[Encoded], encoder: Encoder, known: Set[str], taught: np.ndarray
    ) -> list[range]:
        """The words left of each utterance. The lessons have the ``known`` words and the ``taught`` vectors."""
        kept = [range(len(utterance.words)) for utterance in batch]
        pieces = [(row, *piece) for row, utterance in enumerate(batch) for piece in self._pieces(utterance, known)]
        if not pieces:
            return kept
        texts = [text for *_, text in pieces]
        vectors = np.stack([features.sentence for features in encoder.encode(texts)]).astype(np.float32)
        similarities = vectors @ self.sentences.T
        similarities[[piece.start > 0 for _, piece, _ in pieces], : self.openings] = 0
        likeness = similarities.max(1)
        is_chatter = likeness > np.maximum((vectors @ taught.T).max(1) + 0.02, self.threshold)

        def preference(at: int) -> tuple[float, int]:
            """All of ", thank you kindly" beats the seed "kindly", but "Adele thanks" does not beat "thanks"."""
            row, piece, text = pieces[at]
            inner = batch[row].spelled[piece.start or piece.stop - 1]
            is_bounded = text in SEEDS or inner in _TELLING or inner in SEEDS or not inner.isalnum()
            return likeness[at] + len(text.split()) * (0.5 if is_bounded else 0.05), len(piece)

        for at in sorted(np.flatnonzero(is_chatter).tolist(), key=preference, reverse=True):
            row, piece, _ = pieces[at]
            words, whole = kept[row], len(batch[row].words)
            rest = range(piece.stop, words.stop) if piece.start == 0 else range(words.start, piece.start)
            is_untrimmed = words.start == 0 if piece.start == 0 else words.stop == whole
            if is_untrimmed and len(rest) >= _LEAST_LEFT:
                kept[row] = rest
        return kept

    def _pieces(self, utterance: Encoded, known: Set[str]) -> Iterable[tuple[range, str]]:
        """The ends that are worth encoding: the seeds themselves, and new words that resemble theirs."""
        spelled, count = utterance.spelled, len(utterance.words)
        hints = ((_embeddings(utterance.vectors) @ self.words.T).max(1) > _HINT).tolist()
        for size in range(1, min(_LONGEST, count - _LEAST_LEFT) + 1):
            for piece in (range(size), range(count - size, count)):
                words = {spelled[at]: hints[at] for at in piece if spelled[at].isalnum()}
                is_end, run = piece.start > 0, " ".join(spelled[piece.start : piece.stop]).strip(" ,.!?")
                if not words or run in self._edges[is_end] or (is_end and spelled[piece.start - 1] in self.openers):
                    continue
                text = run.replace(" ' ", "'")
                has_hint = any(hint and (word not in known or word in _TELLING) for word, hint in words.items())
                fitting = [hint or word in _PLAIN for word, hint in words.items()]
                if text in SEEDS or (has_hint and fitting[0] and 2 * sum(fitting) >= len(words)):
                    yield piece, text


def slot_words(rows: Iterable[tuple[str, tuple[Span, ...], Frame]]) -> tuple[frozenset[str], frozenset[str]]:
    """``values`` and ``openers`` for these texts, with their words and frames."""
    kinds = [_word_kinds(*row) for row in rows]
    seen, inside, opening = (Counter(word for row in kinds for word in row[kind]) for kind in range(3))
    return frozenset(inside), frozenset(word for word, count in opening.items() if count > 0.6 * seen[word])


@lru_cache(maxsize=4096)
def _word_kinds(text: str, words: tuple[Span, ...], frame: Frame) -> tuple[list[str], list[str], list[str]]:
    """All the words, the slots' values, and the words outside that come just before one."""
    spelled = [text[start:end].casefold() for start, end in words]
    spans = [range(*word_range(words, leaf.start or 0, leaf.end or 0)) for leaf in frame.leaves()]
    inside = {at for span in spans for at in span}
    before = [span.start - 1 for span in spans if span.start and span.start - 1 not in inside]
    return spelled, [" ".join(spelled[span.start : span.stop]) for span in spans], [spelled[at] for at in before]


def _embeddings(features: np.ndarray) -> np.ndarray:
    embeddings = features[:, : features.shape[1] // LAYERS].astype(np.float32)
    unit: np.ndarray = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(min=1e-6)
    return unit
