"""The live engine: a fitted model behind the shared decoder, with held-out predictions and reasons."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.frames import same_frame
from raf_core.data.words import Span
from raf_core.errors import ModelError
from raf_core.pipeline.confidence import calibrate
from raf_core.model.decoding.decoder import Decoder, batches
from raf_core.model.decoding.inventory import labels_of
from raf_core.encoder.features import Encoded, Encoder
from raf_core.pipeline.predictions import Prediction
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.recipes.live.held_out import held_out_outputs
from raf_core.model.ridge.fitting import Fit, fit
from raf_core.model.ridge.instances import rank
from raf_core.model.ridge.tagger import CONFIDENCE_PRIOR, FIRMNESS, LiveModel
from raf_core.model.ridge.reasons import Explanation, explain
from raf_core.model.ridge.views import word_vectors

_CALIBRATION_ROWS = 120
_CHUNK = 512


class SavedEngine(Decoder):
    """A model as a folder keeps it. Without the ``rows`` that it learned from, it cannot take another bank."""

    def __init__(self, model: LiveModel, bank: Bank, calibration: np.ndarray, rows: Sequence[Example] | None) -> None:
        super().__init__(model, bank, calibration)
        self.model, self.rows = model, rows

    def with_bank(self, bank: Bank) -> SavedEngine:
        if bank == self.bank:
            return self
        if self.rows is None:
            raise ModelError("A packaged live model keeps the bank that it was packaged with. Package it again.")
        return learn(within_bank(self.rows, bank), bank, self.model.encoder)

    def scenario_vectors(self) -> np.ndarray:
        """The vector of each scenario's labels' descriptions, read as one text."""
        texts = [" ".join(map(self.bank.describe, labels_of(scenario))) for scenario in self.bank.scenarios]
        return np.stack([features.sentence for features in self.model.encoder.encode(texts)]).astype(np.float32)


class LiveEngine(SavedEngine):
    def __init__(self, fitted: Fit) -> None:
        super().__init__(fitted.model, fitted.bank, CONFIDENCE_PRIOR, fitted.rows)
        self.fit = fitted
        if rows := sorted(fitted.rows, key=lambda row: rank("calibration", row.text))[:_CALIBRATION_ROWS]:
            judged = dict(self._held_out([row.text for row in rows], candidates=1))
            right = [same_frame(row.text, row.gold, judged[at][0].frame) for at, row in enumerate(rows)]
            signals = np.stack([judged[at][1] for at in range(len(rows))])
            self.calibration = calibrate(signals, np.array(right), CONFIDENCE_PRIOR, FIRMNESS)

    def without_fit(self) -> SavedEngine:
        """The same parses, in a fraction of the memory."""
        return SavedEngine(self.model, self.bank, self.calibration, self.rows)

    def held_out(self, rows: Sequence[Example], on_progress: OnProgress = ignore_progress) -> list[Prediction]:
        """A prediction with evidence for each row, of any split, as if no row with its text had been taught."""
        predictions: dict[int, Prediction] = {}
        for first in range(0, len(rows), _CHUNK):
            on_progress(Progress("Predicting held-out rows", first, len(rows)))
            texts = [row.text for row in rows[first : first + _CHUNK]]
            predictions |= {first + at: pair[0] for at, pair in self._held_out(texts, evidence=True)}
        return [predictions[at] for at in range(len(rows))]

    def explain(self, text: str, limit: int = 5, *, strict: bool = False) -> Explanation:
        (utterance,) = batch = self.model.read([text])
        ((prediction, _),) = self.decode(batch, self.model.believe(batch), strict=strict)
        return explain(self.fit, utterance, prediction, limit)

    def word_vectors(self, texts: Sequence[str]) -> list[tuple[Sequence[Span], np.ndarray]]:
        """Each text's words, and their ``[words, width]`` unit vectors in the tagger's space, which no edit moves."""
        return [(utterance.words, word_vectors(utterance)) for utterance in self._as_written(texts)]

    def _as_written(self, texts: Sequence[str]) -> list[Encoded]:
        features = zip(texts, self.model.encoder.encode(texts), strict=True)
        return [Encoded.of(text, self.model.speller.words(text), encoded) for text, encoded in features]

    def _held_out(self, texts: Sequence[str], **options: Any) -> Iterator[tuple[int, tuple[Prediction, np.ndarray]]]:
        utterances = self._as_written(texts)
        for rows in batches(utterances):
            batch = [utterances[row] for row in rows]
            beliefs = self.model.beliefs(batch, held_out_outputs(self.fit, batch))
            yield from zip(rows, self.decode(batch, beliefs, **options), strict=True)


def learn(
    rows: Sequence[Example],
    bank: Bank,
    encoder: Encoder,
    previous: LiveEngine | None = None,
    on_progress: OnProgress = ignore_progress,
) -> LiveEngine:
    """An engine of the labelled rows, which may be none, and the bank. ``previous`` only saves time."""
    return LiveEngine(fit(rows, bank, encoder, previous.fit if previous else None, on_progress))


def within_bank(rows: Sequence[Example], bank: Bank) -> list[Example]:
    """The rows whose labels the bank still has."""
    labels = set(bank.labels)
    return [row for row in rows if labels.issuperset(labels_of(row.gold.scenario))]
