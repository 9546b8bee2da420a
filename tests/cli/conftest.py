"""Running ``raf`` in the test's own process, which saves importing torch for each command."""

import json
from dataclasses import dataclass

import pytest

from raf_app.cli import main
from tests.workspace.conftest import empty_folder, filled, quick_options, store, trained, trained_folder

__all__ = ["empty_folder", "filled", "quick_options", "store", "trained", "trained_folder"]


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def raf(capsys, tmp_path, monkeypatch):
    """``raf(*arguments, code=0)`` runs a command in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RAF_WORKSPACE", raising=False)
    monkeypatch.setenv("RAF_DEBUG", "1")  # An error that has no message of its own fails the test.

    def run(*arguments, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        result = Result(ended.value.code or 0, *capsys.readouterr())
        assert result.code == code, result.err
        return result

    return run
