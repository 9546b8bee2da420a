"""Runs made of another parser's predictions, which are matched to examples by their text."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from raf_core.data.editing import transfer_frame
from raf_core.data.examples import Example, text_key
from raf_core.data.frames import Frame, same_frame
from raf_core.errors import reading_model
from raf_core.pipeline.predictions import Candidate, Prediction
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.wording import listed, plural, quoted
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.labels import list_labels, match_labels
from raf_workspace.data.uploads import drop_upload, upload_paths
from raf_workspace.errors import WorkspaceError
from raf_workspace.jobs.queue import FILES, Job, submit
from raf_workspace.runs.records import IMPORTED, Run, TrainOptions, check_name, get_run
from raf_workspace.runs.saving import save_run
from raf_workspace.storage.store import Store, explained
from raf_workspace.storage.temporary_files import scratch

ROLES = {
    "text": "The utterance",
    "intent": "The predicted intent, not the annotated one",
    "slots": "The predicted slots that go with the intent",
    "frame": "Or else the whole predicted frame",
    "confidence": "How sure the parser was, from 0 to 1",
}
_FILE = "predictions.json"
_LISTED = 5


@dataclass(frozen=True)
class Answer:
    """What the other parser said of a text. No ``frame`` means that it declined."""

    text: str
    frame: Frame | None
    confidence: float


@dataclass(frozen=True)
class ImportedRun:
    """``matched`` counts, by split, the examples that it has a prediction for; ``unmatched`` the file's other texts."""

    run: Run
    matched: dict[str, int]
    unmatched: int
    notes: list[str]

    @property
    def summary(self) -> str:
        splits = listed([plural(count, f"{split} example") for split, count in self.matched.items()])
        return f"{self.run.title} has predictions for {splits}."


def import_predictions(
    store: Store,
    path: str | PathLike[str],
    name: str,
    *,
    columns: Mapping[str, str] | None = None,
    format: str | None = None,
    encoding: str | None = None,
    skip_invalid: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> ImportedRun:
    """Read predictions as an import reads examples. Besides its roles, ``columns`` may name a ``confidence``."""
    from raf_core.formats.reading import read_paths  # Slow to import, and scoring does not need it.

    if not (name := check_name(name)):
        raise WorkspaceError("Predictions need a name, such as that of the parser that made them.")
    roles = reader_roles(columns or {})
    read = read_paths([path], format=format, columns=roles, encoding=encoding, on_progress=on_progress)
    if read.rejected and not skip_invalid:
        where = " ".join(map(str, read.rejected[:_LISTED]))
        raise WorkspaceError(f"{plural(len(read.rejected), 'row')} cannot be read. Correct or skip them. {where}")
    on_progress(Progress("Matching the examples"))
    known, said = [info.label for info in list_labels(store)], read.contents.examples
    # Where a text has several predictions, its commonest comes last, and so stays.
    answers = {
        row.text: Answer(row.text, row.frame and match_labels(row.frame, known), _confidence(row, columns or {}))
        for row in sorted(said, key=lambda row: row.count)
    }
    if not any(answer.frame for answer in answers.values()):
        raise WorkspaceError("The file has utterances but no predictions. Name the column that holds them.")
    rows, predictions = _match(list(answers.values()), list_examples(store, ExampleFilter(labelled=True)))
    if not rows:
        raise WorkspaceError(
            f"None of the file's {plural(len(answers), 'utterance')}, such as {quoted(said[0].text)}, is an annotated "
            "example here. Import the annotated examples first, or name the column that holds the text."
        )
    run = _save(store, name, list(answers.values()), predictions)
    keys = {text_key(row.text) for row in rows}
    unmatched = sum(text_key(text) not in keys for text in answers)
    repeated = sum(times > 1 for times in Counter(row.text for row in said).values())
    notes = {
        f"Skipped as invalid: {plural(len(read.rejected), 'row')}.": read.rejected,
        f"Matching no annotated example yet: {plural(unmatched, 'utterance')}.": unmatched,
        f"With several predictions, of which the commonest is kept: {plural(repeated, 'utterance')}.": repeated,
        "Every prediction equals the annotation. If the file holds both, name the predictions' column.": all(
            same_frame(row.text, row.frame, each.frame) for row, each in zip(rows, predictions, strict=True)
        ),
    }
    matched = dict(Counter(row.split for row in rows))
    return ImportedRun(run, matched, unmatched, [note for note, applies in notes.items() if applies])


def reader_roles(columns: Mapping[str, str]) -> dict[str, str]:
    """The columns as the readers know them, who carry a confidence as metadata."""
    return {"meta" if role == "confidence" else role: column for role, column in columns.items()}


def queue_predictions(store: Store, upload: str, name: str, columns: Mapping[str, str], *, skip_invalid: bool) -> Job:
    """Have the worker import an upload. The result has what to be ``told``, and the ``split`` that it covers most."""
    params = {"upload": upload, "name": name, "columns": dict(columns), "skip": skip_invalid}
    return submit(store, "predictions", params, lane=FILES)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, str]:
    params, path = job.params, upload_paths(store, job.params["upload"])[0]
    name, columns = params["name"].strip() or path.stem, params["columns"]
    made = import_predictions(store, path, name, columns=columns, skip_invalid=params["skip"], on_progress=on_progress)
    drop_upload(store, params["upload"])
    split = max(made.matched, key=made.matched.__getitem__)
    return {"run": made.run.id, "told": " ".join([made.summary, *made.notes]), "split": split}


