"""Training, with a record of how it went."""

from __future__ import annotations

import time
from pathlib import Path

from raf_core.portable.result_file import TrainingRecord
from raf_core.progress import OnProgress, Progress
from raf_core.recipes import train
from raf_core.training.request import TrainingRequest


def train_and_record(request: TrainingRequest, folder: Path, on_progress: OnProgress) -> TrainingRecord:
    started, curve = time.monotonic(), []

    def watch(progress: Progress) -> None:
        if progress.metrics:
            curve.append({name: float(value) for name, value in progress.metrics.items()})
        on_progress(progress)

    watch(Progress("Loading the encoder"))
    trained = train(request, folder, watch)
    seconds = time.monotonic() - started
    return TrainingRecord(trained.encoder, trained.device, dict(trained.settings), curve, seconds)
