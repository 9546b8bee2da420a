import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import psutil
import pytest

from raf_core.errors import Cancelled
from raf_core.progress import Progress
from raf_workspace.data.edits import add_examples
from raf_workspace.errors import Conflict, NotFound
from raf_workspace.jobs import queue as jobs
from raf_workspace.jobs.queue import cancel_job, get_job, latest_job, list_jobs, retry_job, submit
from raf_workspace.jobs.running import oldest_queued, retry_here, run_here
from raf_workspace.maps.drawing import queue_map
from raf_workspace.runs.records import active_run, list_runs
from raf_workspace.runs.training import queue_training, resume_training, train
from raf_workspace.storage import locks
from tests.workspace.contents import annotated


def until(condition):
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def when(store, job, condition):
    return until(lambda: (now := get_job(store, job.id)) and (condition(now) or not now.active) and now)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def count_up(store, job, on_progress):
    for step in range(job.params["steps"]):
        on_progress(Progress("Counting", step, job.params["steps"], {"loss": step}))
        time.sleep(0.02)
    return {"inverse": 1 / job.params["steps"]}


def count_while_writing(store, job, on_progress):
    with store.write():
        return count_up(store, job, on_progress)


@pytest.fixture
def counting(monkeypatch):
    monkeypatch.setitem(jobs.KINDS, "write", "tests.workspace.jobs.test_jobs:count_while_writing")
    monkeypatch.setitem(jobs.KINDS, "count", "tests.workspace.jobs.test_jobs:count_up")


def test_a_workers_life(filled, quick_options, monkeypatch, request):
    """One test, because each worker takes seconds to import torch."""
    monkeypatch.setenv("RAF_WORKER_IDLE", "300")
    request.addfinalizer(lambda: shutil.rmtree(filled.folder, ignore_errors=True))
    with ThreadPoolExecutor(4) as clicks:
        (id,) = {job.id for job in clicks.map(lambda _: queue_training(filled, quick_options), range(4))}
    add_examples(filled, [annotated("[IN:LATE added after the click ]")])
    done = when(filled, get_job(filled, id), lambda job: False)
    assert (done.state, done.result, done.error) == ("done", {"run": "1"}, None)
    assert (active_run(filled).train_rows, done.curve) == (72, active_run(filled).curve)
    assert os.getsid(done.pid) != os.getsid(0)
    cancel_job(filled, until(partial(latest_job, filled, "map")).id)

    endless = replace(quick_options, settings={"epochs": 100_000, "size": 16})
    running = when(filled, queue_training(filled, endless), lambda job: job.seconds_left and job.stage == "Training")
    assert running.state == "running"
    cancel_job(filled, running.id)
    assert when(filled, running, lambda job: False).state == "cancelled"

    doomed = when(filled, retry_job(filled, running.id), lambda job: job.done)
    assert doomed.pid == running.pid
    os.kill(doomed.pid, signal.SIGKILL)
    failed = when(filled, doomed, lambda job: False)
    assert (failed.state, "Retry" in failed.error) == ("failed", True)
    assert ([run.id for run in list_runs(filled)], list((filled.folder / "tmp").iterdir())) == (["1"], [])

    revived = when(filled, retry_job(filled, failed.id), lambda job: job.state == "running")
    assert revived.pid not in (None, doomed.pid)
    filled.database.unlink()
    until(lambda: is_gone(revived.pid))


def test_a_worker_reports_a_failure_and_leaves_when_idle(store, monkeypatch):
    monkeypatch.setenv("RAF_WORKER_IDLE", "0")
    failed = when(store, submit(store, "stress", {"run": "9"}), lambda job: False)
    assert (failed.state, failed.error.startswith("There is no run '9'")) == ("failed", True)
    until(lambda: is_gone(failed.pid))


def test_a_queued_map_does_not_hold_up_other_work(store, counting):
    busy_worker = locks.take(store, "worker-main")
    queue_map(store, None, when_idle=True)
    wanted = submit(store, "count", {"steps": 1})
    assert str(oldest_queued(store, "main")) == wanted.id
    busy_worker.release()


def test_a_queued_job_is_cancelled_at_once(store, counting):
    busy_worker = locks.take(store, "worker-main")
    job = submit(store, "count", {"steps": 1})
    assert submit(store, "count", {"steps": 1}).id == job.id
    with pytest.raises(Conflict, match="is queued"):
        retry_job(store, job.id)
    assert cancel_job(store, job.id).state == "cancelled"
    assert list_jobs(store, active=True) == []
    busy_worker.release()
    assert retry_here(store, job.id).result == {"inverse": 1}


@pytest.mark.parametrize("kind", ["count", "write"])
def test_a_commands_job_can_be_watched_and_cancelled_from_elsewhere(store, counting, kind):
    with ThreadPoolExecutor(1) as command:
        work = command.submit(run_here, store, kind, {"steps": 10_000})
        seen = when(store, until(lambda: latest_job(store, kind)), lambda job: job.seconds_left)
        cancel_job(store, seen.id)
        with pytest.raises(Cancelled):
            work.result()
    assert (seen.stage, seen.pid, seen.curve[1]) == ("Counting", os.getpid(), {"loss": 1})
    assert 0 < seen.fraction < 1
    assert seen.seconds_left > 150
    assert get_job(store, seen.id).state == "cancelled"


def test_an_unexpected_error_is_recorded(store, counting):
    with pytest.raises(ZeroDivisionError):
        run_here(store, "count", {"steps": 0})
    assert "ZeroDivisionError" in latest_job(store, "count").error


def test_an_interrupted_training_resumes_on_its_own_snapshot(filled, quick_options):
    def interrupt(progress):
        if progress.metrics:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(filled, replace(quick_options, seed=5, settings={"epochs": 1, "size": 16}), interrupt)
    assert list_runs(filled) == []
    add_examples(filled, [annotated("[IN:LATE added since ]")])
    run = resume_training(filled)
    assert (run.options.seed, run.train_rows) == (5, 72)
    with pytest.raises(NotFound, match="nothing to resume"):
        resume_training(filled)
