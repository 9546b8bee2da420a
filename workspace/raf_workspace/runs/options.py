"""Training options that follow from a run, or from what was typed."""

from __future__ import annotations

from dataclasses import replace

from raf_core.recipes.registry import find_recipe
from raf_core.training.settings import read_pairs
from raf_workspace.runs.records import Run, TrainOptions


def starting_options(active: Run | None, recipe: str, has_gpu: bool, preset: str | None = None) -> TrainOptions:
    """Where a form begins: as the active run, so that a retrain is like for like.

    The rows and the seed carry over to any recipe; the encoder and the settings only to the run's own preset.
    """
    declared = find_recipe(recipe)
    fresh = TrainOptions(recipe, preset or declared.default_preset(has_gpu))
    if active is None:
        return fresh
    was, own = active.options, active.settings.get("preset", fresh.preset)
    fresh = replace(fresh, seed=was.seed, domain=was.domain, bank=was.bank, spis=was.spis)
    if was.recipe != recipe or preset not in (None, own):
        return fresh
    encoder = None if active.encoder == declared.preset(own).encoder else active.encoder
    return replace(fresh, preset=own, encoder=encoder, settings=was.settings)


def with_settings(options: TrainOptions, typed: str) -> TrainOptions:
    """The options with settings typed as ``name=value``, checked now rather than when the job starts."""
    settings = read_pairs(typed)
    find_recipe(options.recipe).settings(options.preset, settings)
    return replace(options, settings=settings)


def update_options(active: Run | None, options: TrainOptions) -> TrainOptions | None:
    """The options, starting from the active run's weights; None where they cannot."""
    if active is None or options.parent or options.recipe != active.options.recipe:
        return None
    return replace(options, parent=active.id, encoder=None)
