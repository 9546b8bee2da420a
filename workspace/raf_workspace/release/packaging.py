"""Packaging a run as a model folder that works without the workspace."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from raf_core.data.examples import Example
from raf_core.data.frames import same_frame
from raf_core.errors import ModelError
from raf_core.pipeline.scorer import Engine, predict
from raf_core.pipeline.entity_groups import GroupTagger
from raf_core.pipeline.model_folder import read_model_folder
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.recipes.packaging import write_package
from raf_core.recipes import load_engine
from raf_workspace.data.examples import examples_at, get_examples, list_examples
from raf_workspace.errors import NotFound, WorkspaceError
from raf_workspace.evaluation.scoring import assess, catch_up, todays_scores, yardstick
from raf_workspace.jobs.queue import Job, get_job, scratch_folder, submit
from raf_workspace.release.cards import Check, Figures, model_card
from raf_workspace.runs.files import CHECKSUMS
from raf_workspace.runs.parsing import run_engine, todays_engine
from raf_workspace.runs.records import Run, check_parses, get_run
from raf_workspace.runs.standing import PINNED, parser_key, scored_ids, standing
from raf_workspace.storage.derived import digest
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store, explained
from raf_workspace.storage.temporary_files import scratch
from raf_workspace.upkeep.caches import folder_size

_CHECK_ROWS = 200


@dataclass(frozen=True)
class Package:
    """A model folder of ``size`` bytes. ``agreement`` is the share of a sample that it parses as the run does."""

    folder: Path
    run: str
    size: int
    agreement: float | None


@dataclass(frozen=True)
class Download:
    """The zip that a ``job`` made. It ``is_current`` while packaging again would give the same."""

    path: Path
    job: Job
    is_current: bool


def package(
    store: Store,
    folder: Path,
    run_id: str | None = None,
    *,
    int8: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> Package:
    """Package a run as it was trained; for None, the active run's weights with today's bank.

    The folder appears whole or not at all, and never replaces one that holds anything.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise WorkspaceError(f"{folder} already exists. Name a new folder, or remove that one first.")
    run, settings = check_parses(get_run(store, run_id)), parser_settings(store)
    on_progress(Progress("Loading the run", 0, 3))
    engine = todays_engine(store, run) if run_id is None else run_engine(store, run)
    rows = examples_at(store, run.revision, splits=("train", "eval"), domain=run.options.domains)
    labelled = [row for row in rows if row.frame]
    target = folder.resolve()
    with explained(target.parent), scratch(store, "package", beside=target.parent) as unfinished:
        draft = unfinished / "model"
        on_progress(Progress("Exporting", 1, 3))
        write_package(run.folder, engine, draft, threshold=settings.threshold, strict=settings.strict, int8=int8)
        (draft / CHECKSUMS).unlink(missing_ok=True)  # They are the run's, if its folder was copied.
        GroupTagger.fit(labelled).write(draft)
        on_progress(Progress("Checking the package", 2, 3))
        packaged = load_engine(draft)
        check, figures = (
            _check(engine, packaged, labelled, settings.strict),
            _figures(store, run, packaged, on_progress),
        )
        card = model_card(run, read_model_folder(draft), labelled, check, figures)
        (draft / "README.md").write_text(card, encoding="utf-8")
        if target.is_dir():
            target.rmdir()
        draft.rename(target)
    return Package(folder, run.id, folder_size(target), check.same / check.rows if check.rows else None)


def queue_package(store: Store, *, int8: bool = False) -> Job:
    """Have the worker make a zip of the active run, which ``last_download`` then finds."""
    return submit(store, "package", {"run": None, "int8": int8})


def last_download(store: Store, active: Run) -> Download | None:
    """The newest zip, whatever became of later attempts. Only that is kept, and clearing the caches removes it."""
    for path in (store.derived / "packages").glob("*.zip"):
        with suppress(NotFound):
            if (job := get_job(store, path.stem.rpartition("-")[2])).state == "done":
                return Download(path, job, job.result.get("inputs") == _inputs(store, active))
    return None


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    folder, int8 = scratch_folder(store, job.id), job.params["int8"]
    inputs = _inputs(store, get_run(store, job.params["run"]))  # First, so that a change meanwhile outdates the zip.
    made = package(store, folder / "model", job.params["run"], int8=int8, on_progress=on_progress)
    on_progress(Progress("Zipping"))
    archive = Path(shutil.make_archive(str(folder / "model"), "zip", folder, "model"))
    on_progress(Progress("Saving"))
    kept, name = store.derived / "packages", f"raf-run-{made.run}{'-int8' * int8}-{job.id}.zip"
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir(parents=True, exist_ok=True)
    archive.rename(kept / name)
    return {"file": name, "run": made.run, "size": made.size, "agreement": made.agreement, "inputs": inputs}


def _inputs(store: Store, run: Run) -> str:
    return digest(parser_key(store, run), run.name)


def _figures(store: Store, run: Run, packaged: Engine, on_progress: OnProgress) -> Figures:
    catch_up(store, run, on_progress)
    figures = Figures(standing(store, run), todays_scores(store, run))
    if packaged.bank == read_model_folder(run.folder)[1]:
        return figures
    by = yardstick(store, packaged.bank, run.revision, run.options)
    rows, pinned = get_examples(store, scored_ids(store, run)), list_examples(store, PINNED)
    scores, broken = assess(store, packaged, by, rows, pinned, on_progress)
    return replace(figures, as_packaged=(scores, len(broken)))


def _check(engine: Engine, packaged: Engine, rows: Sequence[Example], strict: bool) -> Check:
    """Parse a spread of eval rows, else of train rows, both ways."""
    rows = [row for row in rows if row.split == "eval"] or rows
    texts = [row.text for row in rows[:: len(rows) // _CHECK_ROWS + 1]]
    pairs = zip(predict(engine, texts, strict=strict), predict(packaged, texts, strict=strict), strict=True)
    same = sum(a.frame == b.frame or same_frame(a.text, a.frame, b.frame) for a, b in pairs)
    if same < len(texts) / 2:
        raise ModelError(
            f"The packaged model parses only {same} of {len(texts)} utterances as the run does, so it was not written. "
            "Package it without int8, or train with another encoder."
        )
    return Check(len(texts), same)
