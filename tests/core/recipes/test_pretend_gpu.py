"""The CUDA branches of every torch recipe, on a pretend device that runs CPU kernels."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from raf_core.recipes import RECIPES

PRETEND = Path(__file__).resolve().parents[4] / "shared" / "tools" / "pretend_cuda" / "run.py"
SCRIPT = """
import sys, torch
from raf_app.cli import main
from raf_workspace.runs.records import TrainOptions
from raf_workspace.runs.training import estimate, train
from raf_workspace.storage.store import Store

folder, encoder = sys.argv[1:]
for work in (estimate, train):
    work(Store.open(folder), TrainOptions("span-pointer", "small", encoder, settings={"epochs": 1}))
    assert torch.cuda.memory_allocated() < 1000, f"{work.__name__} left a model on the GPU"
main(["doctor", "--full", "--encoder", encoder, "--json"])
"""


@pytest.mark.skipif(not PRETEND.is_file(), reason="../shared/tools/pretend_cuda is absent")
def test_each_recipe_trains_and_packages_on_cuda_with_no_network(filled, tiny_encoder, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    command = [sys.executable, PRETEND, sys.executable, "-c", SCRIPT, filled.folder, tiny_encoder]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)

    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert int(re.search(r"([\d,]+) ops on the device", ended.stderr)[1].replace(",", "")) > 1000
    report = json.loads(ended.stdout)
    assert (report["device"], report["problems"]) == ("cuda", [])
    devices = {trial["recipe"]: trial["device"] for trial in report["recipes"] if trial["passed"]}
    assert list(devices) == list(RECIPES)
    assert {devices[name] for name in ("quick", "tuned", "finetune", "span-pointer")} == {"Pretend GPU"}
