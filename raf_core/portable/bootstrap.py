"""A job file's ``__main__.py``. It keeps to old syntax, so that an old Python can say that it is too old."""

import re
import sys
import zipfile
from pathlib import Path

PYTHON = (3, 11)


def lacking(job: Path) -> str:
    """What this Python needs and has not, with the cure; empty if nothing."""
    if sys.version_info < PYTHON:
        return f"{sys.executable} is Python {sys.version.split()[0]}. Use Python {PYTHON[0]}.{PYTHON[1]} or later."
    with zipfile.ZipFile(job) as archive:
        wanted = [line for line in archive.read("requirements.txt").decode().split() if not _is_met(line)]
    cure = "Use a Python that has them, or there: pip install " + " ".join(f'"{line}"' for line in wanted)
    return f"{sys.executable} lacks the training libraries. {cure}" if wanted else ""


def _is_met(requirement: str) -> bool:
    """Whether the library is there, in a version that reaches any lower bound."""
    from importlib import metadata

    def numbers(version: str) -> "list[int]":
        return list(map(int, re.findall(r"\d+", version)[:2]))

    installed = next(iter(metadata.distributions(name=re.split("[<=>]", requirement)[0])), None)
    return installed is not None and numbers(installed.version) >= numbers(requirement.partition(">=")[2])


if __name__ == "__main__":
    own = Path(__file__).resolve().parent
    if lacking(own):
        sys.exit(f"Error: {lacking(own)}")
    from raf_core.portable.runner import main

    sys.exit(main(own))
