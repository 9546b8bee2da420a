"""What the prior's weigher is told about each word and slot, and about each intent. Every signal is about -1 to 1."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from raf_core.encoder.features import LAYERS, Encoded
from raf_core.pipeline.confidence import log_softmax, sigmoid
from raf_core.prior.reader import unit_layers


@dataclass(frozen=True, eq=False)
class Taught:
    """What the ridge was taught, by label.

    ``word_slots`` numbers each word point's slot from 1, with 0 for none, and ``sentence_roots`` has each sentence
    point's intent. ``slot_counts`` has each slot's rows and values, and ``descriptions`` its description's features,
    ``[slots, 2, width]``: the sentence vector, and the mean of its words' embeddings.
    ``root_counts`` has each intent's rows and scenarios.
    """

    word_slots: np.ndarray
    sentence_roots: np.ndarray
    slot_counts: np.ndarray
    descriptions: np.ndarray
    root_counts: np.ndarray

    def nearest_words(self, similarities: np.ndarray) -> np.ndarray:
        """From ``[..., word points]`` to ``[..., 1 + slots]``."""
        return _largest(similarities, *self._groups[0], len(self.slot_counts) + 1)

    def nearest_sentences(self, similarities: np.ndarray) -> np.ndarray:
        """From ``[..., sentence points]`` to ``[..., intents]``."""
        return _largest(similarities, *self._groups[1], len(self.root_counts))

    @cached_property
    def _groups(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        groups = []
        for labels in (self.word_slots, self.sentence_roots):
            order = np.argsort(labels, kind="stable")
            groups.append((order, *np.unique(labels[order], return_index=True)))
        return groups

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"taught.{item.name}": getattr(self, item.name) for item in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Taught:
        return cls(*(arrays[f"taught.{item.name}"] for item in fields(cls)))


def _largest(values: np.ndarray, order: np.ndarray, labels: np.ndarray, starts: np.ndarray, size: int) -> np.ndarray:
    largest = np.zeros((*values.shape[:-1], size), np.float32)
    largest[..., labels] = np.maximum.reduceat(values.take(order, -1), starts, axis=-1)
    return largest


def described_slots(utterance: Encoded, taught: Taught, slots: np.ndarray | None) -> np.ndarray:
    """``[words, slots, 4]``: how each word fits each slot's description. ``slots`` is what ``Reader.slots`` gives."""
    embeddings, _, last = unit_layers(utterance.vectors).reshape(len(utterance.words), LAYERS, -1).swapaxes(0, 1)
    fits = np.zeros((len(last), len(taught.descriptions), 4), np.float32)
    fits[..., 0], fits[..., 1] = 2 * last @ taught.descriptions[:, 0].T, 2 * embeddings @ taught.descriptions[:, 1].T
    if utterance.cues and slots is not None:
        logits = utterance.cues.kinds @ slots.T
        fits[..., 2] = np.exp(log_softmax(np.hstack([np.zeros_like(logits[:, :1]), logits])))[:, 1:]
        fits[..., 3] = np.tanh(logits / 8)
    return fits


def word_signals(
    utterance: Encoded,
    taught: Taught,
    outputs: np.ndarray,
    nearest: np.ndarray,
    listed: np.ndarray,
    described: np.ndarray,
    flags: Sequence[np.ndarray | bool],
    most: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The ``most`` likeliest slots, and ``[words, those slots, signals]``.

    ``outputs`` and ``listed`` are ``[words, tags]``, ``nearest`` is ``[words, 1 + slots, views]``, and ``flags`` has
    further facts about the words.
    """
    count, cues = len(outputs), utterance.cues
    tags, lists = outputs[:, 1:].reshape(count, -1, 2), listed[:, 1:].reshape(count, -1, 2).clip(-5, 5) / 5
    totals = tags.sum(2)
    promise = (totals + lists.max(2) + described[..., 2] / 2 + nearest[:, 1:, 0] / 2).max(0)
    slots = np.argsort(-promise, kind="stable")[:most]
    own, fits, counts = nearest[:, 1 + slots], described[:, slots], taught.slot_counts[slots]
    best = np.concatenate([totals[:, slots, None], fits[..., :2], own], axis=2)
    behind, ahead = best - best.max(1, keepdims=True), own - nearest[:, :1]
    words = np.zeros((count, 1, 10), np.float32)
    words[:, 0, 0], words[0, 0, 1], words[-1, 0, 2] = outputs[:, 0], 1, 1
    words[:, 0, 3] = [word.isalnum() for word in utterance.spelled]
    words[:, 0, 4] = np.log1p(len(taught.word_slots)) / 4 - 1
    if cues:
        words[:, 0, 5], words[:, 0, 6:9], words[:, 0, 9] = 1, sigmoid(cues.spans), cues.shares
    # The reader has its sources' conventions, so it is heard only on a slot that the author has shown once at most.
    read = own[..., 2:], fits[..., 2:], behind[..., 5:], ahead[..., 2:], words[..., 5:]
    parts = (
        *(part * (counts[:, :1] <= 1) for part in read),
        *(tags[:, slots], lists[:, slots], own[..., :2], fits[..., :2], behind[..., :5], ahead[..., :2]),
        *(np.log1p(counts) / 3, counts == 0, words[..., :5], *(np.reshape(flag, (-1, 1, 1)) for flag in flags)),
    )
    signals = np.empty((count, len(slots), sum(part.shape[-1] for part in parts)), np.float32)
    first = 0
    for part in parts:
        signals[..., first : first + part.shape[-1]] = part
        first += part.shape[-1]
    return slots, signals


def intent_signals(taught: Taught, utterance: Encoded, outputs: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """``[intents, signals]`` from the regression's outputs, and each intent's most similar instance."""
    counts = np.log1p(taught.root_counts) / 3
    own = np.column_stack([outputs, nearest, counts])
    whole = [*own.max(0), counts[:, 0].mean(), np.log(len(own)) / 4, utterance.cues is not None]
    return np.hstack([own, own - own.max(0), np.tile(whole, (len(own), 1))], dtype=np.float32)
