"""Packaging the live parser, or a run, as a model folder that works without the workspace."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from raf_core.analysis.scoring import EvaluationContext, score
from raf_core.data.examples import Example
from raf_core.data.frames import INTENT
from raf_core.data.limits import MAX_UTTERANCE_LENGTH
from raf_core.errors import ModelError
from raf_core.held_words import HeldWords, held_words
from raf_core.model.presets import LIVE
from raf_core.parser import Parser
from raf_core.pipeline.entity_groups import GroupTagger
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_workspace.data.examples import PINNED, ExampleFilter, examples_at, list_examples
from raf_workspace.errors import NotFound, WorkspaceError
from raf_workspace.evaluation.predictions import open_predictor, parser_key
from raf_workspace.jobs.queue import Job, get_job, scratch_folder
from raf_workspace.release.cards import Card, Check, Figures, model_card
from raf_workspace.runs.files import CHECKSUMS
from raf_workspace.runs.forgetting import why_stale
from raf_workspace.runs.options import count_rows
from raf_workspace.runs.records import Run, TrainOptions, active_run, get_run
from raf_workspace.runs.training import train
from raf_workspace.storage.derived import digest, read_derived, write_derived
from raf_workspace.storage.store import Store, explained
from raf_workspace.storage.temporary_files import scratch
from raf_workspace.upkeep.caches import folder_size

_CHECK_ROWS = 100  # of each kind


@dataclass(frozen=True)
class Package:
    """A model folder of ``size`` bytes, with the trained weights of ``run``, if it has any.

    ``agreement`` is the share of a sample that it parses as the workspace does, and ``words`` says what it holds of the
    train rows. If the run had to be trained again first, ``retrained`` is a sentence that says so.
    """

    folder: Path
    run: str | None
    size: int
    agreement: float | None
    words: HeldWords
    retrained: str = ""


@dataclass(frozen=True)
class Download:
    """The zip that a ``job`` made. It ``is_current`` while packaging again would give the same."""

    path: Path
    job: Job
    is_current: bool

    @property
    def words(self) -> HeldWords | None:
        stored = read_derived(self.path.with_suffix(".npz"))
        return stored and HeldWords(**stored[0])


def package(
    store: Store,
    folder: Path,
    run: Run | None = None,
    *,
    int8: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> Package:
    """Package the live parser as it is, or a run as it was saved. One that learned from deleted rows is trained again.

    The folder appears whole or not at all, and never replaces one that holds anything.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise WorkspaceError(f"{folder} already exists. Name a new folder, or remove that one first.")
    run, retrained = _without_deleted_rows(store, run, on_progress)
    parser, weights = open_predictor(store, run, on_progress).parser, run or active_run(store)
    revision, domains = (run.revision, run.options.domains) if run else (store.revision(), None)
    rows = [row for row in examples_at(store, revision, splits=("train", "eval"), domain=domains) if row.frame]
    target = folder.resolve()
    with explained(target.parent), scratch(store, "package", beside=target.parent) as unfinished:
        draft = unfinished / "model"
        on_progress(Progress("Exporting"))
        parser.package(draft, int8=int8)
        (draft / CHECKSUMS).unlink(missing_ok=True)  # They are the run's, if its folder was copied.
        GroupTagger.fit(rows).write(draft)
        on_progress(Progress("Checking the package"))
        packaged = Parser.load(draft)
        check, figures = _check(parser, packaged, rows), _figures(store, packaged, domains, on_progress)
        card = Card(packaged, weights, run is None, int8, any(draft.glob("*.onnx")), rows, check, figures)
        (draft / "README.md").write_text(model_card(card), encoding="utf-8")
        words = held_words(draft, [row.text for row in rows if row.split == "train"])
        if target.is_dir():
            target.rmdir()
        draft.rename(target)
    agreement = check.same / check.rows if check.rows else None
    return Package(folder, weights.id if weights else None, folder_size(target), agreement, words, retrained)


