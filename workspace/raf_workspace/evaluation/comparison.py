"""Two runs on the same rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

from raf_core.errors import ModelError
from raf_core.progress import OnProgress, ignore_progress
from raf_workspace.data.domains import check_known_domain
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.errors import NotFound, WorkspaceError
from raf_workspace.evaluation.outcomes import Outcome, outcomes_of
from raf_workspace.evaluation.predictions import open_predictor, stored_predictions
from raf_workspace.evaluation.refreshing import Wanted, refresh
from raf_workspace.runs.records import Run, get_run
from raf_workspace.storage.history import list_changes
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.rows import Page
from raf_workspace.storage.store import Store

_Z_95 = 1.959964


@dataclass(frozen=True)
class Comparison:
    """Exact match of the ``first`` and ``second`` run on the ``examples`` that both were scored on, if any.

    With repeats those are ``n`` rows. ``low`` and ``high`` bound the ``difference`` with 95% confidence, and are None
    while scoring either run would add to the examples. ``fixed`` holds both outcomes of each example
    that only the second gets right, and ``broken`` of each that only the first does. ``unscored`` counts the split's
    examples that are left out, and ``changes`` are the newest edits between the two snapshots.
    """

    n: int
    examples: int
    first: float | None
    second: float | None
    difference: float | None
    low: float | None
    high: float | None
    fixed: list[tuple[Outcome, Outcome]]
    broken: list[tuple[Outcome, Outcome]]
    unscored: int
    changes: Page[Change]

    @property
    def verdict(self) -> str | None:
        """The second run is ``better``, ``worse`` or ``within chance``; None if that cannot be said yet."""
        if self.low is None or self.high is None:
            return None
        return "better" if self.low > 0 else "worse" if self.high < 0 else "within chance"

    def to_dict(self) -> dict[str, Any]:
        """The JSON form that ``raf run compare`` prints."""
        names = ("n", "examples", "unscored", "first", "second", "difference", "low", "high", "verdict")
        figures = {name: getattr(self, name) for name in names} | {"beyond_chance": self.verdict in ("better", "worse")}
        fixed, broken = [old.to_dict() for old, _ in self.fixed], [new.to_dict() for _, new in self.broken]
        return figures | {"fixed": fixed, "broken": broken, "changes": self.changes.total}


def compare_runs(
    store: Store, first_id: str, second_id: str, *, split: str = "eval", domain: str | None = None
) -> Comparison:
    """Compare stored predictions against today's frames. Evaluate both runs first to leave no row ``unscored``."""
    runs = get_run(store, first_id), get_run(store, second_id)
    rows = list_examples(store, ExampleFilter(split=split, domain=domain, labelled=True))
    before, after = ({outcome.example.id: outcome for outcome in outcomes_of(store, run, rows)} for run in runs)
    pairs = [(outcome, after[id]) for id, outcome in before.items() if id in after]
    earlier, later = (0, 0) if any(run.imported for run in runs) else sorted(run.revision for run in runs)
    changes, left_out = list_changes(store, after=earlier, until=later), len(rows) - len(pairs)
    if not pairs:
        return Comparison(0, 0, None, None, None, None, None, [], [], left_out, changes)
    n = sum(old.example.count for old, _ in pairs)
    first, second = (sum(pair[side].example.count * pair[side].exact for pair in pairs) / n for side in (0, 1))
    # Only an imported run's gaps are for good. Other rows that happen to be scored, such as pins, are no fair sample.
    parsed = [outcomes.keys() for run, outcomes in zip(runs, (before, after), strict=True) if run.imported]
    differences = [(new.exact - old.exact, old.example.count) for old, new in pairs]
    is_whole = not left_out or any(len(ids) == len(pairs) for ids in parsed) or len(parsed) == 2
    low, high = paired_interval(differences) if is_whole else (None, None)
    fixed = [(old, new) for old, new in pairs if new.exact and not old.exact]
    broken = [(old, new) for old, new in pairs if old.exact and not new.exact]
    return Comparison(n, len(pairs), first, second, second - first, low, high, fixed, broken, left_out, changes)


def score_and_compare(
    store: Store,
    first_id: str,
    second_id: str,
    *,
    split: str = "eval",
    domain: str | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Comparison:
    """``compare_runs`` on all the split's rows, after scoring in this process a run that lacks some."""
    check_known_domain(store, domain)
    rows = list_examples(store, ExampleFilter(split=split, domain=domain, labelled=True))
    for run in (get_run(store, first_id), get_run(store, second_id)):
        stored = stored_predictions(store, run, rows)
        if not run.imported and any(each is None or each.stale for each in stored):
            # A run that can no longer parse is compared by its record, if that has every row.
            with suppress(ModelError, WorkspaceError) if all(stored) else nullcontext():
                refresh(open_predictor(store, run, on_progress), Wanted(rows), on_progress)
    comparison = compare_runs(store, first_id, second_id, split=split, domain=domain)
    if not comparison.n:
        raise NotFound(f"The runs have no {split} example in common. Hold some out, or choose another split.")
    return comparison


def shared_domain(first: Run, second: Run) -> str | None:
    """The one domain that both runs were limited to, if any: that of their current metrics."""
    domains = first.options.domains
    return domains[0] if domains and len(domains) == 1 and domains == second.options.domains else None


def option_differences(first: Run, second: Run) -> dict[str, tuple[Any, Any]]:
    """Each option in which two runs' training differed, with its two values."""
    before, after = (
        {
            "recipe": run.options.recipe,
            "encoder": run.encoder,
            "seed": run.options.seed,
            "parent run": run.options.parent or "none",
            "domains": ", ".join(run.options.domains or ["all"]),
            "bank": run.options.bank,
            "SPIS": run.options.spis or "all",
            **run.options.settings,
        }
        for run in (first, second)
    )
    pairs = {name: (before.get(name, "default"), after.get(name, "default")) for name in before | after}
    return {name: (old, new) for name, (old, new) in pairs.items() if old != new}


def paired_interval(differences: Sequence[tuple[int, int]]) -> tuple[float, float]:
    """A 95% interval for the weighted mean of (difference, weight) pairs, each difference being -1, 0 or 1.

    It is Bonett and Price's: Wald's, after adding one fixed and one broken row, which keeps it honest when the runs
    differ on few rows or none. The repeats of an example are one observation, since they are right or wrong together.
    """
    padded = [*differences, (1, 1), (-1, 1)]
    total = sum(weight for _, weight in padded)
    mean = sum(difference * weight for difference, weight in padded) / total
    error = math.sqrt(sum((weight * (difference - mean)) ** 2 for difference, weight in padded)) / total
    return max(mean - _Z_95 * error, -1.0), min(mean + _Z_95 * error, 1.0)
