"""Where a parser goes wrong on a split: by cause, by slice, by the kind of mismatch, and the examples behind each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from raf_core.analysis.slices import Slice, Trait, find_slices, find_traits
from raf_core.audit.differences import compare_frames
from raf_core.data.frames import worded
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.evaluation.outcomes import Outcome, read_outcomes
from raf_workspace.evaluation.predictions import evaluation_context
from raf_workspace.live.parser import TRAIN
from raf_workspace.runs.records import Run, active_run
from raf_workspace.storage.store import Store

Mismatch = tuple[str, str, str]
"""A kind of ``Difference`` from the gold frame to the predicted one, with each frame's label there, or ``""``."""


@dataclass(frozen=True, eq=False)
class Case:
    """An outcome with its ``cause``: ``right``, or the first thing that went wrong.

    That is ``bank`` if the gold scenario is not in the parser's bank, ``retrieval`` if it is but another won,
    and ``filling`` if it won but a span or an implied value is wrong. The bank's scenarios have no implied values.
    """

    outcome: Outcome
    cause: str

    @cached_property
    def mismatches(self) -> frozenset[Mismatch]:
        example, frame = self.outcome.example, self.outcome.frame
        if frame is None or self.outcome.exact:
            return frozenset()
        return frozenset(
            (each.kind, each.given.label if each.given else "", each.suggested.label if each.suggested else "")
            for each in compare_frames(example.text, example.gold, frame)
        )


@dataclass(frozen=True, eq=False)
class Mistakes:
    """``cases`` has the mistakes first, and the most confident first. ``retrieves`` says that there was a bank."""

    store: Store
    cases: Sequence[Case]
    retrieves: bool

    @cached_property
    def slices(self) -> list[Slice]:
        """The weak slices."""
        return find_slices(self._traits, [case.outcome.exact for case in self.cases])

    def having(self, title: str) -> list[Case]:
        """The cases in the slice with this title, whether or not it is still a weak one."""
        return [self.cases[row] for trait, rows in self._traits.items() if trait[1] == title for row in rows]

    @cached_property
    def _traits(self) -> dict[Trait, list[int]]:
        # Clusters need vectors of one encoder, which recorded, imported and stale predictions may not have.
        vectors = [case.outcome.prediction.vector for case in self.cases]
        widths = {len(vector) for vector in vectors}
        stacked = np.stack(vectors) if len(widths) == 1 and 0 not in widths else None
        return find_traits([case.outcome.example for case in self.cases], list_examples(self.store, TRAIN), stacked)


def read_mistakes(store: Store, run: Run | None, split: str, domains: Collection[str] | None = None) -> Mistakes:
    """Every example of the split that has a stored prediction of a run or, for None, of the live parser."""
    outcomes, scorer = read_outcomes(store, run, ExampleFilter(split=split)), run or active_run(store)
    bank = set(evaluation_context(store, run).bank.scenarios) if not scorer or scorer.recipe.retrieves else None

    def cause(outcome: Outcome) -> str:
        wanted = worded(outcome.example.gold).scenario
        if outcome.exact or (outcome.frame and worded(outcome.frame).scenario == wanted):
            return "right" if outcome.exact else "filling"
        return "retrieval" if bank is None or wanted in bank else "bank"

    ranked = sorted(outcomes, key=lambda each: (each.exact, -each.confidence))
    cases = [Case(each, cause(each)) for each in ranked if not domains or each.example.domain in domains]
    return Mistakes(store, cases, bank is not None)


def count_causes(cases: Iterable[Case]) -> Counter[str]:
    """Rows by cause, weighted by their counts as scores are."""
    counts: Counter[str] = Counter()
    for case in cases:
        counts[case.cause] += case.outcome.example.count
    return counts


def count_mismatches(cases: Iterable[Case]) -> list[tuple[Mismatch, int]]:
    """Rows by mismatch, commonest first. A row counts once for each different mismatch in it."""
    counts: Counter[Mismatch] = Counter()
    for case in cases:
        counts.update(dict.fromkeys(case.mismatches, case.outcome.example.count))
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def count_confusions(cases: Iterable[Case]) -> list[tuple[tuple[str, str], int]]:
    """Rows by gold and predicted scenario, where those differ, commonest first. No frame is an empty scenario."""
    counts: Counter[tuple[str, str]] = Counter()
    for outcome in (case.outcome for case in cases if case.cause in ("retrieval", "bank")):
        counts[outcome.example.gold.scenario, outcome.frame.scenario if outcome.frame else ""] += outcome.example.count
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def select_cases(
    cases: Iterable[Case],
    *,
    cause: str | None = None,
    scenario: str | None = None,
    label: str | None = None,
    predicted: str | None = None,
    mismatch: Mismatch | None = None,
) -> list[Case]:
    """The cases behind a figure. ``scenario`` and ``label`` are gold; ``predicted`` is a scenario, or ``none``."""

    def wanted(case: Case) -> bool:
        gold, frame = case.outcome.example.gold, case.outcome.frame
        return (
            cause in (None, case.cause)
            and scenario in (None, gold.scenario)
            and predicted in (None, frame.scenario if frame else "none")
            and (label is None or any(node.label == label for node in gold.walk()))
            and (mismatch is None or mismatch in case.mismatches)
        )

    return list(filter(wanted, cases))
