"""Workspaces for tests. Each test gets its own copy of one that is made once."""

import shutil

import pytest

from raf_workspace.data.edits import add_examples
from raf_workspace.runs.records import TrainOptions
from raf_workspace.runs.training import train
from raf_workspace.storage.store import Store


@pytest.fixture(scope="session")
def quick_options(tiny_encoder):
    """Options that learn ``small_examples`` in a second or two."""
    return TrainOptions(encoder=str(tiny_encoder), settings={"epochs": 20, "size": 48, "learning_rate": 0.01})


@pytest.fixture(scope="session")
def empty_folder(tmp_path_factory):
    store = Store.open(tmp_path_factory.mktemp("empty"))
    store.close()
    return store.folder


@pytest.fixture(scope="session")
def trained_folder(tmp_path_factory, small_examples, quick_options):
    store = Store.open(tmp_path_factory.mktemp("trained"))
    add_examples(store, small_examples)
    train(store, quick_options)
    store.close()
    return store.folder


@pytest.fixture
def store(empty_folder, tmp_path):
    """An empty workspace."""
    return Store.open(shutil.copytree(empty_folder, tmp_path / "workspace"))


@pytest.fixture
def filled(store, small_examples):
    """A workspace with ``small_examples``."""
    add_examples(store, small_examples)
    return store


@pytest.fixture
def trained(trained_folder, tmp_path):
    """A workspace with ``small_examples`` and run 1, which is active."""
    return Store.open(shutil.copytree(trained_folder, tmp_path / "trained"))
