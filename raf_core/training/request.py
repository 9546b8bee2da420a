"""Training a parser by any recipe. Importing this does not import torch; calling ``train`` does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.errors import ModelError
from raf_core.inference.predictions import Prediction
from raf_core.parser import Engine
from raf_core.progress import OnProgress, ignore_progress

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

# Each module has ``train(request, folder, on_progress) -> Trained``.
RECIPES = {
    "quick": "raf_core.recipes.quick.training",
    "finetune": "raf_core.recipes.finetune.training",
    "span-pointer": "raf_core.recipes.span_pointer.training",
}


@dataclass(frozen=True)
class TrainingRequest:
    """Everything that decides a run. Rows are labelled, and ``bank`` holds every train row's scenario.

    ``encoder`` is a hub name or a folder; None takes the parent's, else the recipe's own. ``settings``
    overrides single values of the preset. ``parent`` is a model folder to start from. ``cache`` is a folder
    for encoder features, and ``checkpoints`` one from which an interrupted run resumes.
    """

    train: Sequence[Example]
    eval: Sequence[Example]
    bank: Bank
    recipe: str = "quick"
    preset: str | None = None
    encoder: str | None = None
    seed: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    parent: Path | None = None
    cache: Path | None = None
    checkpoints: Path | None = None
    processes: int = 1


@dataclass(frozen=True)
class Trained:
    """The engine whose folder was written, with the encoder, device and full settings that made it."""

    engine: Engine
    encoder: str
    device: str
    settings: Mapping[str, Any]


def train(request: TrainingRequest, folder: Path, on_progress: OnProgress = ignore_progress) -> Trained:
    """Train a parser and write its model folder."""
    if request.recipe not in RECIPES:
        raise ModelError(f"There is no recipe {request.recipe!r}. Choose from {', '.join(RECIPES)}.")
    if not request.train and not (request.parent and request.bank.scenarios):
        raise ModelError("There are no annotated train examples. Import or add some, then train again.")
    trained: Trained = import_module(RECIPES[request.recipe]).train(request, folder, on_progress)
    return trained


def cross_validate(
    request: TrainingRequest, folds: int = 3, on_progress: OnProgress = ignore_progress
) -> list[Prediction]:
    """A prediction with evidence for each train row, from a ``quick`` model trained on the other folds.

    Folds start cold whatever the request's parent, since a parent has memorised these rows' errors. Each
    fold's vectors lie in a space of their own.
    """
    from raf_core.recipes.quick.folds import cross_validate

    return cross_validate(request, folds, on_progress)
