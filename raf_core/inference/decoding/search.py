"""Retrieve, fill, verify and compose: from a batch's scores to ranked hypotheses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from raf_core.data.bank import Bank
from raf_core.inference.decoding.composition import Composer
from raf_core.inference.decoding.filling import Chain, WordScores, make_chain, viterbi
from raf_core.inference.decoding.inventory import Inventory, scenario_parts
from raf_core.inference.predictions import RANKING_DEPTH

RETRIEVAL_WEIGHT = 0.8
UNSEEN_PART = -4.0
OUTSIDE_BANK = -4.0
_CONTENDING = 5.0


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A filled scenario. ``path`` gives each word's state in ``chain``; ``path_score`` is its share of ``score``."""

    chain: Chain
    path: np.ndarray
    score: float
    path_score: float
    is_new: bool


class Search:
    """A bank, indexed. ``new_roots`` and ``new_leaves`` have columns behind those of the inventory's parts and tags."""

    def __init__(self, bank: Bank, inventory: Inventory, new_roots: Sequence[str], new_leaves: Sequence[str]) -> None:
        self._scenarios, self._in_bank, self._inventory = bank.scenarios, set(bank.scenarios), inventory
        self._new_labels = {*new_roots, *new_leaves}
        heads = np.array([scenario_parts(scenario)[0][1] for scenario in bank.scenarios])
        self._new_roots = {root: np.flatnonzero(heads == root) for root in new_roots}
        self.leaves = {leaf: index for index, leaf in enumerate((*inventory.leaves, *new_leaves))}
        parts = (*inventory.parts, *(("root", root) for root in new_roots))
        self._columns = {part: index for index, part in enumerate(parts)}
        self.roots = {part[1]: index for part, index in self._columns.items() if part[0] == "root"}
        self._composer = Composer(bank, inventory, self.leaves)
        self._prepared = lru_cache(maxsize=20_000)(self._prepare)
        columns, constants = zip(*map(self._parts, bank.scenarios), strict=True)
        self._bank_columns, self._bank_starts = np.concatenate(columns), np.cumsum([0, *map(len, columns[:-1])])
        self._bank_constants = np.array(constants, np.float32)

    def sum_parts(self, values: np.ndarray) -> np.ndarray:
        """``[n, scenarios]`` from ``[n, parts]``."""
        return np.add.reduceat(values[:, self._bank_columns], self._bank_starts, axis=1)

    def run(
        self, scores: WordScores, parts: np.ndarray, odds: np.ndarray, strict: bool
    ) -> tuple[list[list[str]], list[list[Hypothesis]]]:
        """Each utterance's best scenarios by retrieval, and its hypotheses. ``odds`` are those of the new roots."""
        retrieval = self.sum_parts(parts) + self._bank_constants
        rankings = self._best(retrieval, np.arange(len(self._scenarios)))
        tried = [list(ranking) for ranking in rankings]
        # The head scores a new root's scenarios low for being new, so each contender's are tried whatever it says.
        for column, members in enumerate(self._new_roots.values()):
            rows = np.flatnonzero(odds[:, column] >= np.maximum(odds.max(1), 0) - _CONTENDING)
            for row, listed in zip(rows, self._best(retrieval[rows], members), strict=True):
                tried[row] = list(dict.fromkeys([*tried[row], *listed]))
        hypotheses = self.verify(scores, parts, tried)
        composed = self.verify(scores, parts, self._compose(scores, self._level(hypotheses, odds), strict))
        return rankings, self._level([old + new for old, new in zip(hypotheses, composed, strict=True)], odds)

    def _best(self, retrieval: np.ndarray, among: np.ndarray) -> list[list[str]]:
        scores, depth = retrieval[:, among], min(RANKING_DEPTH, len(among))
        top = np.sort(np.argpartition(-scores, depth - 1, axis=1)[:, :depth], axis=1)
        order = np.argsort(-np.take_along_axis(scores, top, 1), axis=1, kind="stable")
        return [[self._scenarios[index] for index in row] for row in among[np.take_along_axis(top, order, 1)].tolist()]

    def _level(self, hypotheses: list[list[Hypothesis]], odds: np.ndarray) -> list[list[Hypothesis]]:
        """Rank the hypotheses, with the best under each new root set at its odds against the best trained one.

        The head may choose among such a root's scenarios, but knows nothing of the root itself.
        """
        levelled = []
        for ranked, row in zip(map(_ranked, hypotheses), odds.tolist(), strict=True):
            if row:
                best = {hypothesis.chain.tree.label: hypothesis.score for hypothesis in reversed(ranked)}
                level = max((score for root, score in best.items() if root not in self._new_roots), default=0.0)
                shifts = {r: level + odd - best[r] for r, odd in zip(self._new_roots, row, strict=True) if r in best}
                ranked = _ranked(
                    [replace(one, score=one.score + shifts.get(one.chain.tree.label, 0)) for one in ranked]
                )
            levelled.append(ranked)
        return levelled

    def verify(self, scores: WordScores, parts: np.ndarray, scenarios: list[list[str]]) -> list[list[Hypothesis]]:
        """Fill each utterance's scenarios, and rank them by retrieval and filling together."""
        hypotheses: list[list[Hypothesis]] = [[] for _ in scenarios]
        rows = [row for row, listed in enumerate(scenarios) for _ in listed]
        if not rows:
            return hypotheses
        chains, columns, constants = zip(*(self._prepared(s) for listed in scenarios for s in listed), strict=True)
        sizes = [len(own) for own in columns]
        retrieval = np.add.reduceat(parts[np.repeat(rows, sizes), np.concatenate(columns)], np.cumsum([0, *sizes[:-1]]))
        filling, paths = viterbi(scores, rows, chains)
        totals = RETRIEVAL_WEIGHT * (retrieval + constants) + filling
        for row, chain, path, total, filled in zip(rows, chains, paths, totals.tolist(), filling.tolist(), strict=True):
            is_new = chain.tree.scenario not in self._in_bank
            hypotheses[row].append(Hypothesis(chain, path, total + OUTSIDE_BANK * is_new, filled, is_new))
        return list(map(_ranked, hypotheses))

    def _compose(self, scores: WordScores, hypotheses: list[list[Hypothesis]], strict: bool) -> list[list[str]]:
        """What the words spell under the two likeliest roots. ``strict`` gives it only where the bank has it."""
        ideal = (scores.tags.max(2) + scores.contexts.max(2) + scores.changes.clip(min=0)).cumsum(1)
        by_root: defaultdict[str, list[int]] = defaultdict(list)
        for row, ranked in enumerate(hypotheses):
            if ranked[0].path_score < ideal[row, scores.lengths[row] - 1] - 0.1:
                for root in list(dict.fromkeys(hypothesis.chain.tree.label for hypothesis in ranked))[:2]:
                    by_root[root].append(row)
        composed: list[list[str]] = [[] for _ in hypotheses]
        for root, rows in sorted(by_root.items()):
            for row, scenario in zip(rows, self._composer.compose(scores, rows, root), strict=True):
                is_allowed = scenario in self._in_bank or not strict
                if scenario and is_allowed and all(scenario != old.chain.tree.scenario for old in hypotheses[row]):
                    composed[row].append(scenario)
        return composed

    def _parts(self, scenario: str) -> tuple[np.ndarray, float]:
        """The scenario's columns of the part logits, and the fixed score of its parts that no train row has.

        Those of a new label cost nothing, as its description is all the evidence there can be.
        """
        parts = scenario_parts(scenario)
        unseen = [part for part in parts if part not in self._columns and self._new_labels.isdisjoint(part)]
        return np.array([self._columns[part] for part in parts if part in self._columns]), UNSEEN_PART * len(unseen)

    def _prepare(self, scenario: str) -> tuple[Chain, np.ndarray, float]:
        return make_chain(scenario, self._inventory, self.leaves), *self._parts(scenario)


def _ranked(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)
