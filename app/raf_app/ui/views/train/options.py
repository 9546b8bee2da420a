"""The choices behind the Train button. They begin as the active run's, so that a retrain is like for like."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from raf_app.ui.components.layout import table_html
from raf_app.ui.components.text import h
from raf_core.recipes.registry import RECIPES
from raf_core.training.hardware import Hardware
from raf_core.training.settings import list_settings
from raf_workspace.runs.options import starting_options
from raf_workspace.runs.records import Run, TrainOptions
from raf_workspace.status import Status


def choose_options(here: Status, runs: Sequence[Run], hardware: Hardware) -> tuple[TrainOptions, str]:
    """Draw the advanced options. Returns them with the settings as typed, for ``with_settings``."""
    first, second, third = st.columns(3)
    recipe = first.selectbox("Recipe", list(RECIPES), key="train-recipe", persist_state="session")
    active = here.active_run
    preset = _preset(starting_options(active, recipe, hardware.has_gpu), second)
    like = starting_options(active, recipe, hardware.has_gpu, preset)
    usual = RECIPES[recipe].preset(preset).encoder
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
        like.encoder or "",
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
        can_spread = RECIPES[recipe].tunes_encoder and hardware.count > 1
        spread = can_spread and st.checkbox(f"Use all {hardware.count} GPUs", True)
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


def _preset(like: TrainOptions, column: st.delta_generator.DeltaGenerator) -> str | None:
    if len(presets := RECIPES[like.recipe].presets) == 1:
        column.selectbox("Preset", [], placeholder="This recipe needs none", disabled=True)
        return None
    start, key = list(presets).index(str(like.preset)), f"train-preset-{like.recipe}"
    return column.selectbox("Preset", list(presets), start, lambda name: presets[name].title, key=key)


def _settings(recipe: str, preset: str | None, like: TrainOptions, key: str) -> str:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        typed = st.text_input(
            "Settings",
            " ".join(f"{name}={value}" for name, value in like.settings.items()),
            placeholder="The defaults. Change some as name=value, such as epochs=20",
            key=f"train-settings-{key}",
        )
        with st.popover("List them"):
            settings = list_settings(RECIPES[recipe].preset(preset).settings)
            rows = [
                [f"<code>{h(name)}</code>", h("By the data" if value is None else value), h(meaning)]
                for name, value, meaning in settings
            ]
            st.html(table_html(["Setting", "Default", "Meaning"], rows))
    return typed
