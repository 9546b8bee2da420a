"""Retrieve, fill, verify and compose: from a batch's scores to ranked hypotheses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product

import numpy as np

from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.expectations import Expectation
from raf_core.data.frames import Frame
from raf_core.data.notation import read_scenario
from raf_core.data.tools import single_arguments
from raf_core.model.decoding.composition import Composer
from raf_core.model.decoding.filling import Chain, WordScores, make_chain, viterbi
from raf_core.model.decoding.inventory import Inventory, scenario_parts

_MOST_VARIANTS = 16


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

    def __init__(self, bank: Bank, inventory: Inventory, own_prior: Callable[[str], float], config: Config) -> None:
        self._bank, self._scenarios, self._in_bank = bank, bank.scenarios, set(bank.scenarios)
        self._composer, self._inventory, self._config = Composer(bank, inventory), inventory, config.decode
        self._expected_slot, singles = config.context.expected_slot, single_arguments(bank)
        self._singles = singles

        def prior(scenario: str) -> float:
            return own_prior(scenario) - config.decode.repeated_argument * len(_repeats(scenario, singles))

        # Not a method: a cycle through the cache would keep a replaced model in memory.
        self._prepared = lru_cache(maxsize=20_000)(
            lambda each: (
                make_chain(each, inventory, config.decode.never_empty),
                _columns(each, inventory),
                prior(each),
            )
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
        self,
        scores: WordScores,
        parts: np.ndarray,
        scenarios: list[list[str]],
        strict: bool,
        expected: Sequence[Expectation],
    ) -> list[list[Hypothesis]]:
        """Each utterance's hypotheses, best first: these scenarios filled, and those that its words spell."""
        filled = self.verify(scores, parts, scenarios)
        spelled, more = self._compose(scores, filled), []
        for row, (own, context) in enumerate(zip(spelled, expected, strict=True)):
            own += self._answers(scores, row, context) if context else []
            own += [each for scenario in own for each in _with_fewer_repeats(scenario, self._singles)]
            tried = {old.chain.tree.scenario for old in filled[row]}
            more.append(
                [each for each in dict.fromkeys(own) if each not in tried and not (strict and self._is_new(each))]
            )
        return [_ranked(old + new) for old, new in zip(filled, self.verify(scores, parts, more), strict=True)]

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
            hypotheses[row].append(Hypothesis(chain, path, total, filled, self._is_new(chain.tree.scenario)))
        return list(map(_ranked, hypotheses))

    def _is_new(self, scenario: str) -> bool:
        return scenario not in self._in_bank and not self._bank.is_signed(read_scenario(scenario))

    def _answers(self, scores: WordScores, row: int, expected: Expectation) -> list[str]:
        """Under each open intent: each expected slot alone, and what the words spell with and without their gain."""
        tags, leaves = scores.tags[[row, row]], self._inventory.leaf_index
        slots = [slot for slot in expected.slots if slot in leaves]
        tags[1][:, [2 * leaves[slot] + 1 for slot in slots]] += self._expected_slot / 2
        both, scenarios = WordScores(tags, scores.contexts[[row, row]], scores.changes[[row, row]]), list[str]()
        for intent in (each for each in expected.intents if each in self._inventory.roots and self._composer.has(each)):
            scenarios += filter(None, self._composer.compose(both, [0, 1], intent))
            scenarios += [Frame(intent, (Frame(it),)).scenario for it in slots if self._composer.has(intent, it)]
        return scenarios

    def _compose(self, scores: WordScores, hypotheses: list[list[Hypothesis]]) -> list[list[str]]:
        """What the words spell under the likeliest roots."""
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
                composed[row] += [scenario] if scenario else []
        return composed


def _repeats(scenario: str, singles: Mapping[str, Collection[str]]) -> list[int]:
    """The places of the slots that a tool takes once, and that the scenario has had before."""
    if not singles or (tree := read_scenario(scenario)).label not in singles:
        return []
    labels = [child.label for child in tree.children]
    return [at for at, label in enumerate(labels) if label in singles[tree.label] and label in labels[:at]]


def _with_fewer_repeats(scenario: str, singles: Mapping[str, Collection[str]]) -> Iterator[str]:
    """The scenario with each way to keep one use of each such slot."""
    if _repeats(scenario, singles):
        tree, places = read_scenario(scenario), defaultdict(list)
        for at, child in enumerate(tree.children):
            places[child.label if child.label in singles[tree.label] else at].append(at)
        for kept in islice(product(*places.values()), _MOST_VARIANTS):
            yield Frame(tree.label, tuple(tree.children[at] for at in sorted(kept))).scenario


def _columns(scenario: str, inventory: Inventory) -> np.ndarray:
    return np.array([inventory.part_index[part] for part in scenario_parts(scenario) if part in inventory.part_index])


def _ranked(hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)
