"""The CUDA branches of every torch recipe, on a pretend device that runs CPU kernels."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from raf_workspace.data.edits import add_examples
from raf_workspace.runs.records import list_runs
from raf_workspace.storage.store import Store

PRETEND = Path(__file__).resolve().parents[4] / "shared" / "tools" / "pretend_cuda" / "run.py"
RECIPES = ("quick", "finetune", "span-pointer")
SCRIPT = """
import sys
from raf_workspace import Workspace

folder, encoder, *recipes = sys.argv[1:]
workspace = Workspace.open(folder)
for recipe in recipes:
    preset = None if recipe == "quick" else "small"
    workspace.train(recipe=recipe, preset=preset, encoder=encoder, settings={"epochs": 1})
    workspace.parse("rain in Oslo")
"""


@pytest.mark.skipif(not PRETEND.is_file(), reason="../shared/tools/pretend_cuda is absent")
def test_each_recipe_trains_and_parses_on_cuda_with_no_network(tmp_path, tiny_encoder, small_examples, monkeypatch):
    store = Store.open(tmp_path / "workspace")
    add_examples(store, small_examples)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    command = [sys.executable, PRETEND, sys.executable, "-c", SCRIPT, store.folder, tiny_encoder, *RECIPES]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)

    assert ended.returncode == 0, ended.stderr
    assert int(re.search(r"([\d,]+) ops on the device", ended.stderr)[1].replace(",", "")) > 1000
    runs = list_runs(store)
    assert {run.options.recipe for run in runs} == set(RECIPES)
    assert all(run.device != "CPU" and run.scores["n"] == 18 for run in runs)
