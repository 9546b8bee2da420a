"""The queue of long work. Submitting a job only writes a row and makes sure that a worker is there to take it."""

from __future__ import annotations

import json
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, func, insert, select, update

from raf_workspace.errors import Conflict, NotFound, WorkspaceError
from raf_workspace.storage import locks
from raf_workspace.storage.rows import moment, number
from raf_workspace.storage.store import Store, current_revision, explained
from raf_workspace.storage.tables import jobs, runs
from raf_workspace.storage.temporary_files import sweep

# Each names a function ``(store, job, on_progress) -> JSON result``, imported only by the process that runs it.
KINDS = {
    "train": "raf_workspace.runs.training:run_job",
    "estimate": "raf_workspace.runs.training:estimate_job",
    "refresh": "raf_workspace.evaluation.refreshing:run_job",
    "predictions": "raf_workspace.evaluation.imported:run_job",
    "encoders": "raf_workspace.evaluation.encoders:run_job",
    "inbox": "raf_workspace.inbox.job:run_job",
    "package": "raf_workspace.release.packaging:run_job",
    "map": "raf_workspace.maps.drawing:run_job",
    "growth": "raf_workspace.maps.growth:run_job",
    "audit": "raf_workspace.audit.running:run_job",
    "stress": "raf_workspace.audit.stress:run_job",
    "preview": "raf_workspace.data.transfer_jobs:preview_job",
    "import": "raf_workspace.data.transfer_jobs:import_job",
    "export": "raf_workspace.data.transfer_jobs:export_job",
    "utterances": "raf_workspace.inbox.arrivals:add_job",
    "teaching": "raf_workspace.teacher.running:run_job",
    "job-file": "raf_workspace.runs.job_files:export_job",
    "result-file": "raf_workspace.runs.job_files:import_job",
    "doctor": "raf_workspace.doctor:run_job",
    "sync": "raf_workspace.sync.syncing:run_job",
    "backup": "raf_workspace.upkeep.backups:run_job",
    "shrink": "raf_workspace.upkeep.shrinking:run_job",
}
MAIN, SLOW, FILES, DRAFTING = "main", "slow", "files", "drafting"
"""Each lane has its own worker, so that fine-tuning does not hold up a map, nor an audit or a hung model an import."""

_ACTIVE = jobs.c.state.in_(("queued", "running"))
_STARTUP_SECONDS = 20
_starting: dict[tuple[Path, str], tuple[subprocess.Popen[bytes], float]] = {}


@dataclass(frozen=True)
class Job:
    """Long work on the workspace as it was at ``revision``.

    ``state`` is ``queued``, ``running``, ``done`` (see ``result``), ``failed`` (see ``error``) or ``cancelled``.
    ``done`` of ``total`` steps and ``seconds_left`` are those of the present ``stage``.
    """

    id: str
    kind: str
    params: Mapping[str, Any]
    revision: int
    state: str
    cancelling: bool
    stage: str
    done: int
    total: int
    curve: tuple[Mapping[str, float], ...]
    seconds_left: float | None
    created: datetime
    started: datetime | None
    finished: datetime | None
    result: Any
    error: str | None
    lane: str
    pid: int | None

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def fraction(self) -> float | None:
        """How much of the present stage is done, where that is known."""
        return min(self.done / self.total, 1.0) if self.total else None


def submit(
    store: Store, kind: str, params: Mapping[str, Any] | None = None, *, lane: str = MAIN, revision: int | None = None
) -> Job:
    """Queue a job. If the same work on the same data is already queued or running, return that job instead."""
    _sweep(store)
    with store.write() as db:
        revision = current_revision(db) if revision is None else revision
        same = jobs.c.kind == kind, jobs.c.params == _spelled(params), jobs.c.revision == revision
        id = db.scalar(select(jobs.c.id).where(_ACTIVE, ~jobs.c.cancelling, *same))
        job = read_job(db, id or insert_job(db, kind, params, lane, revision))
    _wake_workers(store)
    return job


def get_job(store: Store, id: str) -> Job:
    _recover(store)
    with store.read() as db:
        return _with_progress(store, read_job(db, id))


def list_jobs(store: Store, kind: str | None = None, active: bool | None = None, limit: int = 20) -> list[Job]:
    """Jobs, newest first."""
    _recover(store)
    query = select(jobs).order_by(jobs.c.id.desc()).limit(limit)
    query = query if kind is None else query.where(jobs.c.kind == kind)
    query = query if active is None else query.where(_ACTIVE if active else ~_ACTIVE)
    with store.read() as db:
        return [_with_progress(store, _job(row)) for row in db.execute(query).mappings()]


def latest_job(store: Store, kind: str) -> Job | None:
    return next(iter(list_jobs(store, kind, limit=1)), None)


def find_job(store: Store, kind: str, params: Mapping[str, Any]) -> Job | None:
    """The newest job of a kind with just these parameters."""
    with store.read() as db:
        id = db.scalar(select(func.max(jobs.c.id)).where(jobs.c.kind == kind, jobs.c.params == _spelled(params)))
    return None if id is None else get_job(store, str(id))


