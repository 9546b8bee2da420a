"""The one interface of an encoder, and the features that it gives."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from tokenizers import Tokenizer

from raf_core.data.expectations import NOTHING, Expectation
from raf_core.data.words import Span, pooling_weights
from raf_core.encoder.cache import FeatureCache, Ids, Outputs
from raf_core.encoder.spec import EncoderSpec
from raf_core.encoder.tokens import token_batches
from raf_core.progress import OnProgress, Progress, ignore_progress

LAYERS = 3
"""Features join the encoder's embeddings, middle layer and last layer."""

SHAPES = 10
_CHARACTERS_HELD = 60_000  # At once, on a CPU: about 500 ordinary utterances, or 30 of the longest.
_GRID = np.float32(2048)
Item = TypeVar("Item")


def on_grid(vectors: np.ndarray) -> np.ndarray:
    """Vectors of length 1 at most, rounded to multiples of 1/2048.

    Every partial sum of a dot product of two such vectors is exact in float32. So a matrix product of them is the
    same to the last bit, whatever its shape, its library or its number of threads. Half precision holds them exactly.
    """
    rounded: np.ndarray = np.rint(vectors.astype(np.float32, copy=False) * _GRID) / _GRID
    return rounded


@dataclass(frozen=True, eq=False)
class Features:
    """One text: ``offsets`` is ``[tokens, 2]``, ``tokens`` ``[tokens, 3 * width]``, ``sentence`` unit ``[width]``."""

    offsets: np.ndarray
    tokens: np.ndarray
    sentence: np.ndarray

    def by_word(self, words: Sequence[Span]) -> np.ndarray:
        """``[words, 3 * width]``"""
        pooled: np.ndarray = pooling_weights(words, self.offsets) @ self.tokens.astype(np.float32)
        return pooled


class Encoder(ABC):
    """Gives a text the same features alone, in any batch and from the cache, because it never pads a batch."""

    def __init__(
        self, spec: EncoderSpec, tokenizer: Tokenizer, batch_tokens: int, cache: FeatureCache | None = None
    ) -> None:
        self.spec, self.tokenizer, self._batch_tokens, self._cache = spec, tokenizer, batch_tokens, cache

    @abstractmethod
    def run(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From ``[batch, tokens]`` to ``[batch, tokens, 3 * width]`` and unit ``[batch, width]``."""

    def tokenize(self, text: str) -> tuple[Ids, np.ndarray]:
        """Token ids, and their ``[tokens, 2]`` offsets in the text. Special tokens and the prefix cover nothing."""
        encoding = self.tokenizer.encode(self.spec.prefix + text)
        offsets = np.array(encoding.offsets or [(0, 0)], np.int32) - len(self.spec.prefix)
        return tuple(encoding.ids or [0]), np.maximum(offsets, 0)

    def encode(self, texts: Sequence[str], on_progress: OnProgress = ignore_progress) -> list[Features]:
        tokenized = list(map(self.tokenize, texts))
        wanted = {ids for ids, _ in tokenized}
        # A few texts are someone waiting for an answer, whom the disk would only hold up.
        cache = self._cache if len(wanted) > 3 else None
        outputs = cache.get(wanted) if cache else {}
        missing, done = sorted(wanted - outputs.keys()), 0
        unsaved: dict[Ids, Outputs] = {}
        for batch in equal_batches(missing, len, self._batch_tokens):
            on_progress(Progress("Encoding utterances", done, len(missing)))
            tokens, sentences = (array.astype("<f2") for array in self.run(np.array(batch, np.int64)))
            unsaved.update(zip(batch, zip(tokens, sentences, strict=True), strict=True))
            done += len(batch)
            if len(unsaved) >= 256 or done == len(missing):
                if cache:
                    cache.put(unsaved)
                outputs |= unsaved
                unsaved = {}
        return [Features(offsets, outputs[ids][0], on_grid(outputs[ids][1])) for ids, offsets in tokenized]

    def stream(self, texts: Sequence[str], on_progress: OnProgress = ignore_progress) -> Iterator[Features]:
        """The features of any number of texts, in order, holding few in memory."""
        for part in token_batches(list(map(len, texts)), _CHARACTERS_HELD * max(self._batch_tokens // 512, 1)):

            def report(progress: Progress, first: int = part.start) -> None:
                on_progress(Progress(progress.stage, first + progress.done, len(texts)))

            if part.start:
                report(Progress("Encoding utterances"))
            yield from self.encode(texts[part], report)

    def sentences(self, texts: Sequence[str], on_progress: OnProgress = ignore_progress) -> np.ndarray:
        """``[texts, width]``"""
        return np.array([features.sentence for features in self.stream(texts, on_progress)])


def equal_batches(items: Iterable[Item], length: Callable[[Item], int], budget: int) -> Iterator[list[Item]]:
    """The items in batches of one length each. A batch of several has a total length of ``budget`` at most."""
    groups = defaultdict(list)
    for item in items:
        groups[length(item)].append(item)
    for size, group in groups.items():
        step = max(budget // size, 1)
        yield from (group[first : first + step] for first in range(0, len(group), step))


@dataclass(frozen=True, eq=False)
class Cues:
    """What the prior's reader makes of an utterance.

    For each word, ``spans`` has the logits that it is in a slot, begins one and ends one, and ``asides`` the logit
    that it is no part of the request. ``shares`` says how much it tells of the intent, and ``kinds`` is a vector for
    the kind of value that it is. ``act`` is a vector for the kind of request, and ``marks`` has each one's chance.
    """

    spans: np.ndarray
    asides: np.ndarray
    shares: np.ndarray
    kinds: np.ndarray
    act: np.ndarray
    marks: np.ndarray


@dataclass(frozen=True, eq=False)
class Encoded:
    """An utterance as a model reads it: the spans of its ``words``, each as it was ``spelled`` for the encoder,
    their ``vectors``, ``[words, 3 * width]``, and ``shapes``, and the unit vector of the ``sentence``.
    ``expected`` is its context, with every intent that is open.
    """

    text: str
    words: Sequence[Span]
    spelled: Sequence[str]
    vectors: np.ndarray
    shapes: Sequence[int]
    sentence: np.ndarray
    cues: Cues | None = None
    expected: Expectation = NOTHING

    @classmethod
    def of(cls, text: str, words: Sequence[Span], features: Features) -> Encoded:
        spelled = [text[start:end].casefold() for start, end in words]
        return cls(text, words, spelled, features.by_word(words), word_shapes(text, words), features.sentence)


def word_shapes(text: str, words: Sequence[Span]) -> list[int]:
    """Each word's case, which an uncased encoder cannot see, and whether a space comes before it."""
    shapes = []
    for start, end in words:
        word = text[start:end]
        kind = 0 if word.islower() else 1 if word.istitle() else 2 if word.isupper() else 3 if word.isdigit() else 4
        shapes.append(2 * kind + (start > 0 and not text[start - 1].isspace()))
    return shapes
