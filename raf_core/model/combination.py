"""The head and the live model together. They err differently, so the mean of their scores beats either."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from raf_core.model.decoding.decoder import Beliefs
from raf_core.model.decoding.filling import WordScores
from raf_core.model.decoding.inventory import Inventory
from raf_core.encoder.features import Encoded
from raf_core.model.ridge.tagger import CONFIDENCE_PRIOR, LiveModel
from raf_core.model.head import HeadModel

BLEND_PRIOR = CONFIDENCE_PRIOR / [1, 1, 1, 1, 2, 2]
_LACKING = -10.0
_SUREST = 8.0  # The most log odds that the head is granted in a domain that is new to it.


def live_share(rows: int) -> float:
    """The live model's weight. The head overtakes it as rows grow."""
    return float(np.interp(rows, (500, 1500), (0.8, 0.5)))


class BlendModel:
    """It has the head's inventory. What the live model lacks of that, because the bank has dropped it, scores low."""

    def __init__(self, head: HeadModel, live: LiveModel, share: float) -> None:
        self._head, self._share, self.inventory = head, share, head.inventory
        own, theirs = head.inventory, live.inventory
        self._tags = _tag_columns(own, theirs)
        self._contexts = [theirs.nearest_context(context) for context in own.contexts]
        self._parts = [theirs.part_index.get(part, -1) for part in own.parts]
        self._live = replace(live, speller=replace(live.speller, cut=head.cut))

    def prior(self, scenario: str) -> float:
        return (1 - self._share) * self._head.prior(scenario) + self._share * self._live.prior(scenario)

    def read(self, texts: Sequence[str]) -> list[Encoded]:
        return self._live.read(texts)

    def believe(self, batch: Sequence[Encoded]) -> Beliefs:
        head, live = self._head.believe(batch), self._live.believe(batch)

        def mixed(own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
            mean: np.ndarray = (1 - self._share) * own + self._share * theirs
            return mean

        tags = mixed(head.words.tags, _columns(live.words.tags, self._tags, _LACKING))
        contexts = mixed(head.words.contexts, live.words.contexts[..., self._contexts])
        scores = WordScores(tags, contexts, mixed(head.words.changes, live.words.changes), head.words.lengths)
        return replace(
            head,
            words=scores,
            parts=mixed(head.parts, _columns(live.parts, self._parts, 0)),
            hints=self._share * _columns(np.asarray(live.hints), self._parts, 0),
            familiarity=live.familiarity,
            signals=live.signals,
            ceilings=live.ceilings,
        )


class AssistedModel:
    """The live model, over its own inventory, with the head's word on the slots that the head knows.

    A new intent then has the slots that it shares with the trained ones at once.
    """

    def __init__(self, head: HeadModel, live: LiveModel) -> None:
        self._head, self._live, self.inventory = head, live, live.inventory
        self._tags = _tag_columns(live.inventory, head.inventory)
        self._is_trained = np.array(self._tags) >= 0

    def prior(self, scenario: str) -> float:
        return self._live.prior(scenario)

    def read(self, texts: Sequence[str]) -> list[Encoded]:
        return self._live.read(texts)

    def believe(self, batch: Sequence[Encoded]) -> Beliefs:
        live, head = self._live.believe(batch), self._head.believe(batch).words.tags
        own, theirs = (tags - tags[..., :1] for tags in (live.words.tags, head))
        tags = np.where(self._is_trained, theirs[..., self._tags].clip(-_SUREST, _SUREST), own)
        tags -= tags.max(2, keepdims=True)
        return replace(live, words=replace(live.words, tags=tags), hints=self._live.hints(tags, live.words.lengths))


def _tag_columns(wanted: Inventory, given: Inventory) -> list[int]:
    """Where each of one inventory's tags is among another's."""
    leaves = [given.leaf_index.get(leaf) for leaf in wanted.leaves]
    return [0, *(-1 if leaf is None else 2 * leaf + side for leaf in leaves for side in (1, 2))]


def _columns(scores: np.ndarray, columns: Sequence[int], lacking: float) -> np.ndarray:
    """These columns of the last axis, where -1 is one that it lacks."""
    return np.where(np.array(columns) < 0, np.float32(lacking), scores[..., columns])
