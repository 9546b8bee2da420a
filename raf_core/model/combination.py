"""The head and the ridge together. They err differently, so the mean of their logits beats either."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from raf_core.encoder.features import Encoded
from raf_core.model.decoding.decoder import Logits
from raf_core.model.decoding.filling import WordScores
from raf_core.model.decoding.inventory import Inventory
from raf_core.model.head import HeadTagger
from raf_core.model.ridge.tagger import Ridge


class Blend:
    """Over the head's labels, with the ridge's logits at ``share``. Labels that the bank has dropped score low.

    Even at a share of 0, the ridge says what its marks mean, and how familiar the utterance and its words are.
    """

    def __init__(self, head: HeadTagger, ridge: Ridge, share: float) -> None:
        self._head, self._ridge, self._share, self.inventory = head, ridge, share, head.inventory
        own, theirs = head.inventory, ridge.inventory
        self._tags = _tag_columns(own, theirs)
        self._contexts = np.array([theirs.nearest_context(context) for context in own.contexts])
        self._parts = np.array([theirs.part_index.get(part, -1) for part in own.parts])

    def prior(self, scenario: str) -> float:
        return (1 - self._share) * self._head.prior(scenario) + self._share * self._ridge.prior(scenario)

    def logits(self, batch: Sequence[Encoded]) -> Logits:
        if not self._share:
            return self._head_only(batch)
        (words, parts), ridge = self._head.scores(batch), self._ridge.logits(batch)

        def mixed(own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
            mean: np.ndarray = (1 - self._share) * own + self._share * theirs
            return mean

        tags = mixed(words.tags, _columns(ridge.words.tags, self._tags, self._ridge.config.head.lacking_tag))
        contexts = mixed(words.contexts, ridge.words.contexts[..., self._contexts])
        return replace(
            ridge,
            words=WordScores(tags, contexts, mixed(words.changes, ridge.words.changes)),
            parts=mixed(parts, _columns(ridge.parts, self._parts, 0)),
            hints=self._share * _columns(np.asarray(ridge.hints), self._parts, 0),
        )

    def _head_only(self, batch: Sequence[Encoded]) -> Logits:
        ridge = self._ridge
        if not ridge.has_rows:  # It knows only descriptions, so every real utterance would look strange to it.
            return self._head.logits(batch)
        (words, parts), similarity = self._head.scores(batch), ridge.similarities(batch).max(1)
        marks = [ridge.marks] * len(batch)
        parts += _columns(ridge.parts(batch, 0, marks), self._parts, 0)
        _, discounts = ridge.doubts(batch, ridge.unknown(batch) & (words.tags.argmax(2) == 0))
        familiarity, signals = ridge.familiarity_of(batch, similarity), np.zeros((len(batch), 0))
        ceilings = ridge.ceilings(batch, marks, ridge.alike(batch))
        return Logits(words, parts, 0.0, familiarity, signals, discounts, ceilings)


class Assisted:
    """The ridge over all of today's labels, with the head's logits for the slots that the head knows.

    A new intent then has the slots that it shares with the trained ones at once.
    """

    def __init__(self, head: HeadTagger, ridge: Ridge) -> None:
        self._head, self._ridge, self.inventory, self.prior = head, ridge, ridge.inventory, ridge.prior
        self._tags = _tag_columns(ridge.inventory, head.inventory)

    def logits(self, batch: Sequence[Encoded]) -> Logits:
        ridge, surest = self._ridge.logits(batch), self._ridge.config.head.surest_tag
        own, theirs = (tags - tags[..., :1] for tags in (ridge.words.tags, self._head.scores(batch)[0].tags))
        tags = np.where(self._tags >= 0, theirs[..., self._tags].clip(-surest, surest), own)
        tags -= tags.max(2, keepdims=True)
        return replace(ridge, words=replace(ridge.words, tags=tags), hints=self._ridge.hints(tags))


def _tag_columns(wanted: Inventory, given: Inventory) -> np.ndarray:
    """Where each of one inventory's tags is among another's."""
    leaves = [given.leaf_index.get(leaf) for leaf in wanted.leaves]
    return np.array([0, *(-1 if leaf is None else 2 * leaf + side for leaf in leaves for side in (1, 2))])


def _columns(scores: np.ndarray, columns: np.ndarray, lacking: float) -> np.ndarray:
    """These columns of the last axis, where -1 is one that it lacks."""
    return np.where(columns < 0, np.float32(lacking), scores[..., columns])
