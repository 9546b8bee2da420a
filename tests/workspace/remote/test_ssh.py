"""Training on another machine, through a real sshd."""

import os
import sys
import venv
from dataclasses import replace

import pytest

from raf_core.errors import Cancelled, RafError
from raf_workspace.jobs.queue import latest_job
from raf_workspace.remote.ssh import Remote
from raf_workspace.runs.records import list_runs
from raf_workspace.runs.training import remote_log, resume_training, train
from tests.fixtures.machines import write_script


class LaptopDied(BaseException):
    """Nothing handles this, as nothing would a power cut."""


def test_a_job_outlives_its_watcher_and_is_taken_up_after_a_kill_there(filled, quick_options, machine):
    jobs = []

    def die(progress):
        if progress.stage.endswith("on box"):
            jobs.append(machine.job())
            raise LaptopDied

    def kill(progress):
        if progress.stage.endswith("on box") and jobs:
            assert machine.job() == jobs[0]
            jobs.pop().kill()

    def cancel_unplugged(progress):
        if progress.stage.endswith("on box"):
            machine.unplug()
            raise Cancelled

    with pytest.raises(LaptopDied):
        train(filled, quick_options, die, machine.remote)
    with pytest.raises(RafError, match="box could not be told to stop"):
        resume_training(filled, cancel_unplugged)
    machine.start()
    with pytest.raises(RafError, match=r"was stopped there.*Resume"):
        resume_training(filled, kill)
    run = resume_training(filled)
    assert (run.device, run.active, run.scores["n"], run.encoder) == ("CPU at box", True, 18, quick_options.encoder)
    assert run.exact_match >= 0.8
    assert "eval_exact_match" in remote_log(filled, latest_job(filled, "train")).read_text()
    assert not machine.left()


def test_what_is_wrong_with_a_machine_is_said_and_nothing_is_left(filled, quick_options, machine, tmp_path):
    venv.create(tmp_path / "empty", symlinks=True)
    cramped = write_script(tmp_path / "cramped", f'ulimit -f 20; exec {sys.executable} "$@"')
    for python, message in [
        ("~/nowhere/python", "box cannot run “~/nowhere/python”.*Give the path"),
        (tmp_path / "empty" / "bin" / "python", 'lacks the training libraries.*pip install "torch>=.*"transformers>='),
        (cramped, "The disk on box is full"),
    ]:
        with pytest.raises(RafError, match=message):
            train(filled, quick_options, on=replace(machine.remote, python=str(python)))
        assert not machine.left()
    for file, message in (("user.pub", "put your public key on it"), ("known", "check its key")):
        (machine.folder / file).write_text("")
        with pytest.raises(RafError, match=message):
            train(filled, quick_options, on=machine.remote)
    machine.unplug()
    with pytest.raises(RafError, match=r"box cannot be reached .*Connection refused"):
        train(filled, quick_options, on=machine.remote)
    assert not list_runs(filled)


def test_what_a_workspace_abandoned_is_swept_up(filled, quick_options, machine, monkeypatch, tmp_path):
    monkeypatch.setattr("raf_workspace.runs.training._remote_name", lambda *_: "raf-job-ours-new")
    for name, changed in (("ours-old", (0, 0)), ("ours-recent", None), ("theirs-old", (0, 0))):
        (machine.home / f"raf-job-{name}").mkdir()
        os.utime(machine.home / f"raf-job-{name}", changed)
    venv.create(tmp_path / "empty", symlinks=True)
    with pytest.raises(RafError, match="lacks"):
        train(filled, quick_options, on=Remote("box", str(tmp_path / "empty" / "bin" / "python")))
    assert [path.name for path in machine.left()] == ["raf-job-ours-recent", "raf-job-theirs-old"]


@pytest.mark.parametrize("host", ["", "-oProxyCommand=true", "box; true", "$(true)", "a b", "box\n"])
def test_a_host_is_only_a_name(host):
    with pytest.raises(RafError, match="is not a host"):
        Remote(host)
