"""Training runs on a snapshot of the workspace."""

from __future__ import annotations

import os
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from sqlalchemy import insert

from raf_core.analysis.scoring import score, text_key
from raf_core.data.sampling import sample_spis
from raf_core.errors import ModelError, RafError
from raf_core.inference.engine import predict
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.recipes import registry
from raf_core.training.request import TrainingRequest
from raf_workspace.data.bank import read_bank
from raf_workspace.data.domains import check_known_domain
from raf_workspace.data.examples import ExampleFilter, count_examples, examples_at, list_examples
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.errors import NotFound, WorkspaceError
from raf_workspace.jobs.queue import MAIN, SLOW, Job, latest_job, scratch_folder, submit
from raf_workspace.jobs.running import run_here
from raf_workspace.runs.predictions import write_predictions
from raf_workspace.runs.records import Run, TrainOptions, check_name, get_run
from raf_workspace.storage import tables
from raf_workspace.storage.ledger import next_id
from raf_workspace.storage.settings import parser_settings, write_setting
from raf_workspace.storage.store import Store

_DEFAULTS = TrainOptions()


def queue_training(store: Store, options: TrainOptions = _DEFAULTS) -> Job:
    """Have the worker train on the workspace as it is now. The job's result is ``{"run": id}``."""
    return submit(store, "train", _params(store, options), lane=_lane(options))


def queue_estimate(store: Store, options: TrainOptions) -> Job:
    """Have the worker time a few steps of fine-tuning. The job's result has ``seconds`` and ``device``."""
    return submit(store, "estimate", _params(store, options))


def latest_estimate(store: Store, options: TrainOptions) -> Job | None:
    """The latest estimate, if it was made for these options and today's data."""
    job = latest_job(store, "estimate")
    with suppress(RafError):
        if job and (job.revision, job.params) == (store.revision(), _params(store, options)):
            return job
    return None


def train(store: Store, options: TrainOptions = _DEFAULTS, on_progress: OnProgress = ignore_progress) -> Run:
    """Train in this process."""
    job = run_here(store, "train", _params(store, options), on_progress, lane=_lane(options))
    return get_run(store, job.result["run"])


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
        encoder=options.encoder,
        seed=options.seed,
        settings=options.settings,
        parent=None if options.parent is None else get_run(store, options.parent).folder,
        cache=store.cache,
        checkpoints=store.checkpoints,
        processes=options.processes,
    )


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, str]:
    """Train into a scratch folder and score the result; only then does the run enter the workspace, in one step."""
    started, options = time.monotonic(), TrainOptions(**job.params)
    curve: list[dict[str, float]] = []

    def watch(progress: Progress) -> None:
        if progress.metrics:
            curve.append({name: float(value) for name, value in progress.metrics.items()})
        on_progress(progress)

    watch(Progress("Reading the examples"))
    request = training_request(store, options, job.revision)
    folder = scratch_folder(store, job.id) / "model"
    folder.parent.mkdir(parents=True, exist_ok=True)
    watch(Progress("Loading the encoder"))
    trained = registry.train(request, folder, watch)

    scored = {row.id for row in request.eval}
    pinned = list_examples(store, ExampleFilter(pinned=True, labelled=True))
    rows = [*request.eval, *(row for row in pinned if row.id not in scored)]
    predictions = predict(
        trained.engine,
        rows,
        strict=parser_settings(store).strict,
        on_progress=lambda progress: watch(replace(progress, stage="Scoring")),
    )
    scenarios, texts = {row.gold.scenario for row in request.train}, {text_key(row.text) for row in request.train}
    scores = score(request.eval, predictions[: len(request.eval)], train_scenarios=scenarios, train_texts=texts)
    watch(Progress("Saving"))
    _flush(folder)
    with store.write() as db:
        id = next_id(db, "runs")
        # The random part keeps folders apart even when a backup of another workspace is restored over this one.
        name = f"{id}-{secrets.token_hex(4)}"
        run = {
            "id": id,
            "name": options.name,
            "created": time.time(),
            "revision": job.revision,
            "job_id": int(job.id),
            "folder": name,
            "options": asdict(options),
            "encoder": trained.encoder,
            "device": trained.device,
            "settings": dict(trained.settings),
            "seconds": time.monotonic() - started,
            "train_rows": len(request.train),
            "scenarios": len(request.bank.scenarios),
            "curve": curve,
            "scores": scores.to_dict() if scores.n else None,
        }
        db.execute(insert(tables.runs), run)
        write_predictions(db, str(id), rows, predictions)
        if options.activate:
            write_setting(db, "active_run", str(id))
        store.runs.mkdir(exist_ok=True)
        folder.rename(store.runs / name)
        _sync(store.runs)
    return {"run": str(id)}


def estimate_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    request = training_request(store, TrainOptions(**job.params), job.revision)
    return asdict(registry.estimate_training(request, on_progress))


def _lane(options: TrainOptions) -> str:
    return SLOW if registry.find_recipe(options.recipe).tunes_encoder else MAIN


def _params(store: Store, options: TrainOptions) -> dict[str, Any]:
    """The options as a job's parameters. What can be refused without loading a model is refused here."""
    registry.find_recipe(options.recipe).settings(options.preset, options.settings)
    if options.bank not in ("train", "all"):
        raise WorkspaceError(f"The bank {options.bank!r} is unknown. Use train or all.")
    if not 0 <= options.seed < 2**32:
        raise WorkspaceError(f"The seed {options.seed} must be from 0 to {2**32 - 1}.")
    if options.processes < 1 or (options.spis is not None and options.spis < 1):
        raise WorkspaceError("The number of processes, and of samples per intent and slot, must be at least 1.")
    for domain in options.domains or ():
        check_known_domain(store, domain)
    if options.parent is None and not count_examples(store, ExampleFilter(split="train", labelled=True)):
        raise ModelError("There are no annotated train examples. Import or add some, then train again.")
    if not any(find_scenarios(store, domain=domain, limit=1).total for domain in options.domains or (None,)):
        raise ModelError("There are no scenarios to train on. Add one, or an annotated example, then train again.")
    encoder = options.encoder
    if encoder and os.path.isdir(Path(encoder).expanduser()):  # noqa: PTH112 (Path.is_dir raises on a very long name)
        encoder = str(Path(encoder).expanduser().resolve())
    parent = None if options.parent is None else get_run(store, options.parent).id
    checked = replace(options, encoder=encoder, parent=parent, name=check_name(options.name), settings={})
    return asdict(checked) | {"settings": dict(options.settings)}


def _flush(folder: Path) -> None:
    """Put a model on disk before the database names it, so that a power cut cannot leave an empty run."""
    for path in (*folder.rglob("*"), folder):
        _sync(path)


def _sync(path: Path) -> None:
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder.
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
