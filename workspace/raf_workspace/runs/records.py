"""Runs: trained parsers with what made them. A run's weights and snapshot never change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, select, update

from raf_core.model.presets import LIVE
from raf_core.recipes import find_recipe
from raf_core.training.recipe import Recipe
from raf_workspace.errors import Conflict, NotFound, WorkspaceError
from raf_workspace.predictions.table import forget_parser
from raf_workspace.storage.rows import moment, number
from raf_workspace.storage.scrubbing import drop_unused_versions
from raf_workspace.storage.settings import read_setting, write_setting
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import runs
from raf_workspace.storage.temporary_files import mark_run, sweep

MAX_NAME_LENGTH = 100
AUTOMATIC = "auto"
"""The recipe of options that leave the choice to ``options.choose``."""
IMPORTED = Recipe("imported", "Another parser's predictions.", {}, "", {}, retrieves=False)
"""What stands for the recipe of a run that holds only another parser's predictions."""
_A_PARSER = select(runs.c.id).where(runs.c.options["recipe"].as_string() != IMPORTED.name).limit(1)


@dataclass(frozen=True)
class TrainOptions:
    """How to train.

    ``parent`` is a run to start from. ``domain`` limits the rows and the bank to one domain, or several, and
    ``spis`` the train rows to a sample with that many of each intent and slot. ``bank`` is ``train``, or ``all``
    to add the scenarios of eval and test rows. ``settings`` overrides single values of the preset.
    """

    recipe: str = AUTOMATIC
    preset: str | None = None
    encoder: str | None = None
    seed: int = 0
    parent: str | None = None
    domain: str | Sequence[str] | None = None
    bank: str = "train"
    activate: bool = True
    settings: Mapping[str, Any] = field(default_factory=dict)
    processes: int = 1
    name: str = ""
    spis: int | None = None

    @property
    def domains(self) -> tuple[str, ...] | None:
        """The chosen domains; None for all."""
        return (self.domain,) if isinstance(self.domain, str) else tuple(self.domain or ()) or None


@dataclass(frozen=True)
class Run:
    """A trained parser, in ``folder``. It saw the workspace as it was at ``revision``.

    ``curve`` has the loss and eval scores by epoch, and ``scores`` the JSON form of its scores on the eval rows of
    that time, or None if there were none; ``current_metrics`` gives today's. ``scenarios`` is the size of its bank.
    """

    id: str
    name: str
    created: datetime
    revision: int
    options: TrainOptions
    encoder: str
    device: str
    settings: Mapping[str, Any]
    seconds: float
    train_rows: int
    scenarios: int
    curve: tuple[Mapping[str, float], ...]
    scores: Mapping[str, Any] | None
    folder: Path
    active: bool

    @property
    def title(self) -> str:
        return f"Run {self.id}" + (f": {self.name}" if self.name else "")

    @property
    def recipe(self) -> Recipe:
        return IMPORTED if self.imported else find_recipe(self.options.recipe)

    @property
    def imported(self) -> bool:
        """Whether it is another parser's predictions, which can be scored and compared but cannot parse."""
        return self.options.recipe == IMPORTED.name

    @property
    def has_weights(self) -> bool:
        """Whether anything was trained. The ``live`` recipe only saves the live parser as it was."""
        return not self.imported and self.recipe is not LIVE

    @property
    def exact_match(self) -> float | None:
        return self.scores["exact_match"] if self.scores else None

    def to_dict(self) -> dict[str, Any]:
        """The JSON form that ``raf run list`` prints."""
        return asdict(self) | {"created": self.created.isoformat(timespec="seconds"), "folder": str(self.folder)}


def list_runs(store: Store) -> list[Run]:
    """Every run, newest first."""
    with store.read() as db:
        active = read_setting(db, "active_run")
        return [_run(store, row, active) for row in db.execute(select(runs).order_by(runs.c.id.desc())).mappings()]


def get_run(store: Store, id: str | None = None) -> Run:
    """The run with this id or name; for None, the active one."""
    with store.read() as db:
        return read_run(store, db, id)


def named_run(store: Store, run: str | None, live: bool = False) -> Run | None:
    """The run that a command or a method was given; None for the live parser."""
    if live and run is not None:
        raise WorkspaceError("--live and --run name two parsers, as do live=True and run. Give one of them.")
    return None if run is None else get_run(store, run)


def active_run(store: Store) -> Run | None:
    with store.read() as db:
        return read_run(store, db, None) if read_setting(db, "active_run") else None


def activate_run(store: Store, id: str) -> Run:
    """Make the live parser use this run's trained weights."""
    with store.write() as db:
        write_setting(db, "active_run", check_parses(read_run(store, db, id)).id)
        return read_run(store, db, id)


def rename_run(store: Store, id: str, name: str) -> Run:
    """Give a run a name, which commands then take in place of its id. An empty name removes it."""
    with store.write() as db:
        run = read_run(store, db, id)
        db.execute(update(runs).where(runs.c.id == int(run.id)).values(name=check_name(name)))
        return read_run(store, db, run.id)


def delete_run(store: Store, id: str) -> None:
    """Delete a run with its weights, for good. The active one can go only when it is the last."""
    with store.write() as db:
        run = read_run(store, db, id)
        db.execute(delete(runs).where(runs.c.id == int(run.id)))
        if run.active:
            if db.scalar(_A_PARSER):
                raise Conflict(f"{run.title} is the active run. Activate another before deleting it.")
            write_setting(db, "active_run", None)
        drop_unused_versions(db)
        mark_run(store, run.folder.name)
    sweep(store)
    forget_parser(store, run.folder.name)


def check_parses(run: Run) -> Run:
    if run.imported:
        raise Conflict(f"{run.title} holds only another parser's predictions, so it cannot parse. Choose another run.")
    return run


def check_name(name: str) -> str:
    name = " ".join(name.split())
    if len(name) > MAX_NAME_LENGTH or number(name) >= 0:
        raise WorkspaceError(f"A run's name needs a letter, and at most {MAX_NAME_LENGTH} characters. Choose another.")
    return name


def read_run(store: Store, db: Connection, id: str | None) -> Run:
    active = read_setting(db, "active_run")
    if id is None and active is None:
        if db.scalar(_A_PARSER):
            raise NotFound("No run is active. Activate one on the Runs page, or with `raf run activate RUN`.")
        raise NotFound("No parser has been trained yet. Press Train, or run `raf train`.")
    wanted = active if id is None else str(id)
    named = (runs.c.id == number(wanted)) | ((runs.c.name == wanted) & (runs.c.name != ""))
    rows = db.execute(select(runs).where(named)).mappings().all()
    if len(rows) > 1:
        raise Conflict(f"Runs {', '.join(str(row['id']) for row in rows)} are all named {wanted!r}. Give an id.")
    if not rows:
        raise NotFound(f"There is no run {wanted!r}. The Runs page and `raf run list` show them.")
    return _run(store, rows[0], active)


def _run(store: Store, row: Mapping[Any, Any], active: str | None) -> Run:
    converted = {
        "id": str(row["id"]),
        "created": moment(row["created"]),
        "options": TrainOptions(**row["options"]),
        "curve": tuple(row["curve"]),
        "folder": store.runs / row["folder"],
        "active": str(row["id"]) == active,
    }
    return Run(**{name: value for name, value in row.items() if name != "job_id"} | converted)
