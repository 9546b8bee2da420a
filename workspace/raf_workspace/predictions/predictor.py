"""Parsing examples through the store, so that a version of a parser parses each text once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from raf_core.data.examples import Example, unlabelled
from raf_core.parser import Parser
from raf_core.pipeline.predictions import Prediction
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_workspace.predictions.table import Version, read_whole, write_predictions
from raf_workspace.storage.rows import chunks
from raf_workspace.storage.store import Store

CHUNK = 256
"""Rows are stored this many at a time, so that pages see them early and a stopped job loses little."""


@dataclass(frozen=True, eq=False)
class Predictor:
    """A loaded parser, with the version that its predictions are stored under."""

    store: Store
    version: Version
    parser: Parser

    def predict(
        self, rows: Sequence[Example], *, held_out: bool = False, on_progress: OnProgress = ignore_progress
    ) -> list[Prediction]:
        """A prediction for each row: the stored one, or else a new one, which is then stored."""
        predictions: list[Prediction] = []

        def report(_: Progress | None = None) -> None:
            on_progress(Progress("Parsing the examples", len(predictions), len(rows)))

        for chunk in chunks(rows, CHUNK):
            report()
            stored = read_whole(self.store, self.version, chunk, held_out)
            new = self._parse([row for row, old in zip(chunk, stored, strict=True) if old is None], held_out, report)
            predictions.extend(old or new[row] for row, old in zip(chunk, stored, strict=True))
        return predictions

    def _parse(self, rows: Sequence[Example], held_out: bool, on_progress: OnProgress) -> dict[Example, Prediction]:
        """Annotated rows are parsed with their frames, which gives them an ``oracle``."""
        with_gold = [row for row in rows if row.frame and not held_out]
        others = [row for row in rows if held_out or not row.frame]
        predictions = self.parser.predict(with_gold, on_progress=on_progress) if with_gold else []
        if others:
            predictions += self.parser.predict(unlabelled(others), held_out=held_out, on_progress=on_progress)
        if rows:
            write_predictions(self.store, self.version, [*with_gold, *others], predictions, held_out)
        return dict(zip([*with_gold, *others], predictions, strict=True))
