"""Training by the ``quick`` and ``blend`` recipes, and what ``tuned`` shares with them."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from raf_core.analysis.scoring import score
from raf_core.blas import one_blas_thread
from raf_core.config import Config
from raf_core.data.examples import Example
from raf_core.data.frames import same_frame
from raf_core.encoder.features import Encoder
from raf_core.encoder.hub import DEFAULT_ENCODER, encoder_name
from raf_core.encoder.spec import encoder_spec
from raf_core.errors import ModelError
from raf_core.model.files import read_head, read_spec
from raf_core.model.fitting import fit_model
from raf_core.model.head import Head
from raf_core.model.presets import BLEND, QUICK
from raf_core.model.ridge.held_out import calibrated
from raf_core.model.scorer import Model
from raf_core.model.settings import QuickSettings
from raf_core.model.training.self_training import pseudo_labelled
from raf_core.model.training.trainer import Trainer, in_digest_order
from raf_core.pipeline.confidence import calibrate, recalibrated
from raf_core.pipeline.model_folder import read_config, read_manifest
from raf_core.pipeline.track_record import TrackRecord
from raf_core.progress import OnProgress, Progress
from raf_core.training.devices import best_device, device_name
from raf_core.training.encoders import training_encoder
from raf_core.training.loop import explain_memory
from raf_core.training.request import Trained, TrainingRequest

CALIBRATION_ROWS = 1000
_FEWEST_TO_JUDGE = 30  # Fewer eval rows would choose between two models by chance.


def train(request: TrainingRequest, folder: Path, on_progress: OnProgress) -> Trained:
    """A blend also learns from unlabelled utterances, unless the eval rows do better without them."""
    taught, is_blend = request.with_phrasings(), request.recipe == BLEND.name
    # The head overtakes the ridge as rows grow.
    share = float(np.interp(len(taught.train), (500, 1500), (0.8, 0.5))) if is_blend else 0.0
    with explain_memory():
        asked = (BLEND if is_blend else QUICK).settings(request.preset, request.settings)
        parent, encoder, settings = begin(request, asked, ["quick"], on_progress)

        def trained(extra: Sequence[Example], *shares: float) -> list[tuple[Model, dict[str, Any]]]:
            head, full = parent, settings
            if taught.train or not head:
                trainer = Trainer(taught, settings, encoder, parent, on_progress, extra)
                trainer.train_head()
                head, full = trainer.head(), trainer.settings
            recorded = asdict(full) | ({"inbox_rows": len(extra)} if is_blend else {})
            return [(finish(request, encoder, head, each, on_progress), recorded) for each in shares]

        extra = []
        if is_blend and not parent:
            extra = pseudo_labelled(request, asked.inbox_rows, asked.inbox_share, encoder, on_progress)
        tries = trained(extra, share)
        if extra and len(rows := in_digest_order(request.eval)[:CALIBRATION_ROWS]) >= _FEWEST_TO_JUDGE:
            # These come first, and so win a tie. With few rows, the ridge alone beats a head that has only those.
            tries = trained((), share, 1.0) + tries
            tries.sort(key=lambda each: -(score(rows, each[0].predict([row.text for row in rows])).exact_match or 0))
        model, recorded = tries[0]
        model.write(folder)
    return Trained(encoder.spec.name, device_name(best_device()), recorded)


def begin(
    request: TrainingRequest, settings: QuickSettings, engines: Container[str], on_progress: OnProgress
) -> tuple[Head | None, Encoder, QuickSettings]:
    """The head to start from, the encoder, and the settings with that head's width. A parent has one of ``engines``."""
    on_progress(Progress("Loading the encoder"))
    head, gpu = None, best_device().type != "cpu"
    if request.parent is None:
        spec = encoder_spec(request.encoder or DEFAULT_ENCODER)
    else:
        manifest = read_manifest(request.parent)
        if manifest.engine not in engines:
            raise ModelError(
                f"A {request.recipe} run cannot start from a {manifest.recipe} run. "
                "Choose a quick or blend run, or none."
            )
        if request.encoder and encoder_name(request.encoder) != manifest.encoder:
            raise ModelError(
                f"The run to start from uses the encoder {manifest.encoder!r}. Leave out the encoder, or the run."
            )
        spec = read_spec(request.parent, manifest)
        head = read_head(request.parent, manifest, read_config(request.parent, manifest))
    settings = replace(settings, size=len(head.weights["reader.unknown"])) if head else settings
    return head, training_encoder(spec, request.cache, on_progress, gpu=gpu), settings


@one_blas_thread()
def finish(request: TrainingRequest, encoder: Encoder, head: Head, share: float, on_progress: OnProgress) -> Model:
    """The head with a ridge of the same rows at this ``share``, and with its confidence fitted to the eval rows.

    A blend with few eval rows also counts the ridge's track record, since the ridge gives most of its scores.
    """
    config = Config()
    if request.train or share != head.ridge_share:
        prior = config.fitted.confidence if share else config.confidence.head_prior
        head = replace(head, ridge_share=share, calibration=prior)
    model, fit = fit_model(request.train, request.bank, config, encoder, head, on_progress=on_progress)
    on_progress(Progress("Calibrating confidence"))
    rows = in_digest_order(request.eval)[:CALIBRATION_ROWS]
    judged = [
        (signals, prediction.confidence, same_frame(row.text, row.gold, prediction.frame))
        for row, (prediction, signals) in zip(rows, model.judge([row.text for row in rows]), strict=True)
        if len(signals) == len(head.calibration)  # The others were decoded by the ridge, which has its own.
    ]
    record = TrackRecord()
    if judged:
        signals, confidences, right = map(np.array, zip(*judged, strict=True))
        before = np.array(head.calibration)
        weights = calibrate(signals, right, before, config.confidence.pull)
        record = TrackRecord.of(zip(recalibrated(confidences, signals, before, weights), right, strict=True))
        head = replace(head, calibration=weights.tolist())
    if share and len(record) < config.ridge.calibration_rows:
        record += calibrated(fit).ridge.record
    head = replace(head, record=record)
    return Model(config, model.bank, encoder, model.ridge, head)
