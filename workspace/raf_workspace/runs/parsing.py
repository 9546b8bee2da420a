"""Parsers for runs: with their own snapshot of scenarios and descriptions, or with today's."""

from __future__ import annotations

import threading
from functools import lru_cache
from pathlib import Path

from sqlalchemy import select

from raf_core.data.bank import Bank
from raf_core.parser import Engine, Parser, load_engine
from raf_workspace.data.labels import read_labels, read_values
from raf_workspace.errors import WorkspaceError
from raf_workspace.runs.records import Run, get_run
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import scenario_counts, shapes

_loading = threading.RLock()


def open_parser(store: Store, run_id: str | None = None) -> Parser:
    """A run as it was trained; for None, the active run's weights with today's scenarios and descriptions."""
    run, settings = get_run(store, run_id), parser_settings(store)
    engine = todays_engine(store, run) if run_id is None else run_engine(store, run)
    return Parser(engine, threshold=settings.threshold, strict=settings.strict)


def serving_parser(store: Store) -> Parser:
    """The active run with today's bank and no cache, so that clients' utterances are not kept and fill no disk."""
    run, settings = get_run(store), parser_settings(store)
    engine = _updated(load_engine(_folder(run)), store, run, store.revision())
    return Parser(engine, threshold=settings.threshold, strict=settings.strict)


def run_engine(store: Store, run: Run) -> Engine:
    """A run's engine with its own bank. The last few stay in memory."""
    with _loading:
        return _load(_folder(run), store.cache)


def todays_engine(store: Store, run: Run | None = None) -> Engine:
    """A run's weights, by default the active run's, over today's scenarios and descriptions."""
    run = run or get_run(store)
    with _loading:
        return _with_todays_bank(store, run.id, store.revision())


def todays_bank(store: Store, run: Run) -> Bank:
    """The bank that training today, on the run's domains and by its rule for the bank, would have."""
    counts, domains = scenario_counts.c, run.options.domains
    query = select(shapes.c.scenario).join(scenario_counts, counts.shape_id == shapes.c.id).distinct()
    query = query if run.options.bank == "all" else query.where(counts.train + counts.authored > 0)
    query = query if domains is None else query.where(counts.domain.in_(domains))
    with store.read() as db:
        scenarios, labels = sorted(db.scalars(query)), read_labels(db).values()
        values = {
            info.label: tuple(
                dict.fromkeys([*info.values, *(text for text, _ in read_values(db, info.label, domains))])
            )
            for info in labels
            if info.values or not info.is_intent
        }
    if not scenarios:
        raise WorkspaceError(
            f"The workspace no longer has a scenario for {run.title} to choose. Add one, or use the run as it was "
            f"trained with --run {run.id}."
        )
    descriptions = {info.label: info.description for info in labels if info.description}
    return Bank(tuple(scenarios), descriptions, {label: texts for label, texts in values.items() if texts})


def _folder(run: Run) -> Path:
    if not run.folder.is_dir():
        raise WorkspaceError(
            f"The files of {run.title} are missing from {run.folder}. Restore a backup, activate another run, "
            "or train again."
        )
    return run.folder


@lru_cache(maxsize=3)
def _load(folder: Path, cache: Path) -> Engine:
    return load_engine(folder, cache)


@lru_cache(maxsize=2)
def _with_todays_bank(store: Store, run_id: str, revision: int) -> Engine:
    """``revision`` is here only so that an edit misses the cache."""
    run = get_run(store, run_id)
    return _updated(run_engine(store, run), store, run, revision)


def _updated(engine: Engine, store: Store, run: Run, revision: int) -> Engine:
    if revision == run.revision and run.options.spis is None:
        return engine
    bank = todays_bank(store, run)
    return engine if bank == engine.bank else engine.with_bank(bank)
