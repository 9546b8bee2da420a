"""Training by the ``quick`` and ``blend`` recipes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from raf_core.data.examples import Example
from raf_core.data.frames import same_frame
from raf_core.errors import ModelError
from raf_core.pipeline.confidence import calibrate
from raf_core.model.decoding.decoder import Decoder
from raf_core.pipeline.model_folder import Manifest, read_model_folder
from raf_core.training.devices import device_name
from raf_core.encoder.hub import encoder_name
from raf_core.training.torch_encoder import FrozenEncoder
from raf_core.training.loop import explain_memory
from raf_core.progress import OnProgress, Progress
from raf_core.model.ridge.budget import choose_rows
from raf_core.model.files import read_rows
from raf_core.model.combination import BLEND_PRIOR, live_share
from raf_core.model.training.trainer import Course, in_digest_order
from raf_core.recipes.quick.engine import QuickEngine
from raf_core.model.head import CONFIDENCE_PRIOR
from raf_core.model.presets import QUICK
from raf_core.model.settings import QuickSettings
from raf_core.recipes.quick.torch_network import Stored, read, write
from raf_core.encoder.hub import DEFAULT_ENCODER
from raf_core.training.request import Trained, TrainingRequest

CALIBRATION_ROWS = 1000

Readers = Mapping[str, Callable[[Path, Manifest, Path | None], Stored]]
"""For each engine that a run may start from, what reads its folder."""


def train(request: TrainingRequest, folder: Path, on_progress: OnProgress, live_share: float = 0.0) -> Trained:
    """``live_share`` above 0 blends the head with a live model."""
    with explain_memory():
        parent, settings = begin(
            request, QUICK.settings(request.preset, request.settings), {"quick": read}, on_progress
        )
        if parent and not request.train:
            stored = parent
        else:
            course = Course(request, settings, encoder_for(request, parent), parent, on_progress)
            course.train_head()
            stored, settings = course.stored, course.settings
    stored, engine = calibrated(request, stored, on_progress, live_share)
    write(folder, stored, engine)
    encoder = stored.network.encoder
    return Trained(engine, encoder.name, device_name(encoder.device), asdict(settings))


def blend(request: TrainingRequest, folder: Path, on_progress: OnProgress) -> Trained:
    return train(request, folder, on_progress, live_share(len(request.train)))


def begin(
    request: TrainingRequest, settings: QuickSettings, readers: Readers, on_progress: OnProgress
) -> tuple[Stored | None, QuickSettings]:
    """The run to start from, and the settings with its width."""
    on_progress(Progress("Loading the encoder"))
    if request.parent is None:
        return None, settings
    manifest, _ = read_model_folder(request.parent)
    if manifest.engine not in readers:
        raise ModelError(
            f"A {request.recipe} run cannot start from a {manifest.recipe} run. Choose a quick or blend run, or none."
        )
    if request.encoder and encoder_name(request.encoder) != manifest.encoder:
        raise ModelError(
            f"The run to start from uses the encoder {manifest.encoder!r}. Leave out the encoder, or the run."
        )
    parent = readers[manifest.engine](request.parent, manifest, request.cache)
    return parent, replace(settings, size=len(parent.network.head.reader.unknown))


def encoder_for(request: TrainingRequest, parent: Stored | None) -> FrozenEncoder:
    if parent:
        return parent.network.encoder
    return FrozenEncoder(encoder_name(request.encoder or DEFAULT_ENCODER), request.cache)


def calibrated(
    request: TrainingRequest, stored: Stored, on_progress: OnProgress, live_share: float = 0.0
) -> tuple[Stored, QuickEngine]:
    """The model with its confidence fitted to the eval rows, and its engine."""
    rows = choose_rows(request.train) if request.train or not request.parent else read_rows(request.parent)
    learned = replace(
        stored.learned, live_share=live_share, calibration=BLEND_PRIOR if live_share else CONFIDENCE_PRIOR
    )
    on_progress(Progress("Calibrating confidence"))
    engine = QuickEngine(stored.network, learned, request.bank, rows)
    if engine.decoder and (held_out := in_digest_order(request.eval)[0][:CALIBRATION_ROWS]):
        learned = replace(learned, calibration=_calibration(engine.decoder, held_out))
    elif not request.train and learned.live_share == stored.learned.live_share:
        learned = stored.learned
    return replace(stored, learned=learned), QuickEngine(stored.network, learned, request.bank, rows, engine.live)


def _calibration(decoder: Decoder, examples: list[Example]) -> np.ndarray:
    judged = decoder.predict_with_signals([example.text for example in examples])
    right = [same_frame(e.text, e.gold, prediction.frame) for e, (prediction, _) in zip(examples, judged, strict=True)]
    return calibrate(np.stack([signals for _, signals in judged]), np.array(right), decoder.calibration)
