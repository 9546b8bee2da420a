"""The device that training would use, and why it is not a GPU. Importing this does not import torch."""

from __future__ import annotations

import gc
import json
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata

_PROBE = "import json, raf_core.training.devices as devices; print(json.dumps(devices.torch_facts()))"
_NVIDIA_SMI = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
_OLDEST_DRIVERS = {11: 450, 12: 525, 13: 580}
"""For each major version of CUDA, the oldest NVIDIA driver that runs it."""
_REINSTALL = "Uninstall torch, then install {} with the command that pytorch.org/get-started gives for it."
_ELSEWHERE = "train on another machine that has a GPU"


@dataclass(frozen=True)
class Problem:
    cause: str
    cure: str


@dataclass(frozen=True)
class Hardware:
    """``kind`` is ``cpu``, ``cuda`` or ``mps``; ``count`` is the number of such devices."""

    kind: str = "cpu"
    name: str = "CPU"
    count: int = 1
    problems: tuple[Problem, ...] = ()

    @property
    def has_gpu(self) -> bool:
        return self.kind != "cpu"


@dataclass(frozen=True)
class TorchFacts:
    """What torch says of itself. ``cuda`` is the version that it was built with, and None for a build without.

    ``capability`` is the first card's and ``built_for`` lists the build's, both as 75 for 7.5. ``error`` is what
    went wrong on reaching the card, or on importing torch.
    """

    kind: str = "cpu"
    name: str = "CPU"
    count: int = 1
    cuda: str | None = None
    capability: int | None = None
    built_for: list[int] = field(default_factory=list)
    error: str = ""


@cache
def find_hardware() -> Hardware:
    """The device that training would choose. Another process asks torch, so that this one stays light."""
    if os.environ.get("RAF_DEVICE") == "cpu":
        return Hardware(problems=(Problem("RAF_DEVICE is set to cpu.", "Unset it, and start the workbench again."),))
    try:
        facts = TorchFacts() if metadata.version("torch").endswith("+cpu") else _ask_torch()
    except metadata.PackageNotFoundError:
        return Hardware(problems=(Problem("torch is not installed.", "Install the whole workbench to train."),))
    except (OSError, subprocess.SubprocessError) as error:
        said = (getattr(error, "stderr", None) or str(error)).strip().splitlines()[-1]
        cure = "Correct or unset it." if "RAF_DEVICE" in said else _REINSTALL.format("it afresh")
        return Hardware(problems=(Problem(f"torch could not start: {said}", cure),))
    return Hardware(facts.kind, facts.name, facts.count, (diagnose(facts, *_card()),) if facts.kind == "cpu" else ())


def diagnose(facts: TorchFacts, card: str | None, driver: str | None) -> Problem:
    """Why torch has no GPU, given the ``card`` and ``driver`` version that NVIDIA's driver reports, if it is there."""
    if card is None and facts.capability is None:
        install = "its driver" if facts.cuda else "its driver and a CUDA build of torch"
        return Problem(
            "No NVIDIA driver answers, and there is no Apple GPU that torch can use.",
            f"If this machine has an NVIDIA card, install {install}. Otherwise stay on the CPU, or {_ELSEWHERE}.",
        )
    card, version = card or "the GPU", int((driver or "0").partition(".")[0])
    runnable = max((major for major, oldest in _OLDEST_DRIVERS.items() if version >= oldest), default=None)
    if facts.cuda is None:
        cause = f"This machine has {card}, but torch is a CPU build, as pip installs by default on Windows."
        build = _REINSTALL.format(f"a CUDA {runnable or max(_OLDEST_DRIVERS)} build")
        return Problem(cause, build if runnable else f"Update the NVIDIA driver. {build}")
    if driver and version < (needed := _OLDEST_DRIVERS.get(int(facts.cuda.partition(".")[0]), 0)):
        older = " Or keep the driver. " + _REINSTALL.format("a CUDA 12 build") if runnable == 12 else ""
        cause = f"The NVIDIA driver {driver} is too old for this torch, which was built with CUDA {facts.cuda}."
        return Problem(cause, f"Update the driver to {needed} or later.{older}")
    if facts.capability and facts.built_for and not min(facts.built_for) <= facts.capability <= max(facts.built_for):
        cause = f"This build of torch has no kernels for {card}, whose compute capability is {facts.capability / 10}."
        if facts.capability > max(facts.built_for):
            return Problem(cause, _REINSTALL.format("the build with the newest CUDA"))
        return Problem(cause, _REINSTALL.format("the build with the oldest CUDA") + f" Failing that, {_ELSEWHERE}.")
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None and facts.capability is None:
        return Problem(f"CUDA_VISIBLE_DEVICES is {visible!r}, which hides {card}.", "Unset it, and start again.")
    return Problem(
        f"torch cannot use {card}: {facts.error or 'it finds no CUDA device'}.",
        "Close other programs that hold the GPU. If the driver was just updated, restart the machine.",
    )


def release_memory() -> None:
    """Give the GPU back what no tensor uses. torch would keep it for this process, which may now lie idle."""
    if torch := sys.modules.get("torch"):
        for backend in (torch.cuda, torch.mps):
            if backend.is_available():
                gc.collect()
                backend.empty_cache()


def _ask_torch() -> TorchFacts:
    probe = subprocess.run(
        [sys.executable, "-P", "-c", _PROBE], capture_output=True, text=True, timeout=120, check=True
    )
    return TorchFacts(**json.loads(probe.stdout.splitlines()[-1]))


def _card() -> tuple[str | None, str | None]:
    with suppress(OSError, ValueError, IndexError, subprocess.SubprocessError):
        listed = subprocess.run(_NVIDIA_SMI, capture_output=True, text=True, timeout=20, check=True).stdout
        name, driver = listed.splitlines()[0].rsplit(", ", 1)
        return name, driver if driver[0].isdigit() else None
    return None, None
