"""A run's headline figures, as they are now. Every page, command and card takes them from here.

They are sums over its stored predictions, judged by today's frames, threshold and off-topic intents. So they follow an
edit at once, and nothing here loads a model.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Select, func, select

from raf_core.wording import listed, plural
from raf_workspace.data.examples import IS_DECLINED, IS_EXACT, IS_OFF_TOPIC, ExampleFilter, matching
from raf_workspace.runs.records import Run, active_run
from raf_workspace.storage.derived import digest
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import examples, predictions

PINNED = ExampleFilter(pinned=True, labelled=True)
PASSES = IS_EXACT & (IS_OFF_TOPIC | ~IS_DECLINED)
"""A pin passes if the parser really gives its frame, or declines it and it is off-topic."""

_EVAL = ExampleFilter(split="eval", labelled=True)
# Release 0.1.0 kept no familiarity, without which a pin that it has right may still be declined.
_IS_CHECKED = predictions.c.familiarity.is_not(None) | ~PASSES


@dataclass(frozen=True)
class Standing:
    """A run on today's eval examples of its domains, and on the pins.

    It has parsed ``examples`` of those, which with repeats are ``rows``, ``exact`` of them rightly; ``unscored`` more
    are waiting. ``broken_pins`` are ids. ``key`` changes whenever anything made from its predictions would.
    """

    run: Run
    examples: int
    rows: int
    exact: int
    unscored: int
    pins: int
    broken_pins: tuple[str, ...]
    unchecked_pins: int
    key: str

    @property
    def exact_match(self) -> float | None:
        return self.exact / self.rows if self.rows else None

    @property
    def caption(self) -> str:
        """What the exact match was measured on."""
        if not self.examples:
            lacking = "no predictions for eval examples" if self.run.imported else "not scored yet"
            return lacking if self.unscored else "no eval examples"
        where = f" of {listed(domains)}" if (domains := self.run.options.domains) else ""
        waiting = f"; {self.unscored:,} more not scored" if self.unscored else ""
        return f"on {counted(self.examples, self.rows, 'eval example')}{where}{waiting}"


def standing(store: Store, run: Run) -> Standing:
    inputs, scored = parser_key(store, run), _own_eval(run, scored=True)
    sums = func.count(), func.sum(examples.c.count), func.sum(examples.c.count).filter(IS_EXACT)
    checked = matching(replace(PINNED, run=run.id)).where(_IS_CHECKED).order_by(examples.c.id)
    with store.read() as db:
        count, rows, exact = (total or 0 for total in db.execute(scored.with_only_columns(*sums)).one())
        wanted, pins = (db.scalar(_count(query)) or 0 for query in (_own_eval(run), matching(PINNED)))
        passing = {str(id): passes for id, passes in db.execute(checked.add_columns(PASSES))}
        stored = db.scalar(select(func.count()).where(predictions.c.run_id == int(run.id)))
    broken = tuple(id for id, passes in passing.items() if not passes)
    key = digest(inputs, stored, count, exact, len(passing))
    return Standing(run, count, rows, exact, wanted - count, pins, broken, pins - len(passing), key)


def scored_ids(store: Store, run: Run) -> list[str]:
    """The eval examples that a run's standing counts."""
    with store.read() as db:
        return list(map(str, db.scalars(_own_eval(run, scored=True))))


def waiting_ids(store: Store, run: Run) -> list[str]:
    """The eval examples and pins that a run must parse for its standing to be complete."""
    checked = matching(replace(PINNED, run=run.id)).where(_IS_CHECKED)
    queries = _own_eval(run).except_(_own_eval(run, scored=True)), matching(PINNED).except_(checked)
    with store.read() as db:
        return [str(id) for id in sorted({id for query in queries for id in db.scalars(query)})]


def parser_key(store: Store, run: Run | None) -> str:
    """A digest of all that decides how a run, or for None the live parser, parses the workspace now."""
    model = run or active_run(store)  # The live parser takes the active run's encoder.
    parser = run is None, model and model.folder.name
    return digest(str(store.folder), parser, store.revision(), asdict(parser_settings(store)))


def counted(examples: int, rows: int, noun: str = "example") -> str:
    """``18 examples``, or ``18 examples (20 with repeats)``. Scores are weighted by the repeats."""
    return plural(examples, noun) + (f" ({rows:,} with repeats)" if rows != examples else "")


def _own_eval(run: Run, *, scored: bool = False) -> Select[Any]:
    query = matching(replace(_EVAL, run=run.id if scored else None))
    return query.where(examples.c.domain.in_(run.options.domains)) if run.options.domains else query


def _count(query: Select[Any]) -> Select[Any]:
    return select(func.count()).select_from(query.subquery())
