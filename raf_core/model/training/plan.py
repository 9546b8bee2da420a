"""How long a head trains, and on what batches."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from raf_core.model.settings import QuickSettings
from raf_core.model.training.rows import Rows, Sample
from raf_core.training.loop import Schedule

SMALL_HEAD = {"size": 192, "dropout": 0.3, "word_dropout": 0.1}
_FEW_EDITS = 0.1
_REPEATS_OF_AN_EDIT = 25


def scarcity(rows: int) -> float:
    """1 up to a thousand rows, then falling: how much of the help for small data to apply."""
    return min(math.sqrt(1000 / rows), 1)


def sized(settings: QuickSettings, rows: int, *, inherits: bool = False) -> QuickSettings:
    """The settings with a width, a learning rate and dropouts.

    The head that suits a small set stays underfitted on a large one, which so gets a wider head and less dropout.
    One that inherits another run's weights needs less dropout too.
    """
    small, share = SMALL_HEAD, min(max(scarcity(rows), 0.25), 0.5 if inherits else 1)
    size = settings.size // 2 * 2 or int(small["size"] * min(max(math.sqrt(rows / 20_000), 1), 2)) // 32 * 32
    return replace(
        settings,
        size=size,
        learning_rate=settings.learning_rate or round(3e-3 * min(math.sqrt(small["size"] / size), 1), 4),
        dropout=round(small["dropout"] * share, 3) if settings.dropout is None else settings.dropout,
        word_dropout=round(small["word_dropout"] * share, 3)
        if settings.word_dropout is None
        else settings.word_dropout,
    )


def is_short_warm_start(edited: np.ndarray | None, rows: int) -> bool:
    return edited is not None and len(edited) <= _FEW_EDITS * rows


def plan(
    rows: Rows, edited: np.ndarray | None, settings: QuickSettings, seed: int
) -> tuple[QuickSettings, Schedule, Callable[[int], list[list[Sample]]]]:
    """The settings in full, their schedule, and each epoch's batches.

    ``edited`` lists the rows that the parent run never saw, and is None without a parent. Where they are few,
    the warm start is short and gentle, with some of those rows in every batch.
    """
    count = len(rows.lengths)
    size = settings.batch_size or (16 if count < 150 else 32 if count < 30_000 else 64)
    per_epoch = -(-count // size)
    epochs = max(190 * count**-0.33, 7, 120 / per_epoch)
    rate, checks, extras = settings.learning_rate, 8, 0
    if edited is not None and is_short_warm_start(edited, count):
        epochs = max(epochs * (0.15 + 3 * len(edited) / count), 80 / per_epoch)
        # Stopping early could go back to weights that had not learned the edits yet.
        rate, checks = rate / 3, 1
        extras = min(math.ceil(len(edited) * _REPEATS_OF_AN_EDIT / (epochs * per_epoch)), len(edited), size // 2)
    settings = replace(settings, batch_size=size, epochs=settings.epochs or round(epochs, 2))
    steps = max(round(settings.epochs * per_epoch), 1)
    schedule = Schedule(steps, per_epoch, rate, warmup_steps=steps // 20, max_gradient_norm=5, checks=checks)

    def batches(epoch: int) -> list[list[Sample]]:
        dice = random.Random(f"{seed} {epoch}")
        chance, share = np.random.default_rng(dice.getrandbits(64)), 0.7 * scarcity(count)
        sampled = []
        for batch in rows.batches(size, chance):
            samples = [rows.spliced(row, dice) if dice.random() < share else rows.plain(row) for row in batch.tolist()]
            if edited is not None and extras:
                samples += map(rows.plain, chance.choice(edited, extras, replace=False).tolist())
            sampled.append(samples)
        return sampled

    return settings, schedule, batches
