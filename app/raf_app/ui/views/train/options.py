"""The choices behind the Train button. They begin as the active run's, so that a retrain is like for like."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

import streamlit as st

from raf_app.ui.components.layout import table_html
from raf_app.ui.components.text import h
from raf_core.errors import RafError
from raf_core.recipes.quick.settings import MEANINGS, make_settings
from raf_core.training.hardware import Hardware
from raf_core.training.request import DEFAULT_ENCODER, RECIPES
from raf_core.training.settings import PRESETS, default_preset, resolve_settings, setting_help
from raf_workspace.runs.records import Run, TrainOptions
from raf_workspace.status import Status

ABOUT = {
    "quick": "Retrieve-and-Fill over a frozen encoder. Seconds to minutes on a CPU.",
    "finetune": "Retrieve-and-Fill as published, training the whole encoder. It wants a GPU.",
    "span-pointer": "Its predecessor, which writes frames label by label and has no bank. It wants a GPU.",
}


def offered_recipes(hardware: Hardware) -> list[str]:
    """The recipes, with the one that suits the machine first."""
    best = "finetune" if hardware.has_gpu else "quick"
    return sorted(RECIPES, key=lambda recipe: recipe != best)


def choose_options(here: Status, runs: Sequence[Run], hardware: Hardware) -> tuple[TrainOptions, str]:
    """Draw the advanced options. Returns them with the settings as typed, for ``with_settings``."""
    first, second, third = st.columns(3)
    recipe = first.selectbox("Recipe", offered_recipes(hardware), key="train-recipe", persist_state="session")
    active = here.active_run
    like = active if active and active.options.recipe == recipe else None
    preset = _preset(recipe, like, hardware, second)
    if like and preset and like.settings.get("preset") != preset:
        like = None
    usual = PRESETS[recipe][preset].encoder if preset else DEFAULT_ENCODER
    key = f"{recipe}-{preset}"
    parents = {run.id: run.title for run in runs if run.options.recipe == recipe}
    parent = third.selectbox(
        "Start from",
        list(parents),
        index=None,
        format_func=lambda id: parents[id] + (" (active)" if active and id == active.id else ""),
        placeholder="A fresh start",
        help="Begin with a run's weights and its encoder, as for a new domain on top of others.",
        key=f"train-parent-{recipe}",
    )
    encoder = st.text_input(
        "Encoder",
        like.encoder if like and like.encoder != usual else "",
        placeholder=usual,
        disabled=parent is not None,
        help="A model's name on the Hugging Face hub, or a folder.",
        key=f"train-encoder-{key}",
    )
    first, second, third = st.columns(3)
    domain = first.selectbox("Domain", list(here.domains), index=None, placeholder="All domains", key="train-domain")
    banks = {"train": "Train rows and authored scenarios", "all": "Also eval and test rows' scenarios"}
    bank = second.selectbox("Bank", list(banks), format_func=banks.__getitem__, key="train-bank")
    seed = third.number_input("Seed", 0, 2**31 - 1, 0, key="train-seed")
    typed = _settings(recipe, preset, like, key)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        activate = st.checkbox("Make it the active run", True, key="train-activate")
        spread = recipe in PRESETS and hardware.count > 1 and st.checkbox(f"Use all {hardware.count} GPUs", True)
    options = TrainOptions(
        recipe=recipe,
        preset=preset,
        encoder=None if parent else encoder.strip() or None,
        seed=seed,
        parent=parent,
        domain=domain,
        bank=bank,
        activate=activate,
        processes=hardware.count if spread else 1,
    )
    return options, typed


def with_settings(options: TrainOptions, typed: str) -> TrainOptions:
    """The options with settings typed as ``name=value``, checked now rather than when the job starts."""
    settings = {}
    for pair in " ".join(typed.replace(",", " ").split()).replace(" =", "=").replace("= ", "=").split():
        name, _, value = pair.partition("=")
        if not value:
            raise RafError(f"The setting {pair!r} has no value. Write settings as name=value, such as epochs=20.")
        settings[name] = value
    if options.preset:
        resolve_settings(options.recipe, options.preset, settings)
    else:
        make_settings(settings)
    return replace(options, settings=settings)


def _preset(recipe: str, like: Run | None, hardware: Hardware, column: st.delta_generator.DeltaGenerator) -> str | None:
    if recipe not in PRESETS:
        column.selectbox("Preset", [], placeholder="This recipe needs none", disabled=True)
        return None
    presets = PRESETS[recipe]
    usual = like.settings.get("preset") if like else None
    start = list(presets).index(usual if usual in presets else default_preset(hardware.has_gpu))
    return column.selectbox(
        "Preset", list(presets), start, lambda name: presets[name].title, key=f"train-preset-{recipe}"
    )


def _settings(recipe: str, preset: str | None, like: Run | None, key: str) -> str:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        typed = st.text_input(
            "Settings",
            " ".join(f"{name}={value}" for name, value in (like.options.settings if like else {}).items()),
            placeholder="The defaults. Change some as name=value, such as epochs=20",
            key=f"train-settings-{key}",
        )
        with st.popover("List them"):
            defaults = asdict(PRESETS[recipe][preset].settings) if preset else dict.fromkeys(MEANINGS, "By the data")
            meaning = setting_help(recipe) if preset else MEANINGS
            rows = [[f"<code>{h(name)}</code>", h(value), h(meaning.get(name, ""))] for name, value in defaults.items()]
            st.html(table_html(["Setting", "Default", "Meaning"], rows))
    return typed
