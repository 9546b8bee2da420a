"""Fillers: the greetings, thanks and hesitations round a request, which are left unread.

No list could hold them all. A piece at either end is a filler if the encoder puts it near one of the listed ones, and
nearer to that than to any train row.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress

import numpy as np

from raf_core.config import Config
from raf_core.data.frames import Frame
from raf_core.data.words import Span, word_range
from raf_core.encoder.features import LAYERS, Encoded, Encoder
from raf_core.pipeline.hashed import Hashed


@dataclass(frozen=True, eq=False)
class Fillers:
    """``sentences`` has the unit vectors of the listed openings and then the closings, and ``words`` their words'.

    ``values`` is what ``hashed_values`` gives.
    """

    config: Config
    sentences: np.ndarray
    words: np.ndarray
    threshold: float
    values: Hashed

    @classmethod
    def fit(
        cls, config: Config, encoder: Encoder, nonsense: np.ndarray, rows: Iterable[tuple[str, tuple[Span, ...], Frame]]
    ) -> Fillers:
        """``rows`` are texts with their words and frames, and ``nonsense`` has the vectors of the config's."""
        listed = (*config.words.openings, *config.words.closings)
        features = encoder.encode(listed)
        sentences = np.stack([each.sentence for each in features])
        floor = float(np.median((nonsense @ sentences.T).max(1)))
        tokens = [
            token
            for text, each in zip(listed, features, strict=True)
            for (start, end), token in zip(each.offsets, each.tokens, strict=True)
            if start < end and text[start:end] not in config.words.plain_words
        ]
        kinds = [_word_kinds(*row) for row in rows]
        seen, inside, opening = (Counter(word for row in kinds for word in row[kind]) for kind in range(3))
        openers = (word for word, n in opening.items() if n > config.normalise.opener_share * seen[word])
        threshold = floor + config.normalise.filler_nearness * (1 - floor)
        return cls(config, sentences, _embeddings(np.stack(tokens)), threshold, hashed_values(inside, openers, config))

    @cached_property
    def _listed(self) -> set[str]:
        return {*self.config.words.openings, *self.config.words.closings}

    @cached_property
    def _listed_words(self) -> set[str]:
        """At least one word of each listed filler, leaving out plain ones where it has others."""
        split = (filler.replace("'", " ").split() for filler in self._listed)
        return {word for words in split for word in set(words) - set(self.config.words.plain_words) or words}

    @cached_property
    def _telling(self) -> set[str]:
        words = (word for filler in self._listed for word in filler.split())
        return {word for word in words if len(word) >= self.config.normalise.telling_length}

    @cached_property
    def _inner_words(self) -> tuple[set[str], set[str]]:
        """The words next to the request: the last of a listed opening, and the first of a listed closing."""
        words = self.config.words
        return {each.split()[-1] for each in words.openings}, {each.split()[0] for each in words.closings}

    def is_value(self, words: Sequence[str]) -> bool:
        """Whether these words fill a slot in some train row."""
        return f"value {' '.join(words)}" in self.values

    def request_words(
        self, batch: Sequence[Encoded], encoder: Encoder, known: Container[str], references: np.ndarray
    ) -> list[range]:
        """The words left of each utterance. The train rows have the ``known`` words and the ``references`` vectors."""
        numbers, kept = self.config.normalise, [range(len(utterance.words)) for utterance in batch]
        pieces = [(row, *piece) for row, utterance in enumerate(batch) for piece in self._pieces(utterance, known)]
        if not pieces:
            return kept
        vectors = encoder.sentences([text for *_, text in pieces])
        similarities = vectors @ self.sentences.T
        similarities[[piece.start > 0 for _, piece, _ in pieces], : len(self.config.words.openings)] = 0
        likeness = similarities.max(1)
        # "Morning!" is a sentence of its own, however many train rows ask about the morning.
        is_apart = np.array([not piece.start and batch[row].spelled[piece[-1]] == "!" for row, piece, _ in pieces])
        nearest = np.where(is_apart, 0, (vectors @ references.T).max(1) + numbers.filler_margin)
        is_filler = likeness > np.maximum(nearest, self.threshold)

        def preference(at: int) -> tuple[float, int]:
            """All of ", thank you kindly" beats "kindly", but "Adele thanks" does not beat "thanks"."""
            row, piece, text = pieces[at]
            inner = batch[row].spelled[piece.start or piece.stop - 1]
            is_bounded = text in self._listed or inner in self._telling or inner in self._listed or not inner.isalnum()
            return likeness[at] + len(text.split()) * numbers.filler_word_gains[is_bounded], len(piece)

        for at in sorted(np.flatnonzero(is_filler).tolist(), key=preference, reverse=True):
            row, piece, _ = pieces[at]
            words, whole = kept[row], len(batch[row].words)
            rest = range(piece.stop, words.stop) if piece.start == 0 else range(words.start, piece.start)
            is_untrimmed = words.start == 0 if piece.start == 0 else words.stop == whole
            if is_untrimmed and len(rest) >= numbers.shortest_request:
                kept[row] = rest
        return kept

    def _pieces(self, utterance: Encoded, known: Container[str]) -> Iterable[tuple[range, str]]:
        """The ends that are worth encoding: listed fillers, and new words that resemble theirs."""
        numbers, spelled, count = self.config.normalise, utterance.spelled, len(utterance.words)
        telling = [word not in known or word in self._telling for word in spelled]
        hints = [False] * count
        if any(telling):
            hints = ((_embeddings(utterance.vectors) @ self.words.T).max(1) > numbers.filler_hint).tolist()
        if self._listed_words.isdisjoint(spelled) and not any(compress(hints, telling)):
            return  # As most utterances do.
        for size in range(1, min(numbers.longest_filler, count - numbers.shortest_request) + 1):
            for piece in (range(size), range(count - size, count)):
                words = {spelled[at]: hints[at] for at in piece if spelled[at].isalnum()}
                is_end, run = piece.start > 0, " ".join(spelled[piece.start : piece.stop]).strip(" ,.!?")
                cut, inner = (piece.start, piece.start) if is_end else (piece.stop, piece.stop - 1)
                if not words or _is_inside_a_word(utterance, cut) or self._is_in_a_value(spelled, piece, run):
                    continue
                text = run.replace(" ' ", "'")
                has_hint = any(hints[at] and telling[at] and spelled[at] in words for at in piece)
                fitting = [hint or word in self.config.words.plain_words for word, hint in words.items()]
                # "hullo turn" is as like a greeting as "hullo" is, but its last word belongs to the request.
                is_usual = spelled[inner] in self._inner_words[is_end] and any(
                    hints[at] for at in piece if abs(at - inner) == 1
                )
                can_end = telling[inner] or spelled[inner] not in words or is_usual
                if text in self._listed or (has_hint and can_end and fitting[0] and 2 * sum(fitting) >= len(words)):
                    yield piece, text

    def _is_in_a_value(self, spelled: Sequence[str], piece: range, run: str) -> bool:
        """Whether the piece may be a slot's words, as "hey" is in "Hey Jude"."""
        if piece.start:
            return f"end {run}" in self.values or f"opener {spelled[piece.start - 1]}" in self.values
        if spelled[piece.stop - 1] == "!":  # An exclamation is no value, even if it is "Morning!".
            return False
        return f"value {run}" in self.values or f"start {run} {spelled[piece.stop]}" in self.values


def _is_inside_a_word(utterance: Encoded, place: int) -> bool:
    """Whether a cut before this word would part "don't"."""
    is_joined = utterance.words[place - 1][1] == utterance.words[place][0]
    return is_joined and not {"'", "’", "-"}.isdisjoint(utterance.spelled[place - 1 : place + 1])


def hashed_values(values: Iterable[str], openers: Iterable[str], config: Config) -> Hashed:
    """What slots hold in train rows, and the runs of words that those values start and end with, which are no fillers.

    ``openers`` are the words that a slot usually follows, as a message follows "saying".
    """
    texts = {f"opener {word}" for word in openers}
    for value in values:
        words, sizes = value.split(), range(1, config.normalise.longest_filler + 2)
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


def _embeddings(features: np.ndarray) -> np.ndarray:
    embeddings = features[:, : features.shape[1] // LAYERS].astype(np.float32)
    unit: np.ndarray = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(min=1e-6)
    return unit
