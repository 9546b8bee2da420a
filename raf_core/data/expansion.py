"""Many scenarios from one pattern, whose slots may be optional or come in any order."""

from __future__ import annotations

from dataclasses import dataclass
from math import factorial

from raf_core.data.frames import Frame, check_tree

MAX_EXPANSION = 500
"""The most scenarios that one pattern may give. More would bury the ones that have examples."""


@dataclass(frozen=True)
class Pattern:
    """A scenario's tree. An ``optional`` node may be left out, with all that is in it; the root never is."""

    label: str
    children: tuple[Pattern, ...] = ()
    optional: bool = False

    @property
    def fullest(self) -> Frame:
        """The scenario with nothing left out."""
        return Frame(self.label, tuple(child.fullest for child in self.children))


@dataclass(frozen=True)
class Expansion:
    """The distinct scenarios of a pattern, smallest first; none if there are too many.

    ``count`` says how many there are even then. It is None only if there are too many and repeated labels keep
    them from being counted without making them.
    """

    count: int | None
    scenarios: tuple[str, ...]

    @property
    def too_many(self) -> bool:
        return not self.scenarios


def expand(pattern: Pattern, *, every_order: bool = False, limit: int = MAX_EXPANSION) -> Expansion:
    """Expand a pattern. The work is bounded by ``limit``, so this can preview any pattern as it is built.

    Raises ``FrameError`` if the pattern is not a scenario.
    """
    check_tree(pattern.fullest)
    count = _count(pattern, every_order)
    trees = _trees(pattern, every_order, limit) if count is None or count <= limit else None
    if trees is None:
        return Expansion(count, ())
    trees.sort(key=lambda tree: (len(list(tree.walk())), tree.scenario))
    return Expansion(len(trees), tuple(tree.scenario for tree in trees))


def _count(node: Pattern, every_order: bool) -> int | None:
    if len({child.label for child in node.children}) < len(node.children):
        return None
    ways = [1]  # ways[k]: the choices among the children so far that keep k of them
    for child in node.children:
        if (forms := _count(child, every_order)) is None:
            return None
        ways = [kept * forms + left * child.optional for kept, left in zip([0, *ways], [*ways, 0], strict=True)]
    return sum(choices * (factorial(size) if every_order else 1) for size, choices in enumerate(ways))


def _trees(node: Pattern, every_order: bool, limit: int) -> list[Frame] | None:
    # A further child never makes the rows fewer, so passing the limit at any point is final.
    rows: set[tuple[str, ...]] = {()}
    known: dict[str, Frame] = {}
    for child in node.children:
        if (forms := _trees(child, every_order, limit)) is None:
            return None
        known |= {form.scenario: form for form in forms}
        longer = set(rows) if child.optional else set()
        for row in rows:
            places = range(len(row) + 1) if every_order else [len(row)]
            longer.update((*row[:place], form.scenario, *row[place:]) for place in places for form in forms)
            if len(longer) > limit:
                return None
        rows = longer
    return [Frame(node.label, tuple(known[name] for name in row)) for row in rows]
