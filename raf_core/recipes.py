"""The recipes by name, and training, estimating and loading by any of them."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from raf_core.errors import ModelError
from raf_core.pipeline.scorer import Engine
from raf_core.pipeline.model_folder import read_model_folder
from raf_core.knowledge.phrasings import generate_examples
from raf_core.progress import OnProgress, ignore_progress
from raf_core.papers.retrieve_and_fill.recipe import FINETUNE
from raf_core.model.presets import LIVE
from raf_core.model.presets import BLEND, QUICK
from raf_core.papers.span_pointer.recipe import SPAN_POINTER
from raf_core.model.presets import TUNED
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
    if recipe.needs_rows:
        request = _with_phrasings(request)
        if not request.train and not (request.parent and request.bank.scenarios):
            raise ModelError(f"The {recipe.name} recipe needs annotated train examples. Add some, or choose live.")
    if request.processes != 1 and not recipe.tunes_encoder:
        raise ModelError(f"The {recipe.name} recipe trains in one process. Leave out --processes, or choose another.")
    trained: Trained = resolve_name(recipe.trainer)(request, folder, on_progress)
    return trained


def estimate_training(request: TrainingRequest, on_progress: OnProgress = ignore_progress) -> Estimate:
    """Time a few steps of the run on its own device."""
    if (estimator := find_recipe(request.recipe).estimator) is None:
        timed = " and ".join(name for name, recipe in RECIPES.items() if recipe.estimator)
        raise ModelError(f"There is no estimate for {request.recipe!r}, only for {timed}.")
    estimate: Estimate = resolve_name(estimator)(request, on_progress)
    return estimate


def load_engine(folder: Path, cache: Path | None = None) -> Engine:
    """The engine of a model folder. ``cache`` is a folder where it may keep encoder features."""
    manifest, bank = read_model_folder(folder)
    if manifest.recipe not in RECIPES:
        raise ModelError(f"The model in {folder} needs the recipe {manifest.recipe!r}. Upgrade RAF Workbench.")
    return RECIPES[manifest.recipe].load(folder, manifest, bank, cache)


def _with_phrasings(request: TrainingRequest) -> TrainingRequest:
    """The request with rows made from its phrasings. ``generate_examples`` bounds how many."""
    if not (made := generate_examples(request.bank)):
        return request
    scenarios = tuple(sorted({*request.bank.scenarios, *(row.gold.scenario for row in made)}))
    return replace(request, train=[*request.train, *made], bank=replace(request.bank, scenarios=scenarios))
