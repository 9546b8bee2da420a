"""The choices behind the Train button. They begin as the active run's, so that a retrain is like for like."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.layout import table_html
from raf_app.ui.markup import show_html
from raf_core.model.presets import QUICK
from raf_core.recipes import RECIPES
from raf_core.training.hardware import Hardware
from raf_core.training.settings import list_settings
from raf_workspace.runs.options import encoder_of, possible_parents, starting_options, with_settings
from raf_workspace.runs.records import AUTOMATIC, Run, TrainOptions
from raf_workspace.status import Status
from raf_workspace.storage.store import Store

_BANKS = {"train": "Train rows and authored scenarios", "all": "Also eval and test rows' scenarios"}


def form_key(here: Status) -> str:
    """What each widget's key ends with. A widget's state would otherwise outlive the run that it began as."""
    return here.active_run.folder.name if here.active_run else "none"


def choose_options(store: Store, here: Status, runs: Sequence[Run], hardware: Hardware | None) -> TrainOptions:
    """Draw the advanced options. ``hardware`` is None for another machine. Raises ``RafError`` on mistyped settings."""
    key = form_key(here)
    model, parent = _model(store, here, runs, hardware, key)
    like = starting_options(here.active_run)
    first, second, third, fourth = st.columns([3, 3, 2, 2])
    known = [domain for domain in like.domains or () if domain in here.domains]
    domains = first.multiselect("Domains", list(here.domains), known, placeholder="All", key=f"train-domains-{key}")
    banks = list(_BANKS)
    bank = second.selectbox("Bank", banks, banks.index(like.bank), _BANKS.__getitem__, key=f"train-bank-{key}")
    hint = "Train on a sample with this many examples of each intent and slot; 0 takes them all."
    spis = third.number_input("Samples per label", 0, None, like.spis or 0, help=hint, key=f"train-spis-{key}")
    seed = fourth.number_input("Seed", 0, 2**32 - 1, like.seed, key=f"train-seed-{key}")
    typed = _settings(model, f"{key}-{model.recipe}-{model.preset}")
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        processes, can_spread = 1, model.recipe != AUTOMATIC and RECIPES[model.recipe].tunes_encoder
        if can_spread and (hardware is None or hardware.count > 1):
            most = hardware.count if hardware else None
            processes = st.number_input("GPUs", 1, most, most or 1, width=140, key=f"train-gpus-{most}")
        activate = st.checkbox("Make it the active run", True, key="train-activate")
    domain = domains[0] if len(domains) == 1 else domains or None
    options = replace(model, seed=seed, domain=domain, bank=bank, spis=spis or None)
    return with_settings(replace(options, activate=activate, processes=processes), typed, parent)


def choices(options: TrainOptions) -> list[str]:
    """All that is not the default, in words, for where the form is folded away."""
    said = {
        f"preset {options.preset}": options.preset,
        f"encoder {options.encoder}": options.encoder
        not in (None, RECIPES[options.recipe].preset(options.preset).encoder),
        f"from run {options.parent}": options.parent,
        "eval and test rows' scenarios in the bank": options.bank == "all",
        f"{options.spis} samples per label": options.spis,
        f"seed {options.seed}": options.seed,
        f"{options.processes} GPUs": options.processes > 1,
        "not made active": not options.activate,
    }
    return [*(words for words, applies in said.items() if applies), *_pairs(options)]


def _model(
    store: Store, here: Status, runs: Sequence[Run], hardware: Hardware | None, key: str
) -> tuple[TrainOptions, Run | None]:
    active, (first, second, third) = here.active_run, st.columns(3)
    titles = {AUTOMATIC: "The best for the data"} | {name: name for name in RECIPES}
    start = list(titles).index(starting_options(active).recipe)
    recipe = first.selectbox("Recipe", list(titles), start, titles.__getitem__, key=f"train-recipe-{key}")
    declared, preset, key = RECIPES.get(recipe), None, f"{key}-{recipe}"
    if declared and len(presets := declared.presets) > 1:
        usual = starting_options(active, recipe).preset or declared.default_preset(not hardware or hardware.has_gpu)
        start = list(presets).index(usual)
        preset = second.selectbox(
            "Preset", list(presets), start, lambda name: presets[name].title, key=f"train-preset-{key}-{usual}"
        )
    else:
        second.selectbox("Preset", [], placeholder="This recipe needs none", disabled=True)
    parents = {run.id: run for run in possible_parents(runs, recipe)}
    parent = third.selectbox(
        "Start from",
        list(parents),
        index=None,
        format_func=lambda id: parents[id].title,
        placeholder="A fresh start",
        help="Begin with a run's weights, and so its encoder and shape, as for a new domain on top of others.",
        key=f"train-parent-{key}",
    )
    like, run = starting_options(active, recipe, preset), parents.get(parent or "")
    if run:
        st.text_input("Encoder", run.encoder, disabled=True)
        return replace(like, preset=preset, parent=run.id, encoder=None), run
    encoder = st.text_input(
        "Encoder",
        like.encoder or "",
        placeholder=encoder_of(store, replace(like, preset=preset, encoder=None))
        or (declared or QUICK).preset(preset).encoder,
        help="A model's name on the Hugging Face hub, or a folder.",
        key=f"train-encoder-{key}-{preset}",
    )
    return replace(like, preset=preset, encoder=encoder.strip() or None), None


def _settings(like: TrainOptions, key: str) -> str:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        typed = st.text_input(
            "Settings",
            " ".join(_pairs(like)),
            placeholder="The defaults. Change some as name=value, such as epochs=20",
            key=f"train-settings-{key}",
        )
        with st.popover("List them"):
            settings = list_settings(RECIPES.get(like.recipe, RECIPES["quick"]).preset(like.preset).settings)
            rows = [
                [Markup("<code>{}</code>").format(name), "By the data" if value is None else value, meaning]
                for name, value, meaning in settings
            ]
            show_html(table_html(["Setting", "Default", "Meaning"], rows) if rows else Markup("This recipe has none."))
    return typed


def _pairs(options: TrainOptions) -> list[str]:
    return [f"{name}={value}" for name, value in options.settings.items() if value is not None]
