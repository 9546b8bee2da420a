"""Training by the ``tuned`` recipe."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from raf_core.pipeline.model_folder import read_model_folder
from raf_core.training.checkpoints import Checkpoint, Checkpoints
from raf_core.training.devices import best_device
from raf_core.encoder.hub import encoder_folder
from raf_core.training.launch import devices_of, launch, needs_launch
from raf_core.training.loop import explain_memory, fit
from raf_core.training.processes import is_first_here, summed
from raf_core.progress import OnProgress, Progress
from raf_core.recipes.quick import torch_network
from raf_core.model.training.trainer import Course, familiarity_of
from raf_core.model.training.plan import is_touch_up, plan
from raf_core.recipes.quick.torch_network import Stored
from raf_core.model.training.runs import CALIBRATION_ROWS, Readers, begin, calibrated, encoder_for
from raf_core.recipes.tuned import files
from raf_core.recipes.tuned.encoder import FeatureReader, TunedEncoder
from raf_core.recipes.tuned.objective import TuningObjective
from raf_core.model.presets import TUNED
from raf_core.model.settings import TunedSettings
from raf_core.training.hardware import release_memory
from raf_core.encoder.hub import DEFAULT_ENCODER
from raf_core.training.request import Trained, TrainingRequest

_READERS: Readers = {"quick": torch_network.read, "tuned": files.read}
_FAMILIAR_ROWS = 2000


def train(request: TrainingRequest, folder: Path, on_progress: OnProgress) -> Trained:
    if not needs_launch(request):
        with explain_memory():
            return _train_here(request, folder, on_progress)
    if not request.parent:
        encoder_folder(request.encoder or DEFAULT_ENCODER)  # One download, not one in each process.
    launch(TUNED.trainer, request, folder, on_progress)
    manifest, bank = read_model_folder(folder)
    engine = TUNED.load(folder, manifest, bank)
    return Trained(engine, manifest.encoder, devices_of(request), manifest.details["settings"])


def _train_here(request: TrainingRequest, folder: Path, on_progress: OnProgress) -> Trained:
    release_memory()
    parent, settings = begin(request, TUNED.settings(request.preset, request.settings), _READERS, on_progress)
    encoder = encoder_for(request, parent)
    checkpoints = Checkpoints(request, encoder.name, settings)
    if parent and not request.train:
        stored, record = _with_own_encoder(parent), asdict(settings)
    else:
        course = Course(request, settings, encoder, parent, on_progress)
        course.train_head(checkpoints.of_round(1))
        record = _tune(course, checkpoints.of_round(2))
        stored = course.stored
    stored, engine = calibrated(request, stored, on_progress)
    if is_first_here():
        files.write(folder, stored, engine, record)
    checkpoints.delete()
    return Trained(engine, encoder.name, devices_of(request), record)


def _tune(course: Course, checkpoint: Checkpoint | None) -> dict[str, Any]:
    """Train the encoder and the head together, and go back on that if it lowers the eval rows' exact match.

    Returns the settings in full, with both exact matches where there are eval rows.
    """
    course.on_progress(Progress("Scoring the frozen encoder"))
    before = _exact_match(course)
    frozen = course.stored = _with_own_encoder(course.stored)
    encoder = frozen.network.encoder
    assert isinstance(encoder, TunedEncoder) and isinstance(course.settings, TunedSettings)
    settings = _chosen(course.settings, len(course.examples), encoder.reader.width, course.edited)
    objective = TuningObjective(course, encoder.reader, settings)
    weights = {name: value.to("cpu", copy=True) for name, value in objective.state_dict().items()}
    rate = settings.learning_rate * settings.head_share
    both = replace(settings, epochs=settings.tuning_epochs, learning_rate=rate)
    _, schedule, batches = plan(course.rows, course.edited, both, course.request.seed + 1)
    schedule = replace(
        schedule,
        warmup_steps=schedule.steps // 10,
        checks=min(schedule.checks, 4),
        other_rates={"encoder.": settings.encoder_learning_rate * schedule.learning_rate / rate},
        first_epoch=settings.epochs,
    )
    check = course.check if course.held_out else None
    fit(objective, batches, check, schedule, course.on_progress, stage="Training the encoder", checkpoint=checkpoint)

    course.on_progress(Progress("Scoring the tuned encoder"))
    after = _exact_match(course)
    if after < before:
        objective.load_state_dict(weights)
    else:
        features = encoder.encode([example.text for example in course.examples[:_FAMILIAR_ROWS]], course.on_progress)
        familiarity = familiarity_of(np.stack([each.sentence for each in features]).astype(np.float32), encoder)
        course.stored = replace(frozen, learned=replace(frozen.learned, familiarity=familiarity))
    return asdict(settings) | ({"frozen_exact_match": before, "tuned_exact_match": after} if check else {})


def _chosen(settings: TunedSettings, rows: int, width: int, edited: np.ndarray | None) -> TunedSettings:
    """Steps grow more slowly than the rows, and a wider encoder needs a lower rate."""
    epochs = min(max(75 * rows**-0.25, 3), 20) * (0.2 if is_touch_up(edited, rows) else 1)
    return replace(
        settings,
        tuning_epochs=settings.tuning_epochs or round(epochs, 2),
        encoder_learning_rate=settings.encoder_learning_rate or round(4e-4 * min(384 / width, 1) ** 3, 6),
    )


def _exact_match(course: Course) -> float:
    """On eval rows, over all processes; 0 without any."""
    scores = course.check(CALIBRATION_ROWS)
    right, rows = summed(torch.tensor([scores.hit["exact_match"], scores.n], device=best_device())).tolist()
    return round(right / max(rows, 1), 4)


def _with_own_encoder(stored: Stored) -> Stored:
    encoder = stored.network.encoder
    if not isinstance(encoder, TunedEncoder):
        encoder = TunedEncoder(encoder.name, FeatureReader.pretrained(encoder.name))
    encoder.reader.prepare(dropout=False, train_embeddings=False)
    network, learned = replace(stored.network, encoder=encoder), replace(stored.learned, is_tuned=True)
    return replace(stored, network=network, learned=learned)
