"""Why there is no GPU, from facts as torch and NVIDIA's driver report them."""

import os

import pytest

from raf_core.training.hardware import TorchFacts, diagnose, find_hardware

BUILT = {"cuda": "13.0", "built_for": [75, 80, 90, 100]}


@pytest.mark.parametrize(
    ("facts", "driver", "cause", "cure"),
    [
        (TorchFacts(), None, "No NVIDIA driver", "another machine"),
        (TorchFacts(), "581.15", "CPU build", "a CUDA 13 build"),
        (TorchFacts(), "551.23", "CPU build", "a CUDA 12 build"),
        (TorchFacts(cuda="13.0"), "535.104.05", "535.104.05 is too old", "580 or later. Or keep the driver"),
        (TorchFacts(cuda="12.6"), "470.82", "too old", "525 or later"),
        (TorchFacts(**BUILT, capability=61), "580.65", "capability is 6.1", "oldest CUDA"),
        (TorchFacts(**BUILT, capability=120), "580.65", "capability is 12.0", "newest CUDA"),
        (TorchFacts(**BUILT, capability=80, error="device is busy"), "580.65", "device is busy", "Close other"),
    ],
)
def test_each_cause_has_its_cure(facts, driver, cause, cure, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    problem = diagnose(facts, driver and "a card", driver)
    assert cause in problem.cause
    assert cure in problem.cure


def test_a_hidden_card_is_named(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "CUDA_VISIBLE_DEVICES" in diagnose(TorchFacts(cuda="13.0"), "a card", "580.65").cause


def test_a_cpu_build_beside_a_card_is_found_by_asking_the_driver(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'NVIDIA GeForce RTX 3060, 551.23'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("RAF_DEVICE", raising=False)
    monkeypatch.setattr("importlib.metadata.version", lambda name: "2.13.0+cpu")
    (problem,) = find_hardware.__wrapped__().problems
    assert "has NVIDIA GeForce RTX 3060, but torch is a CPU build" in problem.cause
