import shutil

import pytest

from raf_workspace.data.edits import add_examples
from raf_workspace.data.labels import set_label
from raf_workspace.storage.store import Store
from raf_workspace.sync.syncing import sync
from tests.workspace.contents import annotated
from tests.workspace.sync.sides import CITIES


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "domain"


@pytest.fixture
def other(empty_folder, tmp_path):
    return Store.open(shutil.copytree(empty_folder, tmp_path / "other"))


@pytest.fixture
def pair(store, other, folder):
    """Two workspaces that agree with the folder."""
    add_examples(store, [annotated(f"[IN:go to [SL:city {city} ] now ]") for city in CITIES])
    add_examples(store, [annotated("[IN:stop never mind ]")])
    set_label(store, "SL:city", description="a town")
    sync(store, folder), sync(other, folder)
    return store, other
