"""A job file's ``__main__.py``. It keeps to old syntax, so that an old Python can say that it is too old."""

import sys
import zipfile
from pathlib import Path

PYTHON = (3, 11)


def lacking(job: Path) -> str:
    """What this Python needs and has not, with the cure; empty if nothing."""
    if sys.version_info < PYTHON:
        return f"{sys.executable} is Python {sys.version.split()[0]}. Use Python {PYTHON[0]}.{PYTHON[1]} or later."
    with zipfile.ZipFile(job) as archive:
        wanted = unmet(archive.read("requirements.txt").decode().split())
    cure = f"Use a Python that has them, or there: {pip_command(wanted)}"
    return f"{sys.executable} lacks the training libraries, or the right versions of them. {cure}" if wanted else ""


def unmet(requirements: "list[str]") -> "list[str]":
    """The requirements whose library is absent, or of a version that they do not allow."""
    from importlib import metadata

    try:
        from packaging.requirements import Requirement
        from packaging.version import Version
    except ImportError:  # transformers would have brought it.
        return requirements

    def is_met(wanted: Requirement) -> bool:
        if wanted.marker and not wanted.marker.evaluate({"extra": ""}):
            return True
        installed = [Version(found.version) for found in metadata.distributions(name=wanted.name)][:1]
        # NVIDIA's builds of torch 2.11 are called 2.11.0a0.
        return any(wanted.specifier.contains(v, True) for one in installed for v in (str(one), one.base_version))

    return [line for line in requirements if not is_met(Requirement(line))]


def pip_command(requirements: "list[str]") -> str:
    return "pip install " + " ".join(f'"{line}"' for line in requirements)


if __name__ == "__main__":
    own = Path(__file__).resolve().parent
    if lacking(own):
        sys.exit(f"Error: {lacking(own)}")
    from raf_core.portable.runner import main

    sys.exit(main(own))
