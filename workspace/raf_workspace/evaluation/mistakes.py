"""Where a parser goes wrong on a split: by cause, by slice, by the kind of slip, and the examples behind each."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from raf_core.analysis.scoring import EvaluationContext
from raf_core.analysis.slices import Slice, Trait, find_slices, find_traits
from raf_core.audit import compare_frames
from raf_core.pipeline.model_folder import read_model_folder
from raf_workspace.audit.held_out import Guesses
from raf_workspace.data.bank import read_bank
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.evaluation.outcomes import Outcome, Rate, find_outcomes
from raf_workspace.runs.records import Run
from raf_workspace.storage.settings import parser_settings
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


@dataclass(frozen=True, eq=False)
class Mistakes:
    """``cases`` has the mistakes first, and the most confident first. ``retrieves`` says that there was a bank."""

    store: Store
    cases: Sequence[Case]
    retrieves: bool
    _traits: dict[str, dict[Trait, list[int]]] = field(default_factory=dict)

    def slices(self, guesses: Guesses) -> list[Slice]:
        """The weak slices. The live parser's ``guesses`` give the vectors that clusters are found by."""
        return find_slices(self._traits_by(guesses), [case.outcome.exact for case in self.cases])

    def having(self, title: str, guesses: Guesses) -> list[Case]:
        """The cases in the slice with this title, whether or not it is still a weak one."""
        return [
            self.cases[row] for trait, rows in self._traits_by(guesses).items() if trait[1] == title for row in rows
        ]

    def _traits_by(self, guesses: Guesses) -> dict[Trait, list[int]]:
        if guesses.stamp not in self._traits:
            examples = [case.outcome.example for case in self.cases]
            vectors = [guess.vector for guess in map(guesses.of, examples) if guess]
            train = list_examples(self.store, ExampleFilter(split="train", labelled=True))
            stacked = np.array(vectors, np.float32) if len(vectors) == len(examples) else None
            self._traits[guesses.stamp] = find_traits(examples, train, stacked)
        return self._traits[guesses.stamp]


def read_mistakes(store: Store, parser: Run | Guesses, split: str, domains: Collection[str] | None = None) -> Mistakes:
    """Every example of the split that a run was scored on, or that the live parser has a guess for."""
    wanted = ExampleFilter(split=split, labelled=True)
    if isinstance(parser, Run):
        bank = set(read_model_folder(parser.folder)[1].scenarios) if parser.recipe.retrieves else None
        outcomes = find_outcomes(store, parser.id, wanted, limit=None).items
    else:
        by = EvaluationContext(read_bank(store), parser_settings(store).threshold)
        outcomes = [Outcome.of(row, guess, by) for row in list_examples(store, wanted) if (guess := parser.of(row))]
        bank = set(by.bank.scenarios)

    def cause(outcome: Outcome) -> str:
        if outcome.exact or outcome.scenario_match:
            return "right" if outcome.exact else "filling"
        return "retrieval" if bank is None or outcome.example.gold.scenario in bank else "bank"

    ranked = sorted(outcomes, key=lambda each: (each.exact, -each.confidence))
    cases = [Case(each, cause(each)) for each in ranked if not domains or each.example.domain in domains]
    return Mistakes(store, cases, bank is not None)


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


def count_confusions(cases: Iterable[Case]) -> list[tuple[tuple[str, str], int]]:
    """Rows by gold and predicted scenario, where those differ, commonest first. No frame is an empty scenario."""
    counts: Counter[tuple[str, str]] = Counter()
    for outcome in (case.outcome for case in cases if case.cause in ("retrieval", "bank")):
        counts[outcome.example.gold.scenario, outcome.frame.scenario if outcome.frame else ""] += outcome.example.count
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def rates_by(outcomes: Iterable[Outcome], kind: str) -> list[tuple[str, Rate]]:
    """Rates by gold ``scenario``, or over the rows that use each ``intent`` or ``slot``; the most mistakes first."""
    rates: defaultdict[str, Rate] = defaultdict(Rate)
    for outcome in outcomes:
        gold, count = outcome.example.gold, outcome.example.count
        labels = {node.label for node in gold.walk() if node.is_intent == (kind == "intent")}
        for name in [gold.scenario] if kind == "scenario" else labels:
            rates[name] += Rate(count, count * outcome.exact, count * outcome.scenario_match)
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
