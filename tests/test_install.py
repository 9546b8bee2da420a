"""What the project says that it runs on. ``make lowest`` tries the lowest versions themselves."""

import platform
import runpy
import subprocess
from importlib import metadata
from pathlib import Path

import pytest

from raf_core.encoder.hub import encoder_folder
from raf_core.errors import ModelError
from raf_core.libraries import unmet
from tests.fixtures.servers import projects

ROOT = Path(__file__).parents[1]


def test_every_library_has_a_floor_which_the_tested_version_reaches(capsys):
    runpy.run_path(ROOT / ".ci" / "floors")
    assert len(capsys.readouterr().out.split()) == len(projects()[0]["dependencies"])
    assert unmet(projects()[0]["dependencies"]) == []


def test_a_job_checks_whole_versions_and_upper_bounds():
    wrong = ["scipy>=1.17.99", "emoji>=1,<1.1", "recognizers-text==1.0.1", "never-installed"]
    assert unmet([*wrong, "scipy>=1.17", "recognizers-text==1.0.2a2", 'other; extra == "dev"']) == wrong


def test_a_library_that_is_too_old_is_named_and_the_network_is_not_blamed(monkeypatch, raf):
    def fail(*_, **__):
        raise TypeError("'function' object does not support the context manager protocol")

    monkeypatch.setattr(metadata, "requires", lambda _: ["huggingface-hub>=99", "numpy>=2"])
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", fail)
    with pytest.raises(ModelError, match=r'too old.*pip install "huggingface-hub>=99"$'):
        encoder_folder("never/downloaded")
    monkeypatch.delenv("RAF_DEBUG")
    monkeypatch.setattr("raf_app.cli.make_app", fail)
    assert 'pip install "huggingface-hub>=99"' in raf("status", code=1).err


@pytest.mark.parametrize(
    ("python", "system", "machine", "version", "refusal"),
    [
        ("3.14.1", "Linux", "aarch64", "2.28", None),
        ("3.11.0", "Darwin", "arm64", "26.1", None),
        ("3.10.9", "Linux", "x86_64", "2.36", "3.11 to 3.14"),
        ("3.15.0rc1", "Linux", "x86_64", "2.36", "3.11 to 3.14"),
        ("3.12.1", "Linux", "x86_64", "2.17", "on Linux glibc 2.17"),
        ("3.12.1", "Darwin", "x86_64", "15.2", r"on macOS 15.2 \(x86_64\)"),
        ("3.12.1", "Darwin", "arm64", "13.6", "on macOS 13.6"),
    ],
)
def test_a_python_or_system_without_wheels_is_refused(python, system, machine, version, refusal, monkeypatch):
    libc, macos = (("glibc", version), ("",)) if system == "Linux" else (("", ""), (version,))
    facts = {"python_version": python, "system": system, "machine": machine, "libc_ver": libc, "mac_ver": macos}
    for name, fact in facts.items():
        monkeypatch.setattr(platform, name, lambda fact=fact: fact)
    if refusal:
        with pytest.raises(SystemExit, match=refusal):
            runpy.run_path(ROOT / ".ci" / "supported")
    else:
        runpy.run_path(ROOT / ".ci" / "supported")


def test_make_checks_the_python_before_anything_else():
    for target in ("demo", "lowest"):
        steps = subprocess.check_output(["make", "--silent", "--dry-run", "--always-make", target], cwd=ROOT, text=True)
        assert steps.splitlines()[0].endswith(".ci/supported")
