"""What decoding needs from a ``quick`` network, whichever runtime runs it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from raf_core.data.bank import Bank
from raf_core.encoder.features import Encoded, Encoder
from raf_core.encoder.tokens import stacked


@dataclass(frozen=True, eq=False)
class Inputs:
    """A padded batch: ``words`` is ``[batch, words, 3 * width]``, ``shapes`` ``[batch, words]``, ``lengths``
    ``[batch]`` and ``sentences`` ``[batch, width]``.
    """

    words: np.ndarray
    shapes: np.ndarray
    lengths: np.ndarray
    sentences: np.ndarray


def make_inputs(batch: Sequence[Encoded]) -> Inputs:
    return Inputs(
        stacked([utterance.vectors for utterance in batch]),
        stacked([np.array(utterance.shapes, np.int64) for utterance in batch]),
        np.array([len(utterance.words) for utterance in batch]),
        np.stack([utterance.sentence for utterance in batch]),
    )


@dataclass(frozen=True, eq=False)
class Tables:
    """A row for each of the inventory's tags, contexts and parts: its vector, and then its bias."""

    tags: np.ndarray
    contexts: np.ndarray
    parts: np.ndarray


class Network(Protocol):
    @property
    def encoder(self) -> Encoder: ...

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
