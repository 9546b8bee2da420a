"""Retrieve, fill, verify and compose: from a batch's scores to ranked hypotheses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from raf_core.config import DecodeConfig
from raf_core.data.bank import Bank
from raf_core.model.decoding.composition import Composer
from raf_core.model.decoding.filling import Chain, WordScores, make_chain, viterbi
from raf_core.model.decoding.inventory import Inventory, scenario_parts


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A filled scenario. ``path`` gives each word's state in ``chain``; ``path_score`` is its share of ``score``."""

    chain: Chain
    path: list[int]
    score: float
    path_score: float
    is_new: bool


class Search:
    """A bank, indexed. A scenario scores the sum of its parts' scores, its ``prior``, and its best filling."""

    def __init__(self, bank: Bank, inventory: Inventory, prior: Callable[[str], float], config: DecodeConfig) -> None:
        self._scenarios, self._in_bank, self._config = bank.scenarios, set(bank.scenarios), config
        self._composer = Composer(bank, inventory)
        # Not a method: a cycle through the cache would keep a replaced model in memory.
        self._prepared = lru_cache(maxsize=20_000)(
            lambda each: (make_chain(each, inventory, config.never_empty), _columns(each, inventory), prior(each))
        )
        columns = [_columns(scenario, inventory) for scenario in bank.scenarios]
        self._bank_columns, self._bank_starts = np.concatenate(columns), np.cumsum([0, *map(len, columns[:-1])])
        self._bank_priors = np.array(list(map(prior, bank.scenarios)), np.float32)

    def retrieve(self, parts: np.ndarray) -> list[list[str]]:
        """Each utterance's best scenarios, best first."""
        scores = np.add.reduceat(parts[:, self._bank_columns], self._bank_starts, axis=1) + self._bank_priors
        best = np.argsort(-scores, axis=1, kind="stable")[:, : self._config.depth]
        return [[self._scenarios[index] for index in row] for row in best.tolist()]

    def run(
        self, scores: WordScores, parts: np.ndarray, scenarios: list[list[str]], strict: bool
    ) -> list[list[Hypothesis]]:
        """Each utterance's hypotheses, best first: these scenarios filled, and those that its words spell."""
        filled = self.verify(scores, parts, scenarios)
        composed = self.verify(scores, parts, self._compose(scores, filled, strict))
        return [_ranked(old + new) for old, new in zip(filled, composed, strict=True)]

    def verify(self, scores: WordScores, parts: np.ndarray, scenarios: list[list[str]]) -> list[list[Hypothesis]]:
        """Fill each utterance's scenarios, and rank them by retrieval and filling together."""
        hypotheses: list[list[Hypothesis]] = [[] for _ in scenarios]
        rows = [row for row, listed in enumerate(scenarios) for _ in listed]
        if not rows:
            return hypotheses
        chains, columns, priors = zip(*(self._prepared(s) for listed in scenarios for s in listed), strict=True)
        sizes = [len(own) for own in columns]
        retrieval = np.add.reduceat(parts[np.repeat(rows, sizes), np.concatenate(columns)], np.cumsum([0, *sizes[:-1]]))
        filling, paths = viterbi(scores, rows, chains)
        totals = retrieval + priors + filling
        found = zip(rows, chains, paths.tolist(), totals.tolist(), filling.tolist(), strict=True)
        for row, chain, path, total, filled in found:
            is_new = chain.tree.scenario not in self._in_bank
            hypotheses[row].append(Hypothesis(chain, path, total, filled, is_new))
        return list(map(_ranked, hypotheses))

    def _compose(self, scores: WordScores, hypotheses: list[list[Hypothesis]], strict: bool) -> list[list[str]]:
        """What the words spell under the likeliest roots. ``strict`` gives it only where the bank has it."""
        ideal = (scores.tags.max(2) + scores.contexts.max(2) + scores.changes.clip(min=0)).cumsum(1)
        by_root: defaultdict[str, list[int]] = defaultdict(list)
        for row, ranked in enumerate(hypotheses):
            if ranked[0].path_score < ideal[row, -1] - self._config.compose_gap:
                roots = list(dict.fromkeys(hypothesis.chain.tree.label for hypothesis in ranked))
                for root in roots[: self._config.composed_roots]:
                    by_root[root].append(row)
        composed: list[list[str]] = [[] for _ in hypotheses]
        for root, rows in sorted(by_root.items()):
            for row, scenario in zip(rows, self._composer.compose(scores, rows, root), strict=True):
                is_allowed = scenario in self._in_bank or not strict
                if scenario and is_allowed and all(scenario != old.chain.tree.scenario for old in hypotheses[row]):
                    composed[row].append(scenario)
        return composed


def _columns(scenario: str, inventory: Inventory) -> np.ndarray:
    return np.array([inventory.part_index[part] for part in scenario_parts(scenario) if part in inventory.part_index])


def _ranked(hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)
