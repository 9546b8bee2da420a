"""Normalising: what the model reads in place of the text. The spans of a parse still refer to the text itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from raf_core.data.expectations import Expectation
from raf_core.data.words import WordCutter
from raf_core.encoder.features import Encoded, Encoder
from raf_core.knowledge.matching import Matcher
from raf_core.pipeline.fillers import Fillers
from raf_core.pipeline.typos import Speller
from raf_core.prior.reader import Reader


def as_written(texts: Sequence[str], cut: WordCutter, encoder: Encoder) -> list[Encoded]:
    features = zip(texts, encoder.encode(texts), strict=True)
    return [Encoded.of(text, cut.at_least_one(text), encoded) for text, encoded in features]


def with_cues(utterance: Encoded, reader: Reader | None) -> Encoded:
    return replace(utterance, cues=reader(utterance)) if reader else utterance


def expecting(batch: list[Encoded], expected: Sequence[Expectation]) -> list[Encoded]:
    """The utterances with their contexts, if they have any."""
    return [replace(each, expected=own) for each, own in zip(batch, expected, strict=True)] if any(expected) else batch


@dataclass(frozen=True, eq=False)
class Normaliser:
    """``references`` has the train rows' sentence vectors, and ``matcher`` finds what slots list."""

    encoder: Encoder
    reader: Reader | None
    speller: Speller
    fillers: Fillers
    references: np.ndarray
    matcher: Matcher

    def read(self, texts: Sequence[str]) -> list[Encoded]:
        """The utterances with their case and typos corrected, without their fillers, and with their cues."""
        batch = self._respelled(texts)
        trimmed = {}
        for row, each in enumerate(batch):
            kept = self.fillers.request_words(each, self.speller.config)
            # A slot may list what would be trimmed, such as the song "Thank You".
            if len(kept) < len(each.words) and not self.matcher.reaches_beyond(each.text, each.words, kept):
                trimmed[row] = each.words[kept.start][0], each.words[kept.stop - 1][1]
        again = self._respelled([texts[row][start:end] for row, (start, end) in trimmed.items()]) if trimmed else []
        for (row, (start, _)), rest in zip(trimmed.items(), again, strict=True):
            # Where thanking is an intent, "thanks, that helped" is no filler and a request.
            whole, left = (np.stack([batch[row].sentence, rest.sentence]) @ self.references.T).max(1)
            if whole < left + self.speller.config.filler_margin:
                batch[row] = replace(rest, text=texts[row], words=[(a + start, b + start) for a, b in rest.words])
        return batch

    def _respelled(self, texts: Sequence[str]) -> list[Encoded]:
        return [with_cues(utterance, self.reader) for utterance in self.speller.read(texts, self.encoder)]
