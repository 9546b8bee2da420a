"""Kills, concurrent writers and a full disk. ``benchmarks/faults.py`` does the first two at length."""

import resource
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from raf_workspace.data.edits import add_examples
from raf_workspace.errors import WorkspaceError
from raf_workspace.jobs.queue import latest_job
from raf_workspace.live.parser import live_parser
from raf_workspace.runs.records import list_runs
from raf_workspace.runs.training import train
from raf_workspace.upkeep.backups import backup
from tests.workspace.contents import annotated, content


@contextmanager
def files_limited_to(size):
    """The system refuses to write past this offset in any file, much as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_kills_and_eight_writers_lose_nothing(tiny_encoder):
    """In a process of its own, because forking this one, with its threads, is not safe."""
    script = Path(__file__).parents[3] / "benchmarks" / "faults.py"
    command = [sys.executable, script, "--kills", "10", "--writes", "4", "--encoder", tiny_encoder]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    assert all(
        f"| {work} | 2 |" in done.stdout for work in ("Editing", "Importing", "Training", "Packaging", "Restoring")
    )
    assert "32 of 32 examples and 32 of 32 additions" in done.stdout


def test_running_out_of_room_is_explained_and_harms_nothing(trained, quick_options, tmp_path):
    before = content(trained)
    with files_limited_to(1_000_000):
        with pytest.raises(WorkspaceError, match="is full"):
            train(trained, replace(quick_options, settings={"epochs": 0.1, "size": 256}))
        with pytest.raises(WorkspaceError, match="full"):
            add_examples(trained, [annotated(f"[IN:A {'word ' * 300} {index} ]") for index in range(300)])
    with files_limited_to(50_000), pytest.raises(WorkspaceError, match="full"):
        backup(trained, tmp_path / "saved" / "backup.zip")
    assert list((tmp_path / "saved").iterdir()) == list((trained.folder / "tmp").iterdir()) == []
    assert (content(trained), len(list_runs(trained)), latest_job(trained, "train").state) == (before, 1, "failed")
    assert live_parser(trained).parse("ring mum and dad", abstain=False).frame
