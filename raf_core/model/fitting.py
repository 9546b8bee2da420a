"""Fitting the model to today's rows, beside a head if there is one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from raf_core.blas import one_blas_thread
from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.frames import same_frame
from raf_core.data.notation import read_scenario
from raf_core.encoder.features import Encoder
from raf_core.encoder.hub import DEFAULT_ENCODER
from raf_core.encoder.spec import encoder_spec
from raf_core.errors import ModelError
from raf_core.model.head import Head, row_digest
from raf_core.model.presets import LIVE
from raf_core.model.ridge.budget import choose_rows
from raf_core.model.ridge.fitting import Fit, fit_ridge
from raf_core.model.ridge.held_out import calibrated
from raf_core.model.scorer import Model
from raf_core.prior.stored import Prior
from raf_core.progress import OnProgress, ignore_progress
from raf_core.training.encoders import training_encoder
from raf_core.training.request import Trained, TrainingRequest


@one_blas_thread()
def fit_model(
    rows: Sequence[Example],
    bank: Bank,
    config: Config,
    encoder: Encoder,
    head: Head | None = None,
    previous: Fit | None = None,
    on_progress: OnProgress = ignore_progress,
    prior: Prior | None = None,
) -> tuple[Model, Fit]:
    """The model, and what its ridge was fitted on. ``previous`` only saves time; ``prior`` is a run's own."""
    prior = prior or Prior.shipped(encoder)
    cut, corrections = (head.cut, _corrections(rows, bank, config, encoder, head)) if head else (None, set())
    fit = fit_ridge(
        rows, bank, config, encoder, prior, cut=cut, corrections=corrections, previous=previous, on_progress=on_progress
    )
    # Calibrating takes about as long as fitting, and only a ridge that decodes needs it.
    if not head or not all(head.inventory.can_fill(read_scenario(each)) for each in fit.bank.scenarios):
        fit = calibrated(fit)
    return Model(config, fit.bank, encoder, fit.ridge, head), fit


def _corrections(rows: Sequence[Example], bank: Bank, config: Config, encoder: Encoder, head: Head) -> set[str]:
    """Texts of rows that the head was not trained on and gets wrong, though it knows their labels."""
    is_seen = np.isin(np.array(list(map(row_digest, rows)), np.int64), head.rows)
    unseen = [row for row, seen in zip(rows, is_seen, strict=True) if not seen and head.inventory.can_fill(row.gold)]
    if not (tried := choose_rows(unseen, config.head.unseen_rows)):
        return set()
    bank = replace(bank, scenarios=tuple(sorted({*bank.scenarios, *(row.gold.scenario for row in tried)})))
    alone = replace(head, calibration=config.confidence.head_prior)  # A blend's own also weighs the ridge's signals.
    predictions = Model(config, bank, encoder, None, alone).predict([row.text for row in tried])
    wrong = [
        row.text for row, one in zip(tried, predictions, strict=True) if not same_frame(row.text, row.gold, one.frame)
    ]
    return set(wrong[: config.head.corrections])


def train(request: TrainingRequest, folder: Path, on_progress: OnProgress) -> Trained:
    """The ``live`` recipe."""
    LIVE.settings(request.preset, request.settings)
    if request.parent:
        raise ModelError("A live run is always fitted afresh, in seconds. Leave out the run to start from.")
    encoder = training_encoder(encoder_spec(request.encoder or DEFAULT_ENCODER), request.cache, on_progress)
    fit_model(request.train, request.bank, Config(), encoder, on_progress=on_progress)[0].write(folder)
    return Trained(encoder.spec.name, "CPU", {})
