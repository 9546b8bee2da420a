"""What decoding needs from a ``quick`` network, whichever runtime runs it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from raf_core.data.bank import Bank
from raf_core.data.words import Span
from raf_core.inference.features import Features, word_shapes


@dataclass(frozen=True, eq=False)
class Inputs:
    """A padded batch: ``words`` is ``[batch, words, 3 * width]``, ``shapes`` ``[batch, words]``, ``lengths``
    ``[batch]`` and ``sentences`` ``[batch, width]``.
    """

    words: np.ndarray
    shapes: np.ndarray
    lengths: np.ndarray
    sentences: np.ndarray


def make_inputs(texts: Sequence[str], words: Sequence[Sequence[Span]], features: Sequence[Features]) -> Inputs:
    lengths = np.array([len(spans) for spans in words])
    vectors = np.zeros((len(texts), lengths.max(), features[0].tokens.shape[1]), np.float32)
    shapes = np.zeros(vectors.shape[:2], np.int64)
    for row, (text, spans, encoded) in enumerate(zip(texts, words, features, strict=True)):
        vectors[row, : len(spans)], shapes[row, : len(spans)] = encoded.by_word(spans), word_shapes(text, spans)
    return Inputs(vectors, shapes, lengths, np.stack([encoded.sentence for encoded in features]).astype(np.float32))


@dataclass(frozen=True, eq=False)
class Tables:
    """A row for each of the inventory's tags, contexts and parts: its vector, and then its bias."""

    tags: np.ndarray
    contexts: np.ndarray
    parts: np.ndarray


class Network(Protocol):
    def encode(self, texts: Sequence[str]) -> list[Features]:
        """The frozen encoder's features."""

    def read(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Word states ``[batch, words, size]``, the log odds ``[batch, words]`` that a word's role differs from
        the one before, and utterance vectors ``[batch, size]``.
        """

    def tables(self, bank: Bank) -> Tables:
        """The tables under this bank's descriptions."""


def description_texts(trained_as: Mapping[str, str], bank: Bank) -> list[str]:
    """The description of each trained label: the bank's, or the one from training if the bank has dropped it."""
    in_bank = set(bank.labels)
    return [bank.describe(label) if label in in_bank else text for label, text in trained_as.items()]
