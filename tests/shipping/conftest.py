import shutil

import pytest

from raf_workspace.release.packaging import package
from raf_workspace.storage.store import Store
from tests.cli.conftest import empty_folder, quick_options, raf, store, trained, trained_folder

__all__ = ["empty_folder", "quick_options", "raf", "store", "trained", "trained_folder"]


@pytest.fixture(scope="session")
def packaged(trained_folder, tmp_path_factory):
    """The package of a run on ``small_examples``, whose workspace is gone."""
    home = tmp_path_factory.mktemp("packaged")
    source = Store.open(shutil.copytree(trained_folder, home / "workspace"))
    package(source, home / "model")
    source.close()
    shutil.rmtree(source.folder)
    return home / "model"
