"""A result or a backup that swells is refused before any of it is unpacked."""

import zipfile

import pytest

from raf_core import RafError
from raf_workspace.runs.job_files import import_result
from raf_workspace.upkeep.backups import restore


@pytest.mark.parametrize(
    ("method", "megabytes", "message"),
    [(zipfile.ZIP_DEFLATED, 60, "far more than a real one"), (zipfile.ZIP_BZIP2, 1, "unusual method")],
)
def test_a_zip_that_swells_is_refused(method, megabytes, message, store, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "small.zip", "w", method) as archive:
        archive.writestr("result.json", "{}")
        archive.writestr("workspace.db", bytes(megabytes * 10**6))
    for take_in in (lambda: import_result(store, path), lambda: restore(store.folder, path)):
        with pytest.raises(RafError, match=message):
            take_in()
