"""Exporting a training job as one file, and taking its result in as a run."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from raf_core.errors import ModelError
from raf_core.portable.job_file import requirements, write_job
from raf_core.portable.result_file import Result, read_result
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.training.request import TrainingRequest
from raf_workspace.data.uploads import drop_upload, keep_upload, upload_paths
from raf_workspace.errors import Conflict, NotFound, WorkspaceError
from raf_workspace.jobs.queue import FILES, Job, list_jobs, scratch_folder, submit
from raf_workspace.jobs.running import run_here
from raf_workspace.runs.files import faulty_files
from raf_workspace.runs.options import as_params, checked
from raf_workspace.runs.records import Run, TrainOptions, check_name, get_run, list_runs
from raf_workspace.runs.training import enter_run, job_origin, training_request
from raf_workspace.storage.store import Store
from raf_workspace.storage.temporary_files import scratch


@dataclass(frozen=True)
class _Origin:
    """What ``job_origin`` wrote."""

    options: TrainOptions
    revision: int
    digest: str


def export_job_file(
    store: Store,
    path: Path,
    options: TrainOptions,
    *,
    with_encoder: bool = False,
    revision: int | None = None,
    on_progress: OnProgress = ignore_progress,
) -> TrainingRequest:
    """Write a job file, and return what it asks for. It holds no test row."""
    if path.is_dir():
        raise WorkspaceError(f"{path} is a folder. Name a file, such as job.zip.")
    options, revision = checked(store, options, elsewhere=True), store.revision() if revision is None else revision
    on_progress(Progress("Reading the examples"))
    request = training_request(store, options, revision)
    with scratch(store, "job", beside=path.parent) as folder:
        draft, origin = folder / "job.zip", job_origin(options, revision, request)
        write_job(request, draft, origin, with_encoder=with_encoder, on_progress=on_progress)
        draft.replace(path)
    return request


def import_result(store: Store, path: Path, name: str = "", on_progress: OnProgress = ignore_progress) -> Run:
    """Take in a result file, in this process. One that is here already gives the run that it became."""
    params = {"path": str(path.resolve()), "title": str(path), "name": check_name(name)}
    return get_run(store, run_here(store, "result-file", params, on_progress).result["run"])


def queue_job_file(store: Store, options: TrainOptions, *, with_encoder: bool = False) -> Job:
    """Have the worker write a job file, which ``job_file_path`` finds."""
    return submit(store, "job-file", _params(store, options, with_encoder), lane=FILES)


def latest_job_file(store: Store, options: TrainOptions, *, with_encoder: bool = False) -> Job | None:
    """The latest job that writes a job file, if it is of these options and today's data."""
    wanted = store.revision(), _params(store, options, with_encoder)
    return next((job for job in list_jobs(store, "job-file", limit=1) if (job.revision, job.params) == wanted), None)


def job_file_path(store: Store, job: Job) -> Path | None:
    """A finished job's file. Only the newest is kept, and clearing the caches removes it."""
    path = _kept(store) / f"raf-job-{job.id}.zip"
    return path if job.state == "done" and path.is_file() else None


def queue_result(store: Store, title: str, content: bytes) -> Job:
    """Have the worker take in an uploaded result file."""
    upload = keep_upload(store, [(title, content)])
    params = {"path": str(upload_paths(store, upload)[0]), "title": title, "name": "", "upload": upload}
    return submit(store, "result-file", params)


def export_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    shutil.rmtree(kept := _kept(store), ignore_errors=True)
    path, options = kept / f"raf-job-{job.id}.zip", TrainOptions(**job.params["options"])
    request = export_job_file(
        store, path, options, with_encoder=job.params["with_encoder"], revision=job.revision, on_progress=on_progress
    )
    return {"size": path.stat().st_size, "requirements": requirements(request)}


def import_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    path, title, folder = Path(job.params["path"]), job.params["title"], scratch_folder(store, job.id) / "model"
    if not path.is_file():
        raise NotFound(f"{title} is no longer there. Give the result file again.")
    on_progress(Progress("Checking the result"))
    result = read_result(path, folder, title)
    origin = _origin(result, title)
    options = replace(origin.options, name=check_name(job.params["name"] or origin.options.name))
    if run := next((run for run in list_runs(store) if _came_of(run, result)), None):
        id = run.id
    else:
        revision, request = _snapshot(store, origin, title)
        id = enter_run(store, job, options, revision, request, result.record, on_progress)
    if "upload" in job.params:
        drop_upload(store, job.params["upload"])
    return {"run": id, "is_new": run is None}


def _came_of(run: Run, result: Result) -> bool:
    """Whether a result is here already, as this run. Only what nobody can change counts, so the name does not."""
    record = result.record
    is_alike = (run.seconds, list(run.curve), run.encoder) == (record.seconds, record.curve, record.encoder)
    return is_alike and not faulty_files(run.folder, run.options.recipe)


def _origin(result: Result, title: str) -> _Origin:
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(_Origin).validate_python(result.origin)
    except ValidationError as error:
        raise ModelError(
            f"{title} does not say rightly how it was trained. Export the job and run it again."
        ) from error


def _snapshot(store: Store, origin: _Origin, title: str) -> tuple[int, TrainingRequest]:
    """The revision at which this workspace held what the job trained on: the job's own, or in a copy today's."""
    for revision in sorted({min(max(origin.revision, 0), store.revision()), store.revision()}):
        request = training_request(store, replace(origin.options, parent=None), revision)
        if request.digest() == origin.digest:
            return revision, request
    raise Conflict(
        f"{title} was trained on other examples or scenarios than this workspace has. Import it into the workspace "
        "that exported its job, or export a job from this one."
    )


def _params(store: Store, options: TrainOptions, with_encoder: bool) -> dict[str, Any]:
    return {"options": as_params(checked(store, options, elsewhere=True)), "with_encoder": with_encoder}


def _kept(store: Store) -> Path:
    return store.derived / "job-files"
