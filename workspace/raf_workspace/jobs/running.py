"""Running a job in this process, which is a worker or a command."""

from __future__ import annotations

import json
import os
import shutil
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, func, select, update

from raf_core.errors import Cancelled, RafError
from raf_core.libraries import describe_unexpected
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_workspace.errors import WorkspaceError
from raf_workspace.jobs.queue import KINDS, MAIN, Job, insert_job, plan_retry, read_job, scratch_folder, signal_file
from raf_workspace.storage import locks
from raf_workspace.storage.store import Store, current_revision, explained
from raf_workspace.storage.tables import jobs
from raf_workspace.storage.temporary_files import sweep

if TYPE_CHECKING:
    from filelock import BaseFileLock

BEAT_SECONDS = 0.5
PATIENCE_SECONDS = 8
"""How long a cancelled job may go without reporting progress before it counts as stuck."""


def run_here(
    store: Store,
    kind: str,
    params: Mapping[str, Any] | None = None,
    on_progress: OnProgress = ignore_progress,
    *,
    lane: str = MAIN,
    revision: int | None = None,
) -> Job:
    """Do a job now and return it, done; or raise what stopped it. Pages can watch and cancel it like any other."""
    with store.write() as db:
        id = insert_job(db, kind, params, lane, current_revision(db) if revision is None else revision)
        claimed = _start(store, db, id)
    return execute(store, *claimed, on_progress)


def retry_here(store: Store, id: str, on_progress: OnProgress = ignore_progress) -> Job:
    """``retry_job``, in this process."""
    job, revision = plan_retry(store, id)
    return run_here(store, job.kind, job.params, on_progress, lane=job.lane, revision=revision)


def claim(store: Store, lane: str) -> tuple[Job, BaseFileLock] | None:
    """Take the oldest queued job of a lane, with the lock that shows it is being worked on.

    Jobs with the parameter ``when_idle`` come last, so that they never hold up what a person is waiting for.
    """
    if oldest_queued(store, lane) is None:
        return None
    with store.write() as db:
        id = db.scalar(_oldest(lane))
        return None if id is None else _start(store, db, id)


def oldest_queued(store: Store, lane: str) -> int | None:
    with store.read() as db:
        return db.scalar(_oldest(lane))


def is_in_the_way(store: Store, job: Job) -> bool:
    """Whether a job that someone asked for is waiting behind this one."""
    with store.read() as db:
        id = db.scalar(_oldest(job.lane))
        return id is not None and "when_idle" not in read_job(db, id).params


def execute(
    store: Store,
    job: Job,
    lock: BaseFileLock,
    on_progress: OnProgress = ignore_progress,
    on_stuck: Callable[[], None] | None = None,
) -> Job:
    """Run a claimed job and record how it ended. ``on_stuck`` is called if it ignores being cancelled."""
    heartbeat = _Heartbeat(store, job, on_progress, on_stuck)
    heartbeat.start()
    try:
        try:
            result = _work(store, job, heartbeat.report)
        except BaseException as error:
            # If even this cannot be written, the sweep will find the job without its process.
            with suppress(WorkspaceError):
                heartbeat.finish(**_ending(error))
            raise
        return heartbeat.finish(state="done", result=result)
    finally:
        lock.release()
        sweep(store)


def _work(store: Store, job: Job, on_progress: OnProgress) -> Any:
    if job.kind not in KINDS:
        raise WorkspaceError(f"An earlier release queued this {job.kind} job, which is no longer needed.")
    try:
        with explained(store.folder):
            return resolve_name(KINDS[job.kind])(store, job, on_progress)
    finally:
        # Before the job is marked as ended, so that whoever sees it ended finds no temporary files.
        shutil.rmtree(scratch_folder(store, job.id), ignore_errors=True)


def _oldest(lane: str) -> Any:
    waits = func.json_extract(jobs.c.params, "$.when_idle").is_not(None)
    return select(jobs.c.id).where(jobs.c.state == "queued", jobs.c.lane == lane).order_by(waits, jobs.c.id).limit(1)


def _start(store: Store, db: Connection, id: int) -> tuple[Job, BaseFileLock]:
    # The lock is taken before the claim commits, so that nobody sees a running job without one.
    if (lock := locks.take(store, f"job-{id}", 10)) is None:
        raise WorkspaceError(f"Another process holds the lock of job {id} in {store.folder}. Stop it and try again.")
    started = {"state": "running", "stage": "Starting", "started": time.time(), "pid": os.getpid()}
    db.execute(update(jobs).where(jobs.c.id == id, jobs.c.state == "queued").values(started))
    return read_job(db, id), lock


def _ending(error: BaseException) -> dict[str, Any]:
    if isinstance(error, Cancelled | KeyboardInterrupt):
        return {"state": "cancelled"}
    if isinstance(error, MemoryError):
        return {"state": "failed", "error": "The machine ran out of memory. Close other programs, or use fewer rows."}
    if isinstance(error, RafError):
        return {"state": "failed", "error": str(error)}
    said = f"An unexpected error stopped it; a worker keeps details in worker.log. {describe_unexpected(error)}"
    return {"state": "failed", "error": said}


class _Heartbeat(threading.Thread):
    """Publishes a job's progress and looks for a request to cancel it, so that the work never waits for either."""

    def __init__(self, store: Store, job: Job, on_progress: OnProgress, on_stuck: Callable[[], None] | None) -> None:
        super().__init__(daemon=True)
        self._store, self._job, self._on_progress, self._on_stuck = store, job, on_progress, on_stuck
        self._ended = threading.Event()
        self._cancelled_at: float | None = None
        self._curve: list[dict[str, float]] = []
        self._stages: dict[str, tuple[float, int]] = {}  # When each stage was first reported, and at which step.
        self._latest: dict[str, Any] = {}

    def report(self, progress: Progress) -> None:
        if self._cancelled_at is not None:
            raise Cancelled
        now = time.monotonic()
        if progress.stage not in self._stages or progress.done < self._stages[progress.stage][1]:
            self._stages[progress.stage] = now, progress.done
        since, first = self._stages[progress.stage]
        left = None
        if progress.total and progress.done > first and now - since > 1:
            left = max(progress.total - progress.done, 0) * (now - since) / (progress.done - first)
        if progress.metrics:
            self._curve = [*self._curve, {name: float(value) for name, value in progress.metrics.items()}]
        steps = {"stage": progress.stage, "done": int(progress.done), "total": int(progress.total)}
        self._latest = steps | {"seconds_left": left, "curve": self._curve}
        self._on_progress(progress)

    def run(self) -> None:
        while not self._ended.wait(BEAT_SECONDS):
            with suppress(OSError):
                self._publish()
            if signal_file(self._store, self._job.id, "cancel").exists() or not self._store.database.exists():
                self._cancelled_at = self._cancelled_at or time.monotonic()
                if self._on_stuck and time.monotonic() - self._cancelled_at > PATIENCE_SECONDS:
                    self._on_stuck()

    def finish(self, **ending: Any) -> Job:
        self._ended.set()
        self.join()
        ending |= {"finished": time.time(), "cancelling": False, "seconds_left": None}
        with self._store.write() as db:
            db.execute(update(jobs).where(jobs.c.id == int(self._job.id)).values(self._latest | ending))
            return read_job(db, self._job.id)

    def _publish(self) -> None:
        if self._latest:
            draft = signal_file(self._store, self._job.id, "draft")
            draft.write_text(json.dumps(self._latest))
            draft.replace(signal_file(self._store, self._job.id, "progress"))
