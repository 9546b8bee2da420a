"""Training by the ``tuned`` recipe."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from raf_core.encoder.features import Encoder
from raf_core.encoder.hub import DEFAULT_ENCODER, encoder_folder
from raf_core.encoder.spec import fingerprint
from raf_core.model.presets import TUNED
from raf_core.model.settings import TunedSettings
from raf_core.model.training.plan import is_short_warm_start, plan
from raf_core.model.training.runs import CALIBRATION_ROWS, begin, finish
from raf_core.model.training.trainer import Trainer
from raf_core.model.training.tuning_objective import TuningObjective
from raf_core.pipeline.model_folder import read_manifest
from raf_core.progress import OnProgress, Progress
from raf_core.training.checkpoints import Checkpoint, Checkpoints
from raf_core.training.devices import best_device
from raf_core.training.encoders import training_encoder
from raf_core.training.hardware import release_memory
from raf_core.training.launch import devices_of, launch, needs_launch
from raf_core.training.loop import explain_memory, fit
from raf_core.training.processes import is_first_here, summed
from raf_core.training.request import Trained, TrainingRequest
from raf_core.training.torch_encoder import TorchEncoder

_FAMILIAR_ROWS = 2000


def train(request: TrainingRequest, folder: Path, on_progress: OnProgress) -> Trained:
    if not needs_launch(request):
        with explain_memory():
            return _train_here(request, folder, on_progress)
    if not request.parent:
        encoder_folder(request.encoder or DEFAULT_ENCODER)  # One download, not one in each process.
    launch(TUNED.trainer, request, folder, on_progress)
    manifest = read_manifest(folder)
    return Trained(manifest.encoder, devices_of(request), manifest.details["settings"])


def _train_here(request: TrainingRequest, folder: Path, on_progress: OnProgress) -> Trained:
    release_memory()
    taught, settings = request.with_phrasings(), TUNED.settings(request.preset, request.settings)
    head, frozen, settings = begin(request, settings, ["quick", "tuned"], on_progress)
    checkpoints, record = Checkpoints(taught, frozen.spec.name, settings), asdict(settings)
    encoder = _in_torch(frozen)
    if taught.train or not head:
        trainer = Trainer(taught, settings, frozen, head, on_progress)
        trainer.train_head(checkpoints.of_round(1))
        record = _tune(trainer, encoder, checkpoints.of_round(2))
        head = trainer.head()
    if is_first_here():
        folder.mkdir(parents=True, exist_ok=True)
        encoder.save(folder)
        spec = replace(encoder.spec, fingerprint=fingerprint(folder), tuned=folder)
        tuned = training_encoder(spec, request.cache, on_progress, gpu=best_device().type != "cpu")
        finish(request, tuned, head, 0.0, on_progress).write(folder, settings=record)
    checkpoints.delete()
    return Trained(frozen.spec.name, devices_of(request), record)


def _in_torch(encoder: Encoder) -> TorchEncoder:
    tunable = encoder if isinstance(encoder, TorchEncoder) else TorchEncoder(encoder.spec)
    tunable.reader.prepare(dropout=False, train_embeddings=False)
    return tunable


def _tune(trainer: Trainer, encoder: TorchEncoder, checkpoint: Checkpoint | None) -> dict[str, Any]:
    """Train the encoder and the head together, and go back on that if it lowers the eval rows' exact match.

    Returns the settings in full, with both exact matches where there are eval rows.
    """
    trainer.on_progress(Progress("Scoring the frozen encoder"))
    before, trainer.encoder = _exact_match(trainer), encoder
    assert isinstance(trainer.settings, TunedSettings)
    settings = _chosen(trainer.settings, len(trainer.examples), encoder.reader.width, trainer.edited)
    objective = TuningObjective(trainer, encoder, settings)
    weights = {name: value.to("cpu", copy=True) for name, value in objective.state_dict().items()}
    rate = settings.learning_rate * settings.head_share
    both = replace(settings, epochs=settings.tuning_epochs, learning_rate=rate)
    _, schedule, batches = plan(trainer.rows, trainer.edited, both, trainer.request.seed + 1)
    schedule = replace(
        schedule,
        warmup_steps=schedule.steps // 10,
        checks=min(schedule.checks, 4),
        other_rates={"encoder.": settings.encoder_learning_rate * schedule.learning_rate / rate},
        first_epoch=settings.epochs,
    )
    check = trainer.check if trainer.held_out else None
    fit(objective, batches, check, schedule, trainer.on_progress, stage="Training the encoder", checkpoint=checkpoint)

    trainer.on_progress(Progress("Scoring the tuned encoder"))
    after = _exact_match(trainer)
    if after < before:
        objective.load_state_dict(weights)
    else:
        texts = [example.text for example in trainer.examples[:_FAMILIAR_ROWS]]
        trainer.familiarity = trainer.familiarity_of(encoder.sentences(texts, trainer.on_progress))
    return asdict(settings) | ({"frozen_exact_match": before, "tuned_exact_match": after} if check else {})


def _chosen(settings: TunedSettings, rows: int, width: int, edited: np.ndarray | None) -> TunedSettings:
    """Steps grow more slowly than the rows, and a wider encoder needs a lower rate."""
    epochs = min(max(75 * rows**-0.25, 3), 20) * (0.2 if is_short_warm_start(edited, rows) else 1)
    return replace(
        settings,
        tuning_epochs=settings.tuning_epochs or round(epochs, 2),
        encoder_learning_rate=settings.encoder_learning_rate or round(4e-4 * min(384 / width, 1) ** 3, 6),
    )


def _exact_match(trainer: Trainer) -> float:
    """On eval rows, over all processes; 0 without any."""
    scores = trainer.check(CALIBRATION_ROWS)
    right, rows = summed(torch.tensor([scores.hit["exact_match"], scores.n], device=best_device())).tolist()
    return round(right / max(rows, 1), 4)
