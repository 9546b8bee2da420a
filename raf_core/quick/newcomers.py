"""Labels that joined the bank without a train example, found through their descriptions and example values.

The trained head has only ever been taught to say no to them. So they are judged in the frozen encoder's own
space, and must lie nearer to an utterance than what the parser was trained on does.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from raf_core.bank import Bank
from raf_core.notation import read_scenario
from raf_core.quick.features import LAYERS
from raf_core.quick.inventory import Inventory
from raf_core.quick.network import Inputs, Network
from raf_core.words import Span, WordCutter

NEAREST_WEIGHT, RIVAL_WEIGHT = 0.4, 0.6
INTENT_SLOPE, INTENT_HEAD_START = 25.0, 0.15
WORD_SLOPE, WORD_THRESHOLD = 30.0, 0.55
VALUE_LOGIT = 10.0


class Newcomers:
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
            self._root_vectors = np.stack([found.sentence for found in described]).astype(np.float32)
        self._values: list[set[tuple[str, ...]]] = []
        self._word_vectors: list[np.ndarray] = []
        for leaf in self.leaves:
            values = [value for value in bank.values.get(leaf, ()) if value.strip()]
            self._values.append({_spelling(value, cut(value)) for value in values})
            texts = [bank.describe(leaf), *values]
            pieces = zip(texts, network.encode(texts), strict=True)
            self._word_vectors.append(_meanings(np.concatenate([found.by_word(cut(text)) for text, found in pieces])))

    def root_odds(self, sentences: np.ndarray, nearest: np.ndarray) -> np.ndarray:
        """``[texts, roots]`` log odds against the trained intents. ``nearest`` is the cosine with a train row."""
        if not self.roots:
            return np.zeros((len(sentences), 0))
        fits, count = self._fits(sentences), len(self.roots)
        to_beat = NEAREST_WEIGHT * nearest + RIVAL_WEIGHT * fits[:, count:].max(1, initial=0)
        odds: np.ndarray = INTENT_SLOPE * (fits[:, :count] - to_beat[:, None])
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
        likeness = np.stack([(meanings @ vectors.T).max(2) for vectors in self._word_vectors], axis=2)
        odds = np.repeat(WORD_SLOPE * (np.minimum(likeness, 0.75) - WORD_THRESHOLD), 2, axis=2)
        for row, (text, spans) in enumerate(zip(texts, words, strict=True)):
            spelled = _spelling(text, spans)
            for leaf, values in enumerate(self._values):
                for value in values:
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
    """Unit vectors of the last layer's share of word features."""
    last = features[..., -(features.shape[-1] // LAYERS) :]
    unit: np.ndarray = last / np.maximum(np.linalg.norm(last, axis=-1, keepdims=True), 1e-6)
    return unit
