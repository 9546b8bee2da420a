"""Parsers for runs: with their own snapshot of scenarios and descriptions, or with today's."""

from __future__ import annotations

import threading
from functools import lru_cache
from pathlib import Path

from raf_core.data.bank import Bank
from raf_core.pipeline.scorer import Engine
from raf_core.parser import Parser
from raf_core.recipes import load_engine
from raf_workspace.data.bank import read_bank
from raf_workspace.errors import WorkspaceError
from raf_workspace.runs.records import Run, check_parses, get_run
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store

_loading = threading.RLock()


def open_parser(store: Store, run_id: str | None = None, *, cached: bool = True) -> Parser:
    """A run as it was trained; for None, the active run's weights with today's scenarios and descriptions.

    Unless ``cached``, the utterances' features are not kept, as befits those of a service's clients.
    """
    run, settings = get_run(store, run_id), parser_settings(store)
    engine = todays_engine(store, run, cached=cached) if run_id is None else run_engine(store, run)
    return Parser(engine, threshold=settings.threshold, strict=settings.strict)


def run_engine(store: Store, run: Run) -> Engine:
    """A run's engine with its own bank. The last few stay in memory."""
    with _loading:
        return _load(_folder(run), store.cache)


def todays_engine(store: Store, run: Run | None = None, *, cached: bool = True) -> Engine:
    """A run's weights, by default the active run's, over today's scenarios and descriptions."""
    run = run or get_run(store)
    with _loading:
        engine = _load(_folder(run), store.cache if cached else None)
        return _with_todays_bank(engine, store, run.id, store.revision())


def todays_bank(store: Store, run: Run) -> Bank:
    """The bank that training today, on the run's domains and by its rule for the bank, would have."""
    bank = read_bank(store, run.options.domains, every_split=run.options.bank == "all")
    if not bank.scenarios:
        raise WorkspaceError(
            f"The workspace no longer has a scenario for {run.title} to choose. Add one, or use the run as it was "
            f"trained (--run {run.id})."
        )
    return bank


def _folder(run: Run) -> Path:
    check_parses(run)
    if not run.folder.is_dir():
        raise WorkspaceError(
            f"The files of {run.title} are missing from {run.folder}. Restore a backup, activate another run, "
            "or train again."
        )
    return run.folder


@lru_cache(maxsize=3)
def _load(folder: Path, cache: Path | None) -> Engine:
    return load_engine(folder, cache)


@lru_cache(maxsize=2)
def _with_todays_bank(engine: Engine, store: Store, run_id: str, revision: int) -> Engine:
    run = get_run(store, run_id)
    if revision == run.revision and run.options.spis is None:
        return engine
    bank = todays_bank(store, run)
    return engine if bank == engine.bank else engine.with_bank(bank)
