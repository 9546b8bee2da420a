"""The recipes by name, and training, estimating and loading by any of them."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from raf_core.config import Config
from raf_core.errors import ModelError
from raf_core.model.files import read_spec
from raf_core.model.presets import BLEND, LIVE, QUICK, TUNED
from raf_core.papers.retrieve_and_fill.recipe import FINETUNE
from raf_core.papers.span_pointer.recipe import SPAN_POINTER
from raf_core.pipeline.model_folder import Manifest, read_config, read_model_folder
from raf_core.pipeline.scorer import Scorer
from raf_core.pipeline.stated import Stated
from raf_core.progress import OnProgress, ignore_progress
from raf_core.training.encoders import training_encoder
from raf_core.training.recipe import Recipe
from raf_core.training.request import Estimate, Trained, TrainingRequest

RECIPES = {recipe.name: recipe for recipe in (LIVE, BLEND, QUICK, TUNED, FINETUNE, SPAN_POINTER)}


def find_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise ModelError(f"There is no recipe {name!r}. Choose from {', '.join(RECIPES)}.")
    return RECIPES[name]


def train(request: TrainingRequest, folder: Path, on_progress: OnProgress = ignore_progress) -> Trained:
    """Train a parser and write its model folder."""
    recipe = find_recipe(request.recipe)
    rows, request = request.train, request.worded()
    taught = request.with_phrasings()
    if recipe.needs_rows and not taught.train and not (request.parent and request.bank.scenarios):
        raise ModelError(f"The {recipe.name} recipe needs annotated train examples. Add some, or choose live.")
    if request.processes != 1 and not recipe.tunes_encoder:
        raise ModelError(f"The {recipe.name} recipe trains in one process. Leave out --processes, or choose another.")
    trained: Trained = resolve_name(recipe.trainer)(taught if recipe.is_paper else request, folder, on_progress)
    if os.environ.get("LOCAL_RANK", "0") == "0":  # Of several processes on a machine, the first writes the folder.
        manifest, bank = read_model_folder(folder)
        opened = cache(lambda: training_encoder(read_spec(folder, manifest), request.cache, on_progress))
        sentences = None if recipe.is_paper else lambda texts: opened().sentences(texts)
        Stated.fit(rows, bank, read_config(folder, manifest).stated, sentences).write(folder)
    return trained


def estimate_training(request: TrainingRequest, on_progress: OnProgress = ignore_progress) -> Estimate:
    """Time a few steps of the run on its own device."""
    if (estimator := find_recipe(request.recipe).estimator) is None:
        timed = " and ".join(name for name, recipe in RECIPES.items() if recipe.estimator)
        raise ModelError(f"There is no estimate for {request.recipe!r}, only for {timed}.")
    estimate: Estimate = resolve_name(estimator)(request.worded(), on_progress)
    return estimate


def load_scorer(folder: Path, cache: Path | None = None) -> tuple[Scorer, Manifest, Config]:
    """The model in a folder. ``cache`` is a folder where it may keep encoder features."""
    manifest, bank = read_model_folder(folder)
    if manifest.recipe not in RECIPES:
        raise ModelError(f"The model in {folder} needs the recipe {manifest.recipe!r}. Upgrade RAF Workbench.")
    if (loader := RECIPES[manifest.recipe].engines.get(manifest.engine)) is None:
        raise ModelError(f"The model in {folder} needs the engine {manifest.engine!r}. Upgrade RAF Workbench.")
    config = read_config(folder, manifest)
    return resolve_name(loader)(folder, manifest, bank, config, cache), manifest, config
