"""What a model over a frozen encoder predicts.

For each word it predicts a *tag* (outside, or the beginning or inside of a leaf slot) and a *context* (the
labels above that, without the root). For the utterance it predicts *parts*, the small facts that add up to
a scenario.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

from raf_core.data.examples import Example
from raf_core.data.frames import Frame, extent
from raf_core.data.notation import read_scenario
from raf_core.data.words import Span, word_range

Context = tuple[str, ...]
Part = tuple[str, ...]
"""``("root", intent)``, ``("use", label, n)``, ``("child", parent, child)`` or ``("next", label, label)``."""


@lru_cache(maxsize=65_536)
def scenario_parts(scenario: str) -> tuple[Part, ...]:
    """A scenario's distinct parts. An empty label marks the start or end of a row of siblings."""
    root = read_scenario(scenario)
    parts: list[Part] = [("root", root.label)]
    uses: Counter[str] = Counter()
    for node in root.walk():
        for child in node.children:
            uses[child.label] += 1
            parts += [("use", child.label, str(uses[child.label])), ("child", node.label, child.label)]
        if node.is_intent or len(node.children) > 1:
            parts += [("next", *pair) for pair in pairwise(["", *(child.label for child in node.children), ""])]
    return tuple(dict.fromkeys(parts))


@lru_cache(maxsize=65_536)
def labels_of(scenario: str) -> tuple[str, ...]:
    """A scenario's distinct labels, parents first."""
    return tuple(dict.fromkeys(node.label for node in read_scenario(scenario).walk()))


def holds_words(node: Frame) -> bool:
    """Whether a node has words of its own between its children. A slot round one intent does not."""
    return not node.is_leaf and (node.is_intent or len(node.children) > 1 or not node.children[0].is_intent)


def word_roles(frame: Frame, words: Sequence[Span]) -> list[tuple[Context, str | None, bool]]:
    """For each word: its context, its leaf slot if it is in one, and whether it begins that slot."""
    roles: list[tuple[Context, str | None, bool]] = [((), None, False)] * len(words)
    for node, context in _with_contexts(frame, ()):
        first, last = word_range(words, *(extent(node) or (0, 0)))
        if node.is_leaf:
            roles[first:last] = [(context, node.label, index == first) for index in range(first, last)]
        elif holds_words(node):
            roles[first:last] = [((*context, node.label), None, False)] * (last - first)
    return roles


def _with_contexts(node: Frame, context: Context) -> Iterator[tuple[Frame, Context]]:
    for child in node.children:
        yield child, context
        yield from _with_contexts(child, (*context, child.label))


@dataclass(frozen=True)
class Inventory:
    """``empty_rates`` gives, for each label seen without children, the share of those uses that have no words."""

    leaves: tuple[str, ...]
    contexts: tuple[Context, ...]
    parts: tuple[Part, ...]
    empty_rates: Mapping[str, float]

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({part[1] for part in self.parts if part[0] in ("root", "use")}))

    @cached_property
    def leaf_index(self) -> dict[str, int]:
        return {leaf: index for index, leaf in enumerate(self.leaves)}

    @cached_property
    def roots(self) -> dict[str, int]:
        """Each root intent's place among the parts."""
        return {part[1]: index for index, part in enumerate(self.parts) if part[0] == "root"}

    @cached_property
    def part_index(self) -> dict[Part, int]:
        return {part: index for index, part in enumerate(self.parts)}

    @cached_property
    def context_index(self) -> dict[Context, int]:
        return {context: index for index, context in enumerate(self.contexts)}

    def can_fill(self, frame: Frame) -> bool:
        return frame.label in self.roots and all(leaf.label in self.leaf_index for leaf in frame.leaves())

    def nearest_context(self, context: Context) -> int:
        """The index of this context or, if no train row has it, of the one that shares most of its two ends."""

        def likeness(other: Context) -> tuple[int, int]:
            ends = (zip(context, other, strict=False), zip(context[::-1], other[::-1], strict=False))
            shared = sum(
                next((n for n, (a, b) in enumerate(pairs) if a != b), min(len(context), len(other))) for pairs in ends
            )
            return shared, -len(other)

        return self.context_index[context if context in self.context_index else max(self.contexts, key=likeness)]

    def to_dict(self) -> dict[str, Any]:
        return {"leaves": self.leaves, "contexts": self.contexts, "parts": self.parts, "empty_rates": self.empty_rates}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Inventory:
        contexts, parts = (tuple(map(tuple, data[key])) for key in ("contexts", "parts"))
        return cls(tuple(data["leaves"]), contexts, parts, dict(data["empty_rates"]))


def take_inventory(examples: Iterable[Example], scenarios: Iterable[str] = ()) -> Inventory:
    """What these rows have, and these scenarios, which need no row."""
    leaves: set[str] = set()
    contexts: set[Context] = {()}
    childless: Counter[str] = Counter()
    empty: Counter[str] = Counter()
    scenarios = set(scenarios)
    for own_leaves, own_contexts in map(_needs, scenarios):
        leaves |= own_leaves
        contexts |= own_contexts
    for example in examples:
        scenarios.add(example.gold.scenario)
        for node, context in _with_contexts(example.gold, ()):
            start, end = extent(node) or (0, 0)
            if not node.children:
                childless[node.label] += 1
                empty[node.label] += start == end
            if node.is_leaf:
                leaves.add(node.label)
            elif holds_words(node) and start < end:
                contexts.add((*context, node.label))
    parts = {part for scenario in scenarios for part in scenario_parts(scenario)}
    rates = {label: empty[label] / count for label, count in sorted(childless.items())}
    return Inventory(tuple(sorted(leaves)), tuple(sorted(contexts)), tuple(sorted(parts)), rates)


@lru_cache(maxsize=65_536)
def _needs(scenario: str) -> tuple[frozenset[str], frozenset[Context]]:
    nodes = list(_with_contexts(read_scenario(scenario), ()))
    contexts = frozenset((*context, node.label) for node, context in nodes if holds_words(node))
    return frozenset(node.label for node, _ in nodes if node.is_leaf), contexts


def tag_names(leaves: Sequence[str]) -> tuple[str, ...]:
    """Tag 0 is outside; leaf ``i`` begins with tag ``2 * i + 1`` and goes on with the next."""
    return ("O", *(f"{kind}-{leaf}" for leaf in leaves for kind in "BI"))
