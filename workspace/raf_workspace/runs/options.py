"""Training options: choosing the recipe, checking the rest, and those that follow from a run."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from raf_core.data.frames import SLOT
from raf_core.data.sampling import sample_spis
from raf_core.encoder.choice import is_offered
from raf_core.errors import ModelError
from raf_core.model.presets import BLEND, LIVE, QUICK, TUNED
from raf_core.recipes import find_recipe
from raf_core.training.choice import choose_recipe
from raf_core.training.hardware import find_hardware
from raf_core.training.recipe import Recipe
from raf_core.training.settings import SHAPE, read_pairs
from raf_workspace.data.bank import read_bank
from raf_workspace.data.domains import check_known_domain
from raf_workspace.data.encoders import chosen_encoder
from raf_workspace.data.examples import ExampleFilter, count_examples, examples_at
from raf_workspace.errors import WorkspaceError
from raf_workspace.runs.forgetting import lineage, why_stale
from raf_workspace.runs.records import (
    AUTOMATIC,
    Run,
    TrainOptions,
    active_run,
    check_name,
    check_parses,
    get_run,
    list_runs,
)
from raf_workspace.storage.store import Store


def choose(store: Store, options: TrainOptions, *, elsewhere: bool = False) -> tuple[TrainOptions, str]:
    """The options with a recipe, and why that one; no reason is given for a recipe that was asked for.

    ``elsewhere`` is for training on another machine, which is taken to have a GPU.
    """
    parent = None if options.parent is None else check_parses(get_run(store, options.parent))
    if parent and (stale := why_stale(store, parent)):
        options, reason = choose(store, _passing_over(store, parent, options), elsewhere=elsewhere)
        return options, f"{reason} {stale} So its weights are not used.".lstrip()
    if parent and not parent.has_weights and options.recipe != parent.options.recipe:
        afresh = replace(options, parent=None, encoder=options.encoder or parent.encoder)
        options, reason = choose(store, afresh, elsewhere=elsewhere)
        return options, f"{reason} {parent.title} has no weights to start from, so only its encoder is kept.".lstrip()
    active = active_run(store)  # The live parser has the active run's encoder, unless that is a paper's.
    named = _named_encoder(active) if active and not active.recipe.is_paper else None
    if options.recipe == LIVE.name and not options.encoder:
        return replace(options, encoder=named), ""
    if options.recipe != AUTOMATIC:
        return options, ""
    if parent:
        return replace(options, recipe=parent.options.recipe), f"It is the recipe of {parent.title}."
    bank = read_bank(store, options.domains)
    has_slots = any(label.startswith(SLOT) for label in bank.labels)
    inboxes = (ExampleFilter(labelled=False, domain=domain) for domain in options.domains or (None,))
    choice = choose_recipe(
        count_rows(store, options),
        has_slots=has_slots,
        unlabelled=0 if elsewhere else sum(count_examples(store, inbox) for inbox in inboxes),
        has_gpu=lambda: elsewhere or find_hardware().has_gpu,
    )
    if choice.recipe != LIVE.name:
        return replace(options, recipe=choice.recipe), choice.reason
    if elsewhere:
        return replace(options, recipe=BLEND.name), "The live recipe would suit this data, but it does not travel."
    if options.settings:
        return replace(options, recipe=BLEND.name), "The live recipe would suit this data, but it has no settings."
    encoder = options.encoder or (named and chosen_encoder(store))
    return replace(options, recipe=LIVE.name, encoder=encoder), choice.reason


def encoder_of(store: Store, options: TrainOptions) -> str | None:
    """The encoder that a run is told to take. None leaves it to the parent, or to the preset of a paper's model."""
    is_paper = options.recipe != AUTOMATIC and find_recipe(options.recipe).is_paper
    return options.encoder or (None if options.parent or is_paper else chosen_encoder(store))


def other_encoder_note(store: Store) -> str:
    """That the active run keeps the live parser from taking the workspace's encoder, if it does."""
    active = active_run(store)
    if active is None or active.recipe.is_paper or active.encoder == chosen_encoder(store):
        return ""
    how = "train without naming an encoder" if _named_encoder(active) else "train again"
    return f"{active.title} is active, so the live parser keeps its encoder, {active.encoder}, until you {how}."


def _named_encoder(run: Run) -> str | None:
    """The run's encoder, unless that came from its preset or from the workspace's language and size."""
    is_given = run.options.encoder is None and is_offered(run.encoder)
    return None if is_given or run.encoder == run.recipe.preset(run.settings.get("preset")).encoder else run.encoder


def _passing_over(store: Store, parent: Run, options: TrainOptions) -> TrainOptions:
    """Options that start where the parent started, with its recipe, encoder and shape."""
    earlier = next((run.id for run in lineage(parent, list_runs(store))[1:]), None)
    return replace(
        options,
        parent=earlier,
        recipe=parent.options.recipe if options.recipe == AUTOMATIC else options.recipe,
        preset=options.preset or parent.options.preset,
        encoder=options.encoder or parent.encoder,
        settings={**_shape(parent.options), **options.settings},
    )


def count_rows(store: Store, options: TrainOptions) -> int:
    """How many examples the options would train on today."""
    if options.spis:
        rows = examples_at(store, store.revision(), splits=("train",), domain=options.domains)
        return len(sample_spis(rows, options.spis, options.seed))
    filters = (ExampleFilter(split="train", labelled=True, domain=domain) for domain in options.domains or (None,))
    return sum(count_examples(store, wanted) for wanted in filters)


