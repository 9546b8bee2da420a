from dataclasses import replace

import pytest

from raf_core.data.bank import build_bank
from raf_core.recipes import train
from raf_core.training.request import TrainingRequest

FAST = {"epochs": 20, "size": 48, "learning_rate": 0.01}


@pytest.fixture(scope="session")
def request_of(tiny_encoder, small_examples):
    """``request_of(rows, **changes)`` trains in about a second, by default on ``small_examples``."""

    def make(rows=small_examples, **changes):
        rows, held = ([row for row in rows if row.split == split] for split in ("train", "eval"))
        return replace(
            TrainingRequest(rows, held, build_bank(rows), encoder=str(tiny_encoder), settings=FAST), **changes
        )

    return make


@pytest.fixture(scope="session")
def model(request_of, tmp_path_factory):
    """The folder and engine of a run on ``small_examples``."""
    folder = tmp_path_factory.mktemp("quick")
    return folder, train(request_of(), folder).engine
