"""How the slots of many intents stand to one another: which mean the same, and which an utterance could have."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from raf_core.config import RidgeConfig
from raf_core.data.bank import Bank
from raf_core.data.slots import SlotSpec
from raf_core.model.decoding.inventory import Inventory
from raf_core.model.ridge.signals import Taught


class SlotGroups:
    """Slots are numbered as the inventory's leaves, and intents as its roots."""

    def __init__(self, bank: Bank, inventory: Inventory, taught: Taught, config: RidgeConfig) -> None:
        self._bank, self._inventory, self._taught, self._config = bank, inventory, taught, config

    @cached_property
    def _taken(self) -> list[list[int]]:
        index, takes = self._inventory.leaf_index, self._bank.takes
        return [[index[slot] for slot in takes.get(root, ()) if slot in index] for root in self._inventory.roots]

    def shortlist(self, intents: np.ndarray, expected: tuple[str, ...]) -> np.ndarray | None:
        """The slots of the open intents, and of as many of the likeliest as there is room for; None for all."""
        if len(self._inventory.leaves) <= self._config.open_slots:
            return None
        slots: set[int] = set()
        is_open = [root in expected for root in self._inventory.roots] if expected else np.zeros(len(intents))
        for root in np.lexsort((-intents, np.logical_not(is_open))):
            if len(slots) >= self._config.open_slots:
                break
            slots.update(self._taken[root])
        return np.array(sorted(slots), np.intp)

    def pooled(self, tags: np.ndarray, slots: np.ndarray | None) -> np.ndarray:
        """``[words, tags]``, in which a slot scores as well as the best of its twins.

        Each tool has its own slot for a city. Otherwise the tool that had been shown Paris would win every request
        that names it.
        """
        if not self._twins.any():
            return tags
        slots = np.arange(len(self._twins)) if slots is None else slots
        pairs, (gaining, giving) = tags[:, 1:].reshape(len(tags), -1, 2), np.nonzero(self._twins[np.ix_(slots, slots)])
        best, (gainers, starts) = pairs.copy(), np.unique(slots[gaining], return_index=True)
        if len(gainers):
            shared = np.maximum.reduceat(pairs[:, slots[giving]], starts, axis=1) - self._config.twin_cost
            best[:, gainers] = np.maximum(best[:, gainers], shared)
        return np.hstack([tags[:, :1], best.reshape(len(tags), -1)])

    @cached_property
    def _twins(self) -> np.ndarray:
        """``[slots, slots]``: whether the first is the one slot of its tool that is described as the second is."""
        bank, leaves = self._bank, self._inventory.leaves
        tools = [own for root, own in zip(self._inventory.roots, self._taken, strict=True) if _is_tool(bank, root)]
        twins = np.zeros((len(leaves),) * 2 if tools and leaves else (0, 0), bool)
        if not len(twins):
            return twins
        specs = [bank.slots.get(leaf, SlotSpec()) for leaf in leaves]
        kinds = np.array([leaf if spec.closed else spec.type for leaf, spec in zip(leaves, specs, strict=True)])
        vectors, kinds = self._taught.descriptions[:, 0], np.unique(kinds, return_inverse=True)[1]
        alike = (vectors @ vectors.T >= self._config.twin_similarity) & (kinds[:, None] == kinds)
        for own in tools:
            twins[own] |= alike[own] & (alike[own].sum(0) == 1)
        for own in tools:
            twins[np.ix_(own, own)] = False
        return twins


def _is_tool(bank: Bank, intent: str) -> bool:
    return intent in bank.signatures and bool(bank.signatures[intent].tool)
