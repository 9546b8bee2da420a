"""Held-out predictions: what the ridge would make of an utterance if no example had its text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from raf_core.blas import one_blas_thread
from raf_core.data.examples import Example
from raf_core.data.expectations import Expectation
from raf_core.data.frames import Frame, same_frame
from raf_core.encoder.features import Encoded
from raf_core.model.decoding.decoder import Decoder, Judged, Logits, batches
from raf_core.model.decoding.inventory import labels_of, tag_names
from raf_core.model.ridge.contrasts import count_marks
from raf_core.model.ridge.fitting import Fit
from raf_core.model.ridge.instances import rank
from raf_core.model.ridge.regression import Regression
from raf_core.model.ridge.tagger import Outputs, Ridge
from raf_core.pipeline.confidence import calibrate, log_softmax, recalibrated
from raf_core.pipeline.normalise import expecting
from raf_core.pipeline.predictions import Evidence, half_precision
from raf_core.pipeline.split import Splitter
from raf_core.pipeline.track_record import TrackRecord


class HeldOut:
    """The regressions' outputs are exact. The bank, the prior of scenarios and the speller still count the example."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self._decoder = fit, Decoder(fit.ridge, fit.bank, fit.ridge.calibration, fit.ridge.config)

    def predict(
        self,
        texts: Sequence[str],
        examples: Sequence[str],
        gold: Sequence[Frame | None] = (),
        expected: Sequence[Expectation] = (),
        strict: bool = False,
    ) -> list[Judged]:
        """Each text without the example beside it, which is the text itself or the utterance that it is a clause of."""
        ridge, judged = self.fit.ridge, {}
        utterances = expecting(ridge.normaliser.read(texts), expected)
        for rows in batches(utterances):
            batch = [utterances[row] for row in rows]
            logits = ridge.logits(batch, self._outputs(batch, [examples[row] for row in rows]))
            decoded = self._decoder.decode(batch, logits, [gold[row] for row in rows] if gold else [], strict)
            for at, (prediction, signals) in enumerate(decoded):
                judged[rows[at]] = replace(prediction, evidence=_evidence(ridge, batch[at], logits, at)), signals
        return [judged[row] for row in range(len(texts))]

    def _outputs(self, batch: Sequence[Encoded], examples: Sequence[str]) -> Outputs:
        fit, config, groups = self.fit, self.fit.ridge.config, list(map(self.fit.group, examples))

        def without(regression: Regression, similarities: np.ndarray, *others: np.ndarray) -> np.ndarray:
            system = fit.words if fit.words and regression is fit.words.fitted else fit.sentences
            outputs = system.without(similarities, groups)
            for row, places in enumerate(map(system.places, groups)):
                for view in (similarities, *others):
                    view[row, :, places] = 0
            return outputs

        similarities, unknown, marks = fit.ridge.similarities(batch), [], []
        similarities[similarities > config.familiarity.same_text] = -1
        for row, (utterance, example) in enumerate(zip(batch, examples, strict=True)):
            similarities[row, [fit.references[key] for key in groups[row] if key in fit.references]] = -1
            own, places = fit.words_of(example), fit.sentences.places(groups[row])
            unknown.append([fit.word_counts[word] <= own[word] for word in utterance.spelled])
            gone = fit.sentences.points.embeddings[places], fit.ridge.taught.sentence_roots[places]
            marks.append(fit.ridge.marks - count_marks(*gone, len(fit.ridge.marks)))
        outputs = fit.ridge.outputs(batch, without)
        return replace(outputs, similarity=similarities.max(1), unknown=np.array(unknown), marks=marks)


@one_blas_thread()
def calibrated(fit: Fit) -> Fit:
    """The fit, with its confidence, track record and reluctance to split taken from some of its rows, held out."""
    config, ordered = fit.ridge.config, sorted(fit.rows, key=lambda row: rank("calibration", row.text))
    rows = ordered[: config.ridge.calibration_rows]
    if fit.is_calibrated or not (texts := [row.text for row in rows]):
        return fit
    expected = [fit.bank.opened(row.expectation) for row in rows]
    predictions, signals = zip(*HeldOut(fit).predict(texts, texts, (), expected), strict=True)
    right = [same_frame(row.text, row.gold, each.frame) for row, each in zip(rows, predictions, strict=True)]
    prior, firmness = np.array(config.fitted.confidence), np.array(config.confidence.ridge_firmness)
    # Holding out a label's only row makes another task, which says little about this parser's confidence.
    uses = Counter(label for row in fit.rows for label in labels_of(row.gold.scenario))
    is_fair = np.array([min(uses[label] for label in labels_of(row.gold.scenario)) > 1 for row in rows])
    weights = calibrate(np.stack(signals)[is_fair], np.array(right)[is_fair], prior, config.confidence.pull * firmness)
    confidences = recalibrated(np.array([each.confidence for each in predictions]), np.stack(signals), prior, weights)
    record = TrackRecord.of(zip(confidences, right, strict=True))
    fit = replace(fit, ridge=replace(fit.ridge, calibration=weights.tolist(), record=record), is_calibrated=True)
    return replace(fit, ridge=replace(fit.ridge, reluctance=_reluctance(fit, ordered)))


def _reluctance(fit: Fit, rows: Sequence[Example]) -> float:
    """What must be taken from the log odds of a cut, so that hardly any of these rows is split."""
    splitter, config = Splitter(fit.ridge.config), fit.ridge.config.split
    long = [row.text for row in rows if not row.gold.children and len(splitter.clauses(row.text)) > 1]
    tried, (share, least) = long[: config.rows_tried], config.rows_split
    allowed = max(round(share * len(rows) * len(tried) / max(len(long), 1)), least)
    if len(tried) <= allowed:
        return 0.0
    pieces, wholes = zip(*((piece, text) for text in tried for piece in splitter.pieces(text)), strict=True)
    judged = iter(HeldOut(fit).predict(pieces, wholes))
    weighed = (splitter.weigh(text, {piece: next(judged)[0] for piece in splitter.pieces(text)}) for text in tried)
    return max(sorted(max(min(odds) for _, odds in each) for each in weighed)[-1 - allowed], 0.0)


def _evidence(ridge: Ridge, utterance: Encoded, logits: Logits, row: int) -> Evidence:
    inventory = ridge.inventory
    roots = logits.parts[row, list(inventory.roots.values())]
    tags, intents = (half_precision(np.exp(log_softmax(each))) for each in (logits.words.tags[row], roots))
    return Evidence(tuple(utterance.words), tag_names(inventory.leaves), tags, tuple(inventory.roots), intents)
