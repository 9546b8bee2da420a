"""How likely a scenario is before any word is read."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise

from raf_core.config import Fitted
from raf_core.data.notation import read_scenario


class ScenarioPrior:
    """A Markov chain over each node's children, so that it extends to orders and repeats that nobody wrote.

    ``weights`` has each scenario of the bank, with how much it counts.
    """

    def __init__(self, weights: Mapping[str, float], config: Fitted) -> None:
        self.weights, self._config = weights, config
        self._next: defaultdict[tuple[str, str], defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._children: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        for scenario, weight in weights.items():
            for parent, before, child in _steps(scenario):
                self._next[parent, before][child] += weight
                self._children[parent][child] += weight
        # An intent with many scenarios is a broad one, and so a common one.
        self._breadth = Counter(read_scenario(scenario).label for scenario in weights)
        self._step = lru_cache(maxsize=None)(self._step_score)

    def __call__(self, scenario: str) -> float:
        config, (order, breadth, is_new, leaves) = self._config, self.terms(scenario)
        return config.order * order + config.breadth * breadth + config.outside_bank * is_new + config.leaf * leaves

    def terms(self, scenario: str) -> tuple[float, float, bool, int]:
        tree, order = read_scenario(scenario), sum(self._step(*step) for step in _steps(scenario))
        slots = {leaf.label for leaf in tree.leaves()}
        return order, math.log(self._breadth[tree.label] or 1), scenario not in self.weights, len(slots)

    def _step_score(self, parent: str, before: str, child: str) -> float:
        siblings, following = self._children[parent], self._next[parent, before]
        anywhere = (siblings.get(child, 0) + 0.01) / (sum(siblings.values()) + 0.01)
        smoothing = self._config.smoothing
        return math.log((following.get(child, 0) + smoothing * anywhere) / (sum(following.values()) + smoothing))


@lru_cache(maxsize=65_536)
def _steps(scenario: str) -> tuple[tuple[str, str, str], ...]:
    """(parent, the child before, child), where an empty label is the start or the end of the children."""
    return tuple(
        (node.label, *pair)
        for node in read_scenario(scenario).walk()
        for pair in pairwise(["", *(child.label for child in node.children), ""])
    )
