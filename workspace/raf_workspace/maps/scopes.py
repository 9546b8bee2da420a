"""What a map shows: the utterances of a part of the workspace, or their spans."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from raf_core.audit.findings import Finding
from raf_core.data.words import Span, WordCutter
from raf_workspace.data.examples import ExampleFilter, StoredExample, example_ids, get_examples
from raf_workspace.storage.derived import digest
from raf_workspace.storage.store import Store

MAX_EXAMPLES = 20_000
"""A scope with more examples than this is sampled."""

_FEWEST_USES, _LONGEST_PHRASE = 3, 4


@dataclass(frozen=True)
class Scope:
    """The examples of a domain, of some gold scenarios, or all of them; and ``also`` those with these ids.

    With ``spans`` a point is not an utterance but a slot's words.
    """

    domain: str | None = None
    scenarios: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    spans: bool = False


EVERYTHING = Scope()


@dataclass(frozen=True)
class Spot:
    """What one point stands for."""

    example: StoredExample
    span: Span | None = None

    @property
    def key(self) -> str:
        """The same for the same words, whatever their frame, so that a point keeps its place across edits."""
        return self.example.text if self.span is None else f"{self.span[0]} {self.span[1]} {self.example.text}"


def finding_scope(finding: Finding) -> Scope:
    """A finding's examples among those of its scenario, and of the one that it suggests instead."""
    scenarios = finding.scenario, finding.guess.scenario if finding.guess else None
    ids = tuple(str(example.id) for example in finding.examples)
    return Scope(scenarios=tuple(dict.fromkeys(filter(None, scenarios))), also=ids)


def scope_ids(store: Store, scope: Scope) -> list[str]:
    filters = [ExampleFilter(scenario=scenario, domain=scope.domain) for scenario in scope.scenarios]
    filters += [ExampleFilter(ids=scope.also, labelled=True)] if scope.also else []
    whole = ExampleFilter(domain=scope.domain, labelled=True if scope.spans else None)
    return list(dict.fromkeys(id for wanted in filters or [whole] for id in example_ids(store, wanted)))


def find_spots(store: Store, scope: Scope) -> list[Spot]:
    """The scope's points, or those of a sample of its examples that edits barely change."""
    ids, also = scope_ids(store, scope), set(scope.also)
    if len(ids) > MAX_EXAMPLES:
        ids = heapq.nsmallest(MAX_EXAMPLES, ids, key=lambda id: (id not in also, digest(id)))
    examples = get_examples(store, ids)
    return list(_spans(examples)) if scope.spans else list(map(Spot, examples))


def _spans(examples: Sequence[StoredExample]) -> Iterator[Spot]:
    """Every leaf, and the unmarked uses of words that fill a slot in other examples of the same intent."""
    cut = WordCutter()
    uses = Counter(
        (row.gold.label, leaf.text_in(row.text).casefold()) for row in examples for leaf in row.gold.leaves()
    )
    for row in examples:
        taken = [(leaf.start or 0, leaf.end or 0) for leaf in row.gold.leaves() if leaf.start != leaf.end]
        words = cut(row.text)
        for size in range(_LONGEST_PHRASE, 0, -1):
            for (start, _), (_, end) in zip(words, words[size - 1 :], strict=False):
                is_value = uses.get((row.gold.label, row.text[start:end].casefold()), 0) >= _FEWEST_USES
                if is_value and all(end <= first or last <= start for first, last in taken):
                    taken.append((start, end))
        yield from (Spot(row, span) for span in sorted(taken))