def last_download(store: Store) -> Download | None:
    """The newest zip, whatever became of later attempts. Only that is kept, and clearing the caches removes it."""
    for path in (store.derived / "packages").glob("*.zip"):
        with suppress(NotFound):
            if (job := get_job(store, path.stem.rpartition("-")[2])).state == "done":
                return Download(path, job, job.result.get("inputs") == _inputs(store))
    return None


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    folder, int8 = scratch_folder(store, job.id), job.params["int8"]
    _, retrained = _without_deleted_rows(store, None, on_progress)
    inputs = _inputs(store)  # Before packaging, so that a change meanwhile outdates the zip.
    made = package(store, folder / "model", int8=int8, on_progress=on_progress)
    on_progress(Progress("Zipping"))
    archive = Path(shutil.make_archive(str(folder / "model"), "zip", folder, "model"))
    on_progress(Progress("Saving"))
    kept, name = store.derived / "packages", f"raf-parser{'-int8' * int8}-{job.id}.zip"
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir(parents=True, exist_ok=True)
    write_derived((kept / name).with_suffix(".npz"), asdict(made.words))
    archive.rename(kept / name)
    facts = {"run": made.run, "size": made.size, "agreement": made.agreement, "retrained": retrained}
    return facts | {"file": name, "inputs": inputs}


def stale_weights(store: Store, run: Run | None = None) -> str:
    """A sentence, if packaging this run or else the live parser would have to train first."""
    weights = run or active_run(store)
    return why_stale(store, weights) if weights and (run or weights.has_weights) else ""


def _without_deleted_rows(store: Store, run: Run | None, on_progress: OnProgress) -> tuple[Run | None, str]:
    """What to package in place of the run or the live parser, and a sentence if that took a training."""
    if not (why := stale_weights(store, run)):
        return run, ""
    old = run or get_run(store)
    # Naming it as the parent keeps its recipe and encoder; `choose` passes over its weights.
    options = replace(old.options, parent=old.id, name="", processes=1, activate=run is None)
    if not count_rows(store, options):
        options = TrainOptions(LIVE.name, encoder=None if old.recipe.is_paper else old.encoder, activate=run is None)
    new = train(store, options, lambda step: on_progress(replace(step, stage=f"Training again first: {step.stage}")))
    return run and new, f"{why} So it was trained again first, as {new.title}."


def _inputs(store: Store) -> str:
    run = active_run(store)
    return digest(parser_key(store, None), run and run.name)


def _figures(store: Store, packaged: Parser, domains: Sequence[str] | None, on_progress: OnProgress) -> Figures:
    """The package's own scores, on today's eval examples of its domains and on the pins."""
    rows = list_examples(store, ExampleFilter(split="eval", labelled=True))
    rows, pins = [row for row in rows if not domains or row.domain in domains], list_examples(store, PINNED)
    context = EvaluationContext(packaged.bank, packaged.threshold)
    scores = score(rows, packaged.predict(rows, on_progress=on_progress), by=context)
    passed = sum(map(context.serves_rightly, pins, packaged.predict(pins, on_progress=on_progress)))
    return Figures(len(rows), scores, len(pins), passed)


def _check(parser: Parser, packaged: Parser, rows: Sequence[Example]) -> Check:
    """Parse a spread of eval rows, train rows and intents' descriptions both ways, since an intent may have no rows."""
    intents = [parser.bank.describe(label) for label in parser.bank.labels if label.startswith(INTENT)]
    kinds = [*([row.text for row in rows if row.split == split] for split in ("eval", "train")), intents]
    texts = [text[:MAX_UTTERANCE_LENGTH] for kind in kinds for text in kind[:: len(kind) // _CHECK_ROWS + 1]]
    now = datetime.now()
    pairs = zip(parser.parse_many(texts, now=now), packaged.parse_many(texts, now=now), strict=True)
    same = sum(ours.frames == theirs.frames for ours, theirs in pairs)
    if same < len(texts) / 2:
        raise ModelError(
            f"The packaged model parses only {same} of {len(texts)} utterances as the workspace does, so it was not "
            "written. Package it without int8, or train with another encoder."
        )
    return Check(len(texts), same)
