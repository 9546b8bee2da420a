"""Where a run goes wrong on a split: by cause, by the kind of slip, and the examples behind each figure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from raf_core.audit import compare_frames
from raf_core.inference.model_folder import read_model_folder
from raf_workspace.data.examples import ExampleFilter
from raf_workspace.evaluation.outcomes import Outcome, Rate, find_outcomes
from raf_workspace.runs.records import Run
from raf_workspace.storage.store import Store

Slip = tuple[str, str, str]
"""A kind of ``Difference`` from the gold frame to the predicted one, with each frame's label there, or ``""``."""


@dataclass(frozen=True, eq=False)
class Case:
    """An outcome with its ``cause``: ``right``, or the first thing that went wrong.

    That is ``bank`` if the gold scenario is not in the run's bank, ``retrieval`` if it is but another won,
    and ``filling`` if it won but a span is wrong.
    """

    outcome: Outcome
    cause: str

    @cached_property
    def slips(self) -> frozenset[Slip]:
        example, frame = self.outcome.example, self.outcome.frame
        if frame is None or self.outcome.exact:
            return frozenset()
        return frozenset(
            (each.kind, each.given.label if each.given else "", each.suggested.label if each.suggested else "")
            for each in compare_frames(example.text, example.gold, frame)
        )


def read_cases(store: Store, run: Run, split: str, domain: str | None = None) -> list[Case]:
    """Every example of the split that the run was scored on, the mistakes first, and the most confident first."""
    bank = set(read_model_folder(run.folder)[1].scenarios) if run.recipe.retrieves else None

    def cause(outcome: Outcome) -> str:
        if outcome.scenario_match:
            return "right" if outcome.exact else "filling"
        return "retrieval" if bank is None or outcome.example.gold.scenario in bank else "bank"

    outcomes = find_outcomes(store, run.id, ExampleFilter(split=split, domain=domain), limit=None).items
    return [Case(each, cause(each)) for each in sorted(outcomes, key=lambda each: (each.exact, -each.confidence))]


def count_causes(cases: Iterable[Case]) -> Counter[str]:
    """Rows by cause, weighted by their counts as scores are."""
    counts: Counter[str] = Counter()
    for case in cases:
        counts[case.cause] += case.outcome.example.count
    return counts


def count_slips(cases: Iterable[Case]) -> list[tuple[Slip, int]]:
    """Rows by slip, commonest first. A row counts once for each different slip in it."""
    counts: Counter[Slip] = Counter()
    for case in cases:
        counts.update(dict.fromkeys(case.slips, case.outcome.example.count))
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def most_missed(rates: Mapping[str, Rate]) -> list[tuple[str, Rate]]:
    return sorted(rates.items(), key=lambda pair: (pair[1].exact - pair[1].n, -pair[1].n, pair[0]))


def select_cases(
    cases: Iterable[Case],
    *,
    cause: str | None = None,
    scenario: str | None = None,
    label: str | None = None,
    predicted: str | None = None,
    slip: Slip | None = None,
) -> list[Case]:
    """The cases behind a figure. ``scenario`` and ``label`` are gold; ``predicted`` is a scenario, or ``none``."""

    def wanted(case: Case) -> bool:
        gold, frame = case.outcome.example.gold, case.outcome.frame
        return (
            cause in (None, case.cause)
            and scenario in (None, gold.scenario)
            and predicted in (None, frame.scenario if frame else "none")
            and (label is None or any(node.label == label for node in gold.walk()))
            and (slip is None or slip in case.slips)
        )

    return list(filter(wanted, cases))
