"""Training by the ``quick`` and ``blend`` recipes, and what ``tuned`` shares with them."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from raf_core.blas import one_blas_thread
from raf_core.config import Config
from raf_core.data.frames import same_frame
from raf_core.encoder.features import Encoder
from raf_core.encoder.hub import DEFAULT_ENCODER, encoder_name
from raf_core.encoder.spec import encoder_spec
from raf_core.errors import ModelError
from raf_core.model.files import read_head, read_spec
from raf_core.model.fitting import fit_model
from raf_core.model.head import Head
from raf_core.model.presets import QUICK
from raf_core.model.ridge.held_out import calibrated
from raf_core.model.scorer import Model
from raf_core.model.settings import QuickSettings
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


def train(request: TrainingRequest, folder: Path, on_progress: OnProgress) -> Trained:
    taught = request.with_phrasings()
    with explain_memory():
        head, encoder, settings = begin(
            request, QUICK.settings(request.preset, request.settings), ["quick"], on_progress
        )
        if taught.train or not head:
            trainer = Trainer(taught, settings, encoder, head, on_progress)
            trainer.train_head()
            head, settings = trainer.head(), trainer.settings
        # The head overtakes the ridge as rows grow.
        share = float(np.interp(len(taught.train), (500, 1500), (0.8, 0.5))) if request.recipe == "blend" else 0.0
        finish(request, encoder, head, share, on_progress).write(folder)
    return Trained(encoder.spec.name, device_name(best_device()), asdict(settings))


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
        prior = config.confidence.blend_prior if share else config.confidence.head_prior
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
