"""The worker process: ``python -P -m raf_workspace.worker FOLDER LANE``.

It takes its lane's jobs one by one, and then waits a while, so that the next job finds torch and the encoder loaded.
"""

import logging
import os
import sys
import time
from pathlib import Path

from raf_core.errors import RafError
from raf_core.garbage import collect_rarely
from raf_workspace.jobs.queue import DRAFTING
from raf_workspace.jobs.running import claim, execute, oldest_queued
from raf_workspace.storage import locks
from raf_workspace.storage.store import Store

IDLE_SECONDS = 900
_POLL_SECONDS = 0.2
_log = logging.getLogger("raf_workspace.worker")


def work(folder: Path, lane: str, idle_seconds: float) -> None:
    """Serve a lane until it has been idle for so long, or the workspace is gone. Returns at once if it has a worker."""
    store = Store.open(folder, create=False, source="page")
    file = _identify(store)
    # A job may be queued between the last look and letting go of the lock, so look once more after that.
    while _identify(store) == file and oldest_queued(store, lane):
        if (lock := locks.take(store, f"worker-{lane}", 1)) is None:
            return
        try:
            busy_at = time.monotonic()
            while _identify(store) == file:
                if _run_next(store, lane):
                    busy_at = time.monotonic()
                elif time.monotonic() - busy_at > idle_seconds:
                    break
                else:
                    time.sleep(_POLL_SECONDS)
        finally:
            lock.release()


def _identify(store: Store) -> int | None:
    """What tells this database from none, and from a new one in the same place."""
    try:
        return store.database.stat().st_ino
    except OSError:
        return None


def _run_next(store: Store, lane: str) -> bool:
    if (claimed := claim(store, lane)) is None:
        return False
    job, lock = claimed
    try:
        # Only ending the process stops a download or a long native call. The sweep then marks the job cancelled.
        done = execute(store, job, lock, on_stuck=lambda: os._exit(1))
        if done.kind in ("train", "result-file"):
            from raf_workspace.maps.drawing import queue_map

            # Whoever pressed Train is likely to look at the map next.
            queue_map(store, None, when_idle=True)
        if done.kind in ("train", "import"):
            from raf_workspace.audit.following import audit_ahead

            audit_ahead(store)
    except RafError as error:
        _log.warning("Job %s (%s) stopped: %s", job.id, job.kind, error)
    except Exception:
        _log.exception("Job %s (%s) failed", job.id, job.kind)
    return True


if __name__ == "__main__":
    collect_rarely()
    logging.basicConfig(format="%(asctime)s %(message)s")
    # A drafting worker that waited would outlive the workbench, and keep the key and address that it started with.
    idle_seconds = 0 if sys.argv[2] == DRAFTING else float(os.environ.get("RAF_WORKER_IDLE", IDLE_SECONDS))
    try:
        work(Path(sys.argv[1]), sys.argv[2], idle_seconds)
    except RafError as error:
        sys.exit(str(error))
