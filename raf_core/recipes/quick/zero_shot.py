"""Labels that joined the bank without a train example, found through their descriptions and example values.

The trained head has only ever been taught to say no to them. So they are judged in the frozen encoder's own
space, and must lie nearer to an utterance than what the parser was trained on does.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from raf_core.data.bank import Bank
from raf_core.data.descriptions import split_examples
from raf_core.data.notation import read_scenario
from raf_core.data.words import Span, WordCutter
from raf_core.inference.decoding.inventory import Inventory
from raf_core.inference.features import LAYERS
from raf_core.recipes.quick.network import Inputs, Network

NEAREST_WEIGHT, RIVAL_WEIGHT = 0.4, 0.6
INTENT_SLOPE, INTENT_HEAD_START = 25.0, 0.15
BREADTH_WEIGHT = 1.5
WORD_SLOPE, WORD_THRESHOLD, TOPIC_WEIGHT = 40.0, 0.27, 0.5
VALUE_LOGIT = 10.0


@dataclass(frozen=True, eq=False)
class _NewSlot:
    """``examples`` holds vectors of words that fill the slot, and ``topics`` of words that are only about it.

    "Temperature" is like "celsius", but is no unit; so are the words that describe the slot's intents.
    """

    values: set[tuple[str, ...]]
    examples: np.ndarray
    topics: np.ndarray
    topic_words: set[str]

    @classmethod
    def make(cls, label: str, hosts: Sequence[str], bank: Bank, network: Network, cut: WordCutter) -> _NewSlot:
        def vectors(texts: Sequence[str]) -> np.ndarray:
            pieces = zip(texts, network.encode(texts), strict=True)
            return _meanings(np.concatenate([features.by_word(cut(text) or [(0, 0)]) for text, features in pieces]))

        meaning, named = split_examples(bank.describe(label))
        values = [value for value in (*bank.values.get(label, ()), *named) if value.strip()]
        topics = [split_examples(bank.describe(host))[0] for host in hosts] + [meaning] * bool(values)
        spelled = {_spelling(value, cut(value)) for value in values}
        about = {word for text in (*topics, meaning) for word in _spelling(text, cut(text))}
        return cls(spelled, vectors(values or [meaning]), vectors(topics), about)

    def likeness(self, meanings: np.ndarray) -> np.ndarray:
        margins: np.ndarray = (meanings @ self.examples.T).max(2) - TOPIC_WEIGHT * (meanings @ self.topics.T).max(2)
        return margins


class ZeroShotLabels:
    """``leaves`` and ``roots`` are the bank's leaf slots and root intents that training never saw as such."""

    def __init__(self, bank: Bank, inventory: Inventory, network: Network, cut: WordCutter) -> None:
        trees = [read_scenario(scenario) for scenario in bank.scenarios]
        roots = sorted({tree.label for tree in trees})
        self.roots = [root for root in roots if ("root", root) not in inventory.part_index]
        self.leaves = sorted({leaf.label for tree in trees for leaf in tree.leaves()} - set(inventory.leaves))
        self._trained_roots = [index for index, part in enumerate(inventory.parts) if part[0] == "root"]
        if self.roots:
            rivals = [root for root in roots if root not in self.roots]
            described = network.encode([bank.describe(root) for root in self.roots + rivals])
            self._root_vectors = np.stack([features.sentence for features in described]).astype(np.float32)
        # Of two new intents that fit alike, the one with more scenarios is the likelier.
        sizes = np.array([sum(tree.label == root for tree in trees) for root in self.roots])
        self._root_priors = BREADTH_WEIGHT * np.log(sizes / sizes.max(initial=1))
        self._slots = []
        for leaf in self.leaves:
            hosts = sorted({tree.label for tree in trees if any(node.label == leaf for node in tree.leaves())})
            self._slots.append(_NewSlot.make(leaf, hosts, bank, network, cut))

    def root_odds(self, sentences: np.ndarray, nearest: np.ndarray) -> np.ndarray:
        """``[texts, roots]`` log odds against the trained intents. ``nearest`` is the cosine with a train row."""
        if not self.roots:
            return np.zeros((len(sentences), 0))
        fits, count = self._fits(sentences), len(self.roots)
        to_beat = NEAREST_WEIGHT * nearest + RIVAL_WEIGHT * fits[:, count:].max(1, initial=0)
        odds: np.ndarray = INTENT_SLOPE * (fits[:, :count] - to_beat[:, None]) + self._root_priors
        return odds

    def add_roots(self, part_logits: np.ndarray, odds: np.ndarray) -> np.ndarray:
        """The logits with a column for each of ``roots``."""
        return np.hstack([part_logits, part_logits[:, self._trained_roots].max(1, keepdims=True) + odds])

    def root_fit(self, sentences: np.ndarray) -> np.ndarray:
        """Each utterance's nearness to a new intent, on the scale of its nearness to a train row."""
        if not self.roots:
            return np.full(len(sentences), -1.0)
        fit: np.ndarray = self._fits(sentences)[:, : len(self.roots)].max(1) + INTENT_HEAD_START
        return fit

    def add_tags(
        self,
        tags: np.ndarray,
        changes: np.ndarray,
        inputs: Inputs,
        texts: Sequence[str],
        words: Sequence[Sequence[Span]],
    ) -> tuple[np.ndarray, np.ndarray]:
        """The tag logits with two more columns for each of ``leaves``, and the changes to go with them.

        A new slot's odds are against "outside", so it does not take a word that a trained slot claims.
        """
        if not self.leaves:
            return tags, changes
        meanings = _meanings(inputs.words)
        likeness = np.stack([slot.likeness(meanings) for slot in self._slots], axis=2)
        odds = np.repeat(WORD_SLOPE * (np.minimum(likeness - WORD_THRESHOLD, 0.15)), 2, axis=2)
        for row, (text, spans) in enumerate(zip(texts, words, strict=True)):
            spelled = _spelling(text, spans)
            for leaf, slot in enumerate(self._slots):
                odds[row, [at for at, word in enumerate(spelled) if word in slot.topic_words], 2 * leaf] = -VALUE_LOGIT
                for value in slot.values:
                    for first in (at for at in range(len(spelled)) if spelled[at : at + len(value)] == value):
                        odds[row, first, 2 * leaf] = VALUE_LOGIT
                        odds[row, first + 1 : first + len(value), 2 * leaf + 1] = VALUE_LOGIT
        tags = np.concatenate([tags, tags[..., :1] + odds], axis=2)
        # The head knows nothing of where these slots start and end.
        claimed = odds.max(2) > 0
        claimed[:, 1:] |= claimed[:, :-1].copy()
        return tags, np.where(claimed, np.minimum(changes.clip(min=-1), 1), changes)

    def _fits(self, sentences: np.ndarray) -> np.ndarray:
        fits: np.ndarray = sentences @ self._root_vectors.T
        return fits


def _spelling(text: str, words: Sequence[Span]) -> tuple[str, ...]:
    return tuple(text[start:end].casefold() for start, end in words)


def _meanings(features: np.ndarray) -> np.ndarray:
    """Unit vectors of the middle layer's share of word features. The last layer's say more of the whole sentence."""
    middle = np.split(features, LAYERS, axis=-1)[1]
    unit: np.ndarray = middle / np.maximum(np.linalg.norm(middle, axis=-1, keepdims=True), 1e-6)
    return unit