def checked(store: Store, options: TrainOptions, *, elsewhere: bool = False) -> TrainOptions:
    """The options as a run records them. What can be refused without loading a model is refused here."""
    options, _ = choose(store, options, elsewhere=elsewhere)
    recipe = find_recipe(options.recipe)
    recipe.settings(options.preset, options.settings)
    if options.bank not in ("train", "all"):
        raise WorkspaceError(f"The bank {options.bank!r} is unknown. Use train or all.")
    if not 0 <= options.seed < 2**32:
        raise WorkspaceError(f"The seed {options.seed} must be from 0 to {2**32 - 1}.")
    if options.processes < 1 or (options.spis is not None and options.spis < 1):
        raise WorkspaceError("The number of processes, and of samples per intent and slot, must be at least 1.")
    if options.processes > 1 and not recipe.tunes_encoder:
        raise ModelError(f"The {recipe.name} recipe trains in one process. Ask for one, or choose another recipe.")
    for domain in options.domains or ():
        check_known_domain(store, domain)
    if elsewhere and recipe is LIVE:
        raise ModelError("The live recipe takes seconds on this machine, and does not travel. Choose another recipe.")
    bank = read_bank(store, options.domains, every_split=options.bank == "all")
    if not (bank.scenarios or bank.phrasings):
        raise ModelError(
            "There are no scenarios, no phrasings and no annotated train examples. Add any of them, then train again."
        )
    if recipe.needs_rows and not (options.parent or bank.phrasings or count_rows(store, replace(options, spis=None))):
        raise ModelError(
            f"There are no annotated train examples or phrasings for the {recipe.name} recipe to learn from. "
            "Add some, or choose live, which needs only scenarios."
        )
    encoder = options.encoder
    if encoder and os.path.isdir(Path(encoder).expanduser()):  # noqa: PTH112 (Path.is_dir raises on a very long name)
        encoder = str(Path(encoder).expanduser().resolve())
    parent = None if options.parent is None else check_parses(get_run(store, options.parent)).id
    name, settings = check_name(options.name), dict(options.settings)
    return replace(options, encoder=encoder, parent=parent, name=name, settings=settings)


def as_params(options: TrainOptions) -> dict[str, Any]:
    """The options as they are after a job's trip through JSON."""
    return dict(json.loads(json.dumps(asdict(options))))


def starting_options(like: Run | None, recipe: str | None = None, preset: str | None = None) -> TrainOptions:
    """Where a form begins, given what has been chosen in it so far: as a run, so that a retrain is like for like.

    The rows and the seed carry over to any recipe; the encoder and the settings only to the run's own preset.
    """
    if like is None:
        return TrainOptions(recipe or AUTOMATIC, preset)
    was, own = like.options, like.settings.get("preset")
    was_chosen = like.recipe.is_paper or was.settings
    recipe = recipe or (was.recipe if was_chosen else AUTOMATIC)
    fresh = TrainOptions(recipe, preset, seed=was.seed, domain=was.domain, bank=was.bank, spis=was.spis)
    # Our own recipes are interchangeable; a paper's has an encoder for each preset.
    is_paper = like.recipe.is_paper or (recipe != AUTOMATIC and find_recipe(recipe).is_paper)
    if is_paper and (recipe != was.recipe or preset not in (None, own)):
        return fresh
    settings = was.settings if recipe in (AUTOMATIC, was.recipe) else {}
    return replace(fresh, preset=own, encoder=_named_encoder(like), settings=settings)


def possible_parents(runs: Sequence[Run], recipe: str | None = None) -> list[Run]:
    """The runs whose weights a recipe can start from; for None, any recipe."""
    with_weights = (run for run in runs if run.has_weights)
    return [run for run in with_weights if recipe in (None, run.recipe.name) or _takes_over(recipe, run.recipe)]


def _takes_over(recipe: str | None, parent: Recipe) -> bool:
    if recipe == AUTOMATIC:
        return not parent.is_paper
    return recipe in (QUICK.name, BLEND.name, TUNED.name) and parent in (QUICK, BLEND)


def with_settings(options: TrainOptions, typed: str, parent: Run | None = None) -> TrainOptions:
    """The options with settings typed as ``name=value``, and those that come with the parent's weights."""
    return replace(options, settings=(_shape(parent.options) if parent else {}) | read_pairs(typed))


def update_options(store: Store, active: Run, options: TrainOptions) -> TrainOptions | None:
    """The options, starting from the active run's weights. None where those would bring what was not asked for."""
    like = starting_options(active, active.options.recipe)
    if options.parent or not possible_parents([active], options.recipe):
        return None
    if (options.preset, options.encoder, _shape(options)) != (like.preset, like.encoder, _shape(like)):
        return None
    if encoder_of(store, options) not in (None, active.encoder):
        return None
    recipe = like.recipe if options.recipe == AUTOMATIC else options.recipe
    return replace(options, recipe=recipe, parent=active.id, encoder=None)


def _shape(options: TrainOptions) -> dict[str, str]:
    return {name: str(value) for name, value in options.settings.items() if name.replace("-", "_") in SHAPE}
