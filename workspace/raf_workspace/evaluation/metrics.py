"""A parser's headline figures, as they are now. Every page and command takes them from here.

They are sums over its stored predictions, judged by today's frames and threshold. So they follow an edit at once, and
nothing here loads a model.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from raf_core.wording import listed, plural
from raf_workspace.data.examples import PINNED, ExampleFilter, list_examples
from raf_workspace.evaluation.outcomes import Outcome, outcomes_of
from raf_workspace.evaluation.predictions import predictions_key
from raf_workspace.runs.records import Run
from raf_workspace.storage.store import Store


@dataclass(frozen=True, eq=False)
class Metrics:
    """A run, or for None the live parser, on the eval examples of its domains and on the pins.

    ``outcomes`` are those of the eval examples that it has parsed, and ``unscored`` more are waiting. ``broken_pins``
    are ids. It is ``stale`` if the parser has changed since it made any of these predictions.
    """

    run: Run | None
    outcomes: Sequence[Outcome]
    unscored: int
    pins: int
    broken_pins: tuple[str, ...]
    unchecked_pins: int
    stale: bool

    @property
    def examples(self) -> int:
        return len(self.outcomes)

    @property
    def rows(self) -> int:
        """The examples with their repeats, by which the scores are weighted."""
        return sum(outcome.example.count for outcome in self.outcomes)

    @property
    def exact_match(self) -> float | None:
        return sum(one.example.count * one.exact for one in self.outcomes) / self.rows if self.rows else None

    @property
    def exact_match_served(self) -> float | None:
        """The exact match that users get, for whom a good request that is declined is a miss."""
        return sum(one.example.count * one.passes for one in self.outcomes) / self.rows if self.rows else None

    @property
    def declined(self) -> int:
        return sum(one.example.count * one.declined for one in self.outcomes)

    @property
    def caption(self) -> str:
        """What the exact match was measured on."""
        if not self.examples:
            lacking = "no predictions for eval examples" if self.run and self.run.imported else "not scored yet"
            return lacking if self.unscored else "no eval examples"
        where = f" of {listed(domains)}" if self.run and (domains := self.run.options.domains) else ""
        waiting = f"; {self.unscored:,} more not scored" if self.unscored else ""
        return f"on {counted(self.examples, self.rows, 'eval example')}{where}{waiting}"


def current_metrics(store: Store, run: Run | None = None) -> Metrics:
    """The live parser's are remembered until something changes, since every page shows them."""
    key = predictions_key(store, run)
    if (known := store.memo.get("metrics")) and known[0] == key:
        metrics: Metrics = known[1]
        return metrics
    rows, pins = list_examples(store, ExampleFilter(split="eval", labelled=True)), list_examples(store, PINNED)
    if run and run.options.domains:
        rows = [row for row in rows if row.domain in run.options.domains]
    outcomes, checked = outcomes_of(store, run, rows), outcomes_of(store, run, pins, as_served=True)
    broken = tuple(outcome.example.id for outcome in checked if not outcome.passes)
    stale = any(outcome.stale for outcome in (*outcomes, *checked))
    metrics = Metrics(run, outcomes, len(rows) - len(outcomes), len(pins), broken, len(pins) - len(checked), stale)
    if run is None:
        store.memo["metrics"] = key, metrics
    return metrics


def counted(examples: int, rows: int, noun: str = "example") -> str:
    """``18 examples``, or ``18 examples (20 with repeats)``. Scores are weighted by the repeats."""
    return plural(examples, noun) + (f" ({rows:,} with repeats)" if rows != examples else "")
