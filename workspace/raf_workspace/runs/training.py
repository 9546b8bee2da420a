"""Training runs on a snapshot of the workspace."""

from __future__ import annotations

import hashlib
import json
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from raf_core import recipes
from raf_core.analysis.scoring import EvaluationContext, score
from raf_core.data.examples import text_key
from raf_core.data.sampling import sample_spis
from raf_core.errors import ModelError, RafError
from raf_core.model.presets import BLEND
from raf_core.parser import Parser
from raf_core.pipeline.model_folder import read_manifest
from raf_core.portable.job_file import write_job
from raf_core.portable.recording import train_and_record
from raf_core.portable.result_file import TrainingRecord, read_result
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.training.hardware import release_memory
from raf_core.training.request import TrainingRequest
from raf_workspace.data.bank import read_bank
from raf_workspace.data.examples import PINNED, examples_at, list_examples
from raf_workspace.errors import NotFound, WorkspaceError
from raf_workspace.jobs.queue import MAIN, SLOW, Job, latest_job, list_jobs, scratch_folder, submit
from raf_workspace.jobs.running import run_here
from raf_workspace.predictions.table import write_predictions
from raf_workspace.remote.ssh import Remote
from raf_workspace.remote.training import RemoteJob
from raf_workspace.runs.options import as_params, checked, encoder_of
from raf_workspace.runs.parsing import run_version
from raf_workspace.runs.records import Run, TrainOptions, get_run
from raf_workspace.runs.saving import save_run
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store

_DEFAULTS = TrainOptions()


def queue_training(store: Store, options: TrainOptions = _DEFAULTS, on: Remote | None = None) -> Job:
    """Have the worker train on the workspace as it is now, here or ``on`` another machine.

    The job's result is ``{"run": id}``.
    """
    params = _params(store, options, on)
    return submit(store, "train", params, lane=_lane(params))


def queue_estimate(store: Store, options: TrainOptions) -> Job:
    """Have the worker time a few steps of fine-tuning. The job's result has ``seconds`` and ``device``."""
    # In the worker that will train, so that two processes do not each hold a model on the GPU.
    return submit(store, "estimate", _params(store, options), lane=SLOW)


def latest_estimate(store: Store, options: TrainOptions) -> Job | None:
    """The latest estimate, if it was made for these options and today's data."""
    job = latest_job(store, "estimate")
    with suppress(RafError):
        if job and (job.revision, job.params) == (store.revision(), _params(store, options)):
            return job
    return None


def latest_remote(store: Store) -> Remote | None:
    """The other machine that was last trained on."""
    return next((Remote(**job.params["on"]) for job in list_jobs(store, "train") if "on" in job.params), None)


def remote_log(store: Store, job: Job) -> Path:
    """What the latest training on another machine printed there, if that is ``job``."""
    return store.folder / f"remote-{job.id}.log"


def train(
    store: Store, options: TrainOptions = _DEFAULTS, on_progress: OnProgress = ignore_progress, on: Remote | None = None
) -> Run:
    """Train in this process, or ``on`` another machine that this process watches."""
    params = _params(store, options, on)
    return get_run(store, run_here(store, "train", params, on_progress, lane=_lane(params)).result["run"])


def estimate(store: Store, options: TrainOptions, on_progress: OnProgress = ignore_progress) -> Mapping[str, Any]:
    """Time a few steps of fine-tuning in this process."""
    return dict(run_here(store, "estimate", _params(store, options), on_progress).result)


def resume_training(store: Store, on_progress: OnProgress = ignore_progress) -> Run:
    """Take up the latest training, if it did not finish, with the options and the snapshot that it had."""
    last = latest_job(store, "train")
    if last is None or last.state not in ("failed", "cancelled"):
        problem = "nothing has been trained" if last is None else f"the latest training is {last.state}"
        raise NotFound(f"There is nothing to resume: {problem}. Start a new run with `raf train`.")
    job = run_here(store, "train", last.params, on_progress, lane=last.lane, revision=last.revision)
    return get_run(store, job.result["run"])