def answered(run: Run, rows: Sequence[Example]) -> dict[str, Prediction]:
    """An imported run's predictions for those of the rows that it has one for, by ``Example.asked``."""
    return {row.asked: each for row, each in zip(*_match(_read_answers(run.folder), rows), strict=True)}


@lru_cache(maxsize=2)
def _read_answers(folder: Path) -> list[Answer]:
    with reading_model(folder):
        written = json.loads((folder / _FILE).read_bytes())
        return [Answer(text, frame and Frame.from_dict(frame), sure) for text, frame, sure in written]


def _match(answers: Sequence[Answer], rows: Sequence[Example]) -> tuple[list[Example], list[Prediction]]:
    """By the very text; failing that, by the text apart from case and whitespace."""
    exactly, loosely = {each.text: each for each in answers}, {text_key(each.text): each for each in answers}
    matched, predictions = [], []
    for row in rows:
        if (answer := exactly.get(row.text) or loosely.get(text_key(row.text))) is None:
            continue
        frame = answer.frame and transfer_frame(Example(answer.text, answer.frame), row.text)
        candidates = (Candidate(frame, 0.0, answer.confidence),) if frame else ()
        matched.append(row)
        predictions.append(Prediction(row.text, candidates, answer.confidence, np.empty(0)))
    return matched, predictions


def _confidence(row: Example, columns: Mapping[str, str]) -> float:
    if not columns.get("confidence") or not row.meta:
        return float(row.frame is not None)
    written = next(iter(row.meta.values()))
    try:
        if 0 <= (confidence := float(written)) <= 1:
            return confidence
    except (TypeError, ValueError):
        pass
    raise WorkspaceError(f"The confidence {written!r} of {quoted(row.text)} must be a number from 0 to 1.")


def _save(store: Store, name: str, answers: Sequence[Answer], predictions: Sequence[Prediction]) -> Run:
    record: dict[str, Any] = {
        "name": name,
        "revision": store.revision(),
        "options": asdict(TrainOptions(IMPORTED.name, activate=False, name=name)),
        "scenarios": len({answer.frame.scenario for answer in answers if answer.frame}),
    }
    untrained = {"encoder": "", "device": "", "settings": {}, "seconds": 0, "train_rows": 0, "curve": []}
    with explained(store.folder), scratch(store, "predictions") as folder:
        written = [[each.text, each.frame and each.frame.to_dict(), each.confidence] for each in answers]
        (folder / _FILE).write_text(json.dumps(written), encoding="utf-8")
        id = save_run(store, folder, record | untrained, predictions, activate=False)
    return get_run(store, id)