def cancel_job(store: Store, id: str) -> Job:
    """Cancel a queued job at once, or ask a running one to stop. A job that has ended is left as it is."""
    if get_job(store, id).active:
        with suppress(OSError):
            signal_file(store, id, "cancel").touch()
    with store.write() as db:
        change = update(jobs).where(jobs.c.id == number(id))
        db.execute(change.where(jobs.c.state == "queued").values(state="cancelled", finished=time.time()))
        db.execute(change.where(jobs.c.state == "running").values(cancelling=True))
    return get_job(store, id)


def retry_job(store: Store, id: str) -> Job:
    """Queue a failed or cancelled job again: on today's data, or, if it has checkpoints to resume, on its own."""
    job, revision = plan_retry(store, id)
    return submit(store, job.kind, job.params, lane=job.lane, revision=revision)


def plan_retry(store: Store, id: str) -> tuple[Job, int | None]:
    """A job that may be retried, and the revision to do that on; None for today's."""
    job = get_job(store, id)
    if job.state not in ("failed", "cancelled"):
        raise Conflict(f"Job {id} is {job.state}. Only a failed or cancelled job can be retried.")
    return job, job.revision if job.lane == SLOW else None


def insert_job(db: Connection, kind: str, params: Mapping[str, Any] | None, lane: str, revision: int) -> int:
    if kind not in KINDS:
        raise WorkspaceError(f"There is no kind of job {kind!r}. The kinds are {', '.join(KINDS)}.")
    fresh = {"state": "queued", "cancelling": False, "stage": "Waiting to start", "done": 0, "total": 0, "curve": []}
    given = {"kind": kind, "params": _spelled(params), "lane": lane, "revision": revision, "created": time.time()}
    return db.execute(insert(jobs).values(fresh | given)).lastrowid


def read_job(db: Connection, id: str | int) -> Job:
    row = db.execute(select(jobs).where(jobs.c.id == number(id))).mappings().first()
    if row is None:
        raise NotFound(f"There is no job {id}. The Upkeep page and `raf job list` show them.")
    return _job(row)


def scratch_folder(store: Store, job_id: str) -> Path:
    """Where a job may keep unfinished files. It is removed when the job ends, however that happens."""
    return store.folder / "tmp" / f"job-{job_id}"


def signal_file(store: Store, job_id: str, name: str) -> Path:
    """The file for a running job's ``progress`` or ``cancel`` request. The job may have the database locked."""
    return store.folder / "locks" / f"job-{job_id}.{name}"


def _with_progress(store: Store, job: Job) -> Job:
    if job.state == "running":
        with suppress(OSError, ValueError):
            progress = json.loads(signal_file(store, job.id, "progress").read_bytes())
            return replace(job, **progress | {"curve": tuple(progress["curve"])})
    return job


def _spelled(params: Mapping[str, Any] | None) -> str:
    return json.dumps(dict(params or {}), sort_keys=True)


def _job(row: Mapping[Any, Any]) -> Job:
    fields = {name: value for name, value in row.items() if name != "heartbeat"}
    fields |= {name: row[name] and moment(row[name]) for name in ("created", "started", "finished")}
    fields.update(id=str(row["id"]), params=json.loads(row["params"]), curve=tuple(row["curve"]))
    return Job(**fields)


def _recover(store: Store) -> None:
    # Looking at jobs must still work on a full disk.
    with suppress(WorkspaceError):
        _sweep(store)
        _wake_workers(store)


def _sweep(store: Store) -> None:
    """End the jobs whose process has died."""
    with store.read() as db:
        running = db.scalars(select(jobs.c.id).where(jobs.c.state == "running")).all()
    for id in running:
        if locks.is_held(store, f"job-{id}"):
            continue
        sweep(store)
        with store.write() as db:
            ending: dict[str, Any] = {
                "state": "failed",
                "error": "Its process ended before it finished; it may have been stopped, or run out of memory. "
                "Nothing else was affected. Retry it.",
            }
            if run := db.scalar(select(runs.c.id).where(runs.c.job_id == id)):
                ending = {"state": "done", "result": {"run": str(run)}}
            elif read_job(db, id).cancelling:
                ending = {"state": "cancelled"}
            ending |= {"finished": time.time(), "cancelling": False, "seconds_left": None}
            db.execute(update(jobs).where(jobs.c.id == id, jobs.c.state == "running").values(ending))


def _wake_workers(store: Store) -> None:
    with store.read() as db:
        lanes = db.scalars(select(jobs.c.lane).where(jobs.c.state == "queued").distinct()).all()
    for lane in lanes:
        process, since = _starting.get((store.folder, lane), (None, 0.0))
        is_starting = process is not None and process.poll() is None and time.monotonic() - since < _STARTUP_SECONDS
        if not is_starting and not locks.is_held(store, f"worker-{lane}"):
            _starting[store.folder, lane] = _start_worker(store, lane), time.monotonic()


def _start_worker(store: Store, lane: str) -> subprocess.Popen[bytes]:
    # -P keeps files in the user's working folder from shadowing modules. Its own session lets it outlive ours.
    command = [sys.executable, "-P", "-m", "raf_workspace.worker", str(store.folder), lane]
    with explained(store.folder), (store.folder / "worker.log").open("ab") as log:
        detached = getattr(subprocess, "DETACHED_PROCESS", 0)  # Windows has no sessions.
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, creationflags=detached
        )
    threading.Thread(target=process.wait, daemon=True).start()
    return process