def training_request(store: Store, options: TrainOptions = _DEFAULTS, revision: int | None = None) -> TrainingRequest:
    """The rows and bank that these options select, at a revision or today. It holds no test row."""
    revision = store.revision() if revision is None else revision
    snapshot = examples_at(store, revision, splits=("train", "eval"), domain=options.domains)
    rows = {split: [row for row in snapshot if row.split == split and row.frame] for split in ("train", "eval")}
    train_rows = rows["train"] if options.spis is None else sample_spis(rows["train"], options.spis, options.seed)
    return TrainingRequest(
        train_rows,
        rows["eval"],
        read_bank(store, options.domains, every_split=options.bank == "all", snapshot=(revision, train_rows)),
        recipe=options.recipe,
        preset=options.preset,
        encoder=encoder_of(store, options),
        seed=options.seed,
        settings=options.settings,
        parent=None if options.parent is None else get_run(store, options.parent).folder,
        cache=store.cache,
        checkpoints=store.checkpoints,
        processes=options.processes,
    )


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, str]:
    """Train into a scratch folder and score the result; only then does the run enter the workspace, in one step."""
    started, options = time.monotonic(), TrainOptions(**{key: job.params[key] for key in job.params if key != "on"})
    on_progress(Progress("Reading the examples"))
    request = training_request(store, options, job.revision)
    folder = scratch_folder(store, job.id) / "model"
    folder.parent.mkdir(parents=True, exist_ok=True)
    enter = partial(enter_run, store, job, options, job.revision, request, on_progress=on_progress)
    try:
        if "on" not in job.params:
            here = replace(request, unlabelled=_unlabelled(store, options, job.revision))
            return {"run": enter(train_and_record(here, folder, on_progress), started=started)}
        remote, origin = Remote(**job.params["on"]), job_origin(options, job.revision, request)
        for earlier in store.folder.glob("remote-*.log"):
            earlier.unlink()
        there = RemoteJob(remote, _remote_name(store, origin), folder.parent, remote_log(store, job), on_progress)
        write = partial(write_job, request, origin=origin, with_encoder=remote.with_encoder, on_progress=on_progress)
        with there.result(write) as path:
            record = read_result(path, folder, f"The result from {remote.host}").record
            record = replace(record, device=f"{record.device} at {remote.host}")
            return {"run": enter(record)}
    finally:
        release_memory()


def _unlabelled(store: Store, options: TrainOptions, revision: int) -> list[str]:
    """The inbox's texts, but for any that eval or test also has."""
    if options.recipe != BLEND.name:
        return []
    held_out = {text_key(row.text) for row in examples_at(store, revision, splits=("eval", "test"))}
    rows = examples_at(store, revision, splits=("train",), domain=options.domains)
    return [row.text for row in rows if not row.frame and text_key(row.text) not in held_out]


def enter_run(
    store: Store,
    job: Job,
    options: TrainOptions,
    revision: int,
    request: TrainingRequest,
    record: TrainingRecord,
    on_progress: OnProgress,
    started: float | None = None,
) -> str:
    """Score the model in the job's scratch folder, and save it as a run. Its time counts from ``started``, if given."""
    folder, settings = scratch_folder(store, job.id) / "model", parser_settings(store)
    if (recipe := read_manifest(folder).recipe) != options.recipe:
        raise ModelError(f"The result holds a {recipe!r} model, but its job was for {options.recipe!r}. Run it again.")
    parser = Parser.load(folder, store.cache).with_settings(strict=settings.strict)
    scored = {row.id for row in request.eval}
    rows = [*request.eval, *(row for row in list_examples(store, PINNED) if row.id not in scored)]
    predictions = parser.predict(rows, on_progress=lambda progress: on_progress(replace(progress, stage="Scoring")))
    scenarios, texts = {row.gold.scenario for row in request.train}, {text_key(row.text) for row in request.train}
    context = EvaluationContext(parser.bank, settings.threshold, scenarios, texts)
    scores = score(request.eval, predictions[: len(request.eval)], by=context)
    on_progress(Progress("Saving"))
    columns = asdict(record) | {
        "name": options.name,
        "revision": revision,
        "job_id": int(job.id),
        "options": asdict(options),
        "seconds": record.seconds if started is None else time.monotonic() - started,
        "train_rows": len(request.train),
        "scenarios": len(parser.scenarios),
        "scores": scores.to_dict() if scores.n else None,
    }
    run = get_run(store, save_run(store, folder, columns, predictions, activate=options.activate))
    with suppress(WorkspaceError):  # The run is saved, and these can be made again.
        write_predictions(store, run_version(run, settings.strict), rows, predictions)
    return run.id


def job_origin(options: TrainOptions, revision: int, request: TrainingRequest) -> dict[str, Any]:
    """What a job file carries into its result, so that the run can be tied to its snapshot."""
    return {"options": asdict(options), "revision": revision, "digest": request.digest()}


def estimate_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    request = training_request(store, TrainOptions(**job.params), job.revision)
    return asdict(recipes.estimate_training(request, on_progress))


def _remote_name(store: Store, origin: Mapping[str, Any]) -> str:
    """The same for the same training from the same workspace, so that resuming finds what is already there."""
    keys = ([socket.gethostname(), str(store.folder.resolve())], origin)
    digests = (hashlib.blake2b(json.dumps(key, sort_keys=True).encode(), digest_size=5).hexdigest() for key in keys)
    return "-".join(["raf-job", *digests])


def _lane(params: Mapping[str, Any]) -> str:
    return SLOW if "on" in params or recipes.find_recipe(params["recipe"]).tunes_encoder else MAIN


def _params(store: Store, options: TrainOptions, on: Remote | None = None) -> dict[str, Any]:
    return as_params(checked(store, options, elsewhere=on is not None)) | ({"on": asdict(on)} if on else {})
