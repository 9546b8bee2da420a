"""How likely a scenario is before any word is read."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise

from raf_core.data.notation import read_scenario

ORDER, BREADTH, OUTSIDE_BANK = 0.7, 1.0, -0.7
"""The weights of a scenario's log-probability and of its intent's breadth, and the cost of not being in the bank."""
_SMOOTHING = 10


class ScenarioPrior:
    """A Markov chain over each node's children, so that it extends to orders and repeats that nobody wrote.

    ``weights`` has each scenario of the bank, with how much it counts.
    """

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.weights = weights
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
        breadth = math.log(self._breadth[read_scenario(scenario).label] or 1)
        steps = sum(self._step(*step) for step in _steps(scenario))
        return ORDER * steps + BREADTH * breadth + OUTSIDE_BANK * (scenario not in self.weights)

    def _step_score(self, parent: str, before: str, child: str) -> float:
        siblings, following = self._children[parent], self._next[parent, before]
        anywhere = (siblings.get(child, 0) + 0.01) / (sum(siblings.values()) + 0.01)
        return math.log((following.get(child, 0) + _SMOOTHING * anywhere) / (sum(following.values()) + _SMOOTHING))


@lru_cache(maxsize=65_536)
def _steps(scenario: str) -> tuple[tuple[str, str, str], ...]:
    """(parent, the child before, child), where an empty label is the start or the end of the children."""
    return tuple(
        (node.label, *pair)
        for node in read_scenario(scenario).walk()
        for pair in pairwise(["", *(child.label for child in node.children), ""])
    )
