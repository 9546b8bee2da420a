"""The predictions of a run or, where ``run`` is None, of the live parser."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from raf_core.analysis.scoring import EvaluationContext
from raf_core.data.examples import Example
from raf_core.errors import ModelError
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_workspace.evaluation.imported import answered
from raf_workspace.live.parser import live_inputs, live_predictor, live_stamp
from raf_workspace.predictions.predictor import Predictor
from raf_workspace.predictions.table import Stored, Version, last_written, read_brief
from raf_workspace.runs.parsing import recorded, run_bank, run_predictor, run_version
from raf_workspace.runs.records import Run
from raf_workspace.storage.derived import digest
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store


def open_predictor(store: Store, run: Run | None = None, on_progress: OnProgress = ignore_progress) -> Predictor:
    """Load a run as it was saved, or fit the live parser. Every parse in a workspace comes from here."""
    on_progress(Progress("Loading the parser"))
    return run_predictor(store, run) if run else live_predictor(store, on_progress)


def parser_version(store: Store, run: Run | None) -> Version:
    return run_version(run, parser_settings(store).strict) if run else live_inputs(store).version


def is_held_out(row: Example, run: Run | None = None) -> bool:
    """Whether pages show a row's held-out prediction. The live parser would repeat a train row's own frame."""
    return run is None and row.split == "train" and row.frame is not None


def stored_predictions(
    store: Store, run: Run | None, rows: Sequence[Example], *, as_served: bool = False
) -> list[Stored | None]:
    """What the store has for each row, however old. This loads no model.

    Train rows are held out from the live parser, unless they are wanted ``as_served``, as pins are.
    """
    version, keys = parser_version(store, run), [(not as_served and is_held_out(row, run), row.asked) for row in rows]
    found = {
        side: read_brief(store, version, [text for held_out, text in keys if held_out == side], side)
        for side in (False, True)
    }
    if run and run.imported:
        with suppress(ModelError):  # If its file is lost, its record is still there.
            found[False] = {text: Stored(prediction) for text, prediction in answered(run, rows).items()}
    if run:
        lacking = recorded(store, run, [row for row in rows if row.asked not in found[False]])
        found[False] |= {text: Stored(prediction, stale=not run.imported) for text, prediction in lacking.items()}
    return [found[held_out].get(text) for held_out, text in keys]


def shown_predictions(store: Store, run: Run | None, rows: Sequence[Example]) -> list[Stored | None]:
    """As ``stored_predictions``. A run has memorised its train rows, so those get the live parser's held-out ones."""
    stored = stored_predictions(store, None, rows)
    if run is None:
        return stored
    both = zip(rows, stored, stored_predictions(store, run, rows), strict=True)
    return [live if is_held_out(row) else own for row, live, own in both]


def evaluation_context(store: Store, run: Run | None) -> EvaluationContext:
    """The bank and the threshold by which a parser declines. An imported run has no bank, and takes today's."""
    bank = run_bank(run) if run and not run.imported else live_inputs(store).bank
    return EvaluationContext(bank, parser_settings(store).threshold)


def parser_key(store: Store, run: Run | None) -> str:
    """A key that changes with the parser, its settings or the examples."""
    stamp = live_stamp(store)
    weights = ("run", run.folder.name) if run else (stamp.weights, stamp.encoder)
    return digest(str(store.folder), stamp.revision, stamp.time, weights, vars(stamp.settings))


def predictions_key(store: Store, run: Run | None = None) -> str:
    """A key that changes whenever anything worked out from ``stored_predictions`` may."""
    return digest(parser_key(store, run), last_written(store))
