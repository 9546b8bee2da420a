"""Presets, scenario representations and SPIS samples: what pages show of the papers' recipes without torch."""

import subprocess
import sys
from collections import Counter
from dataclasses import asdict
from random import Random

import pytest

from raf_core.config import PapersConfig
from raf_core.data.bank import Bank
from raf_core.data.examples import make_example
from raf_core.data.sampling import sample_spis
from raf_core.errors import ModelError, RafError
from raf_core.papers.retrieve_and_fill.representations import all_representations, represent
from raf_core.recipes import RECIPES

CONFIG = PapersConfig()
SCENARIO = "[IN:ADD_TIME_TIMER [SL:MEASUREMENT_UNIT ] ]"
BANK = Bank(
    (SCENARIO,),
    {"IN:ADD_TIME_TIMER": "add time to timer", "SL:MEASUREMENT_UNIT": "unit of measurement"},
    {"SL:MEASUREMENT_UNIT": ("sec", "min", "hr", "day")},
)


def test_the_seven_representations():
    assert list(all_representations(SCENARIO, BANK).values()) == [
        "[ intent [ slot ] ]",
        "[ add time timer [ measurement unit ] ]",
        "[ intent | add time timer [ slot | measurement unit ] ]",
        "[ intent | add time timer [ slot | measurement unit | sec / min / hr ] ]",
        "[ add time to timer [ unit of measurement ] ]",
        "[ intent | add time to timer [ slot | unit of measurement ] ]",
        "[ intent | add time to timer [ slot | unit of measurement | sec / min / hr ] ]",
    ]
    assert represent(SCENARIO, BANK, CONFIG, "canonical").text == SCENARIO


def test_a_representation_knows_where_its_nodes_stand():
    string = represent(SCENARIO, BANK, CONFIG, "curated-span")
    assert [string.text[start:end] for start, end in string.nodes] == ["[ add time to timer", "[ unit of measurement"]


def test_example_values_are_drawn_in_training_and_long_ones_are_cut():
    assert any("day" in represent(SCENARIO, BANK, CONFIG, random=Random(seed)).text for seed in range(5))
    assert len(represent(SCENARIO, Bank((), {}, {"SL:MEASUREMENT_UNIT": ("long " * 100,)}), CONFIG).text) < 120


@pytest.mark.parametrize(
    ("change", "count", "fixed"),
    [
        ({}, 7, "curated-type-span-exs"),
        ({"handmade": "false"}, 4, "automatic-type-span-exs"),
        ({"automatic": "off"}, 4, "curated-type-span-exs"),
        ({"examples": False}, 5, "curated-type-span"),
        ({"sampling": "no"}, 1, "curated-type-span-exs"),
        ({"representation": "canonical"}, 1, "canonical"),
    ],
)
def test_ablations_choose_the_representations(change, count, fixed):
    settings = RECIPES["finetune"].settings("small", change)
    assert len(settings.training_representations) == count
    assert settings.fixed_representation == fixed
    assert fixed in settings.training_representations


@pytest.mark.parametrize(
    ("preset", "values"),
    [("roberta-base", (2e-5, 40, 2.69)), ("roberta-large", (3e-5, 12, 4)), ("xlm-r", (2e-5, 16, 2.69))],
)
def test_the_papers_presets_have_its_values(preset, values):
    settings = RECIPES["finetune"].presets[preset].settings
    assert (settings.learning_rate, settings.batch_size, settings.retrieval_weight) == values
    assert (settings.epochs, settings.warmup_steps, settings.label_smoothing, settings.verify) == (40, 1000, 0.2, False)


def test_every_preset_survives_being_stored_and_read():
    for recipe in RECIPES.values():
        for name, preset in recipe.presets.items():
            assert recipe.settings(name, asdict(preset.settings)) == preset.settings


@pytest.mark.parametrize(
    ("preset", "change", "message"),
    [
        ("huge", {}, "Choose from small"),
        ("small", {"epocs": 3}, "Did you mean epochs"),
        ("small", {"epochs": "2.5"}, "whole number"),
        ("small", {"batch_size": 0}, "1 or more"),
        ("small", {"learning_rate": "nan"}, "from 0 to 1"),
        ("small", {"r3f": "inf"}, "must be a number"),
        ("small", {"fusion": "maybe"}, "true or false"),
        ("small", {"negatives": "hard"}, "one of model"),
        ("small", {"automatic": False, "handmade": False}, "Keep one"),
    ],
)
def test_bad_settings_are_explained(preset, change, message):
    with pytest.raises(ModelError, match=message):
        RECIPES["finetune"].settings(preset, change)


def test_a_spis_sample_covers_every_label_with_few_rows(small_examples):
    def uses(examples):
        return Counter(label for example in examples for label in {node.label for node in example.gold.walk()})

    rare = make_example("stop", "[IN:STOP ]")
    examples = [*small_examples, rare, make_example("not annotated")]
    sample = sample_spis(examples, 3)
    assert all(uses(sample)[label] >= min(3, count) for label, count in uses(examples[:-1]).items())
    assert len(sample) <= 3 * len(uses(sample))
    assert sample_spis(examples[::-1], 3) == sample[::-1] != sample_spis(examples[::-1], 3, seed=1)
    with pytest.raises(RafError, match="at least 1"):
        sample_spis(examples, 0)


def test_finding_the_hardware_leaves_torch_unloaded():
    code = "import sys, raf_core.training.hardware as h; assert h.find_hardware().count and 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
