"""The script that fits the prior, at a toy size. It calls the parser's inner stages, so a change there can break it."""

import importlib
import json
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from raf_core.config import Fitted
from raf_core.prior.weigher import shipped_weigher

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    yield importlib.import_module("fit_prior")
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(BENCHMARKS)):
            del sys.modules[name]


@pytest.mark.encoder
def test_its_steps_write_a_prior_of_the_shipped_form(script, shared_data, small_examples, tmp_path, monkeypatch):
    domain, reader = sys.modules["prior.sources"].Domain, sys.modules["prior.reader"]
    domains = [domain(f"toy/{fold}", fold, list(small_examples), {}) for fold in range(len(script.FOLDS))]
    monkeypatch.setattr(script, "source_domains", lambda data: domains)
    monkeypatch.setattr(script, "FOLDER", tmp_path)
    monkeypatch.setattr(script, "EPISODES", dict.fromkeys(script.EPISODES, 6))
    monkeypatch.setattr(reader, "STEPS", 3)
    monkeypatch.setattr(reader, "CONTRASTS", 40)

    script.run(Namespace(data=shared_data, keep=tmp_path, seed=0), ["readers", "kernels", "weigher", "decisions"])

    weights, numbers = load_file(tmp_path / "weigher.safetensors"), json.loads((tmp_path / "fitted.json").read_text())
    assert {name: each.shape for name, each in weights.items()} == {
        name: each.shape for name, each in shipped_weigher().weights.items()
    }
    assert all(np.isfinite(each).all() for each in weights.values())
    assert np.isfinite(Fitted(**numbers).confidence).all()
