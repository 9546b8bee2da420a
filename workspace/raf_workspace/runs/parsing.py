"""A run as it was saved: its parser, its bank, and the predictions that it recorded."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from sqlalchemy import select

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.errors import ModelError
from raf_core.parser import Parser
from raf_core.pipeline.model_folder import read_model_folder
from raf_core.pipeline.predictions import Candidate, Prediction
from raf_workspace.errors import WorkspaceError
from raf_workspace.predictions.predictor import Predictor
from raf_workspace.predictions.table import Version
from raf_workspace.runs.records import Run, check_parses
from raf_workspace.storage.rows import chunks, load_frame
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import recorded_predictions

_loading = threading.Lock()


def run_version(run: Run, strict: bool) -> Version:
    return Version.of(run.folder.name, strict)


def run_predictor(store: Store, run: Run) -> Predictor:
    """The run's parser, with the workspace's settings. Only the last one stays in memory."""
    settings = parser_settings(store)
    with _loading:
        parser = _load(model_folder(run), store.cache)
    parser = parser.with_settings(**vars(settings))
    return Predictor(store, run_version(run, settings.strict), parser)


def model_folder(run: Run) -> Path:
    """The folder of a run that can parse."""
    if not check_parses(run).folder.is_dir():
        raise WorkspaceError(
            f"The files of {run.title} are missing from {run.folder}. Restore a backup, activate another run, "
            "or train again."
        )
    return run.folder


def run_bank(run: Run) -> Bank:
    """The bank that a run was trained with. If its files are lost this is empty, so that its record still opens."""
    try:
        return _read_bank(run.folder)
    except ModelError:
        return Bank(())


def recorded(store: Store, run: Run, rows: Sequence[Example]) -> dict[str, Prediction]:
    """What a run said of those of the rows that it parsed when it was saved. It needs none of the run's files."""
    own, predictions = select(recorded_predictions).where(recorded_predictions.c.run_id == int(run.id)), {}
    with store.read() as db:
        for chunk in chunks(each.text for each in rows):
            for row in db.execute(own.where(recorded_predictions.c.text.in_(chunk))):
                best = (Candidate(frame, 0.0, 1.0),) if (frame := load_frame(row.frame)) else ()
                predictions[row.text] = Prediction(
                    row.text, best, row.confidence, np.empty(0), familiarity=row.familiarity
                )
    return {each.asked: predictions[each.text] for each in rows if each.text in predictions}


@lru_cache(maxsize=1)
def _load(folder: Path, cache: Path) -> Parser:
    return Parser.load(folder, cache)


@lru_cache(maxsize=8)
def _read_bank(folder: Path) -> Bank:
    return read_model_folder(folder)[1]
