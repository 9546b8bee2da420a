"""A job file's ``__main__.py``. It keeps to old syntax, so that an old Python can say that it is too old."""

import sys
import zipfile
from pathlib import Path

PYTHON = (3, 11)


def lacking(job: Path) -> str:
    """What this Python needs and has not, with the cure; empty if nothing."""
    if sys.version_info < PYTHON:
        return f"{sys.executable} is Python {sys.version.split()[0]}. Use Python {PYTHON[0]}.{PYTHON[1]} or later."
    from raf_libraries import pip_command, unmet  # The job's copy of raf_core.libraries, since raf_core needs numpy.

    with zipfile.ZipFile(job) as archive:
        wanted = unmet(archive.read("requirements.txt").decode().split())
    cure = f"Use a Python that has them, or there: {pip_command(wanted)}"
    return f"{sys.executable} lacks the training libraries, or the right versions of them. {cure}" if wanted else ""


if __name__ == "__main__":
    own = Path(__file__).resolve().parent
    if lacking(own):
        sys.exit(f"Error: {lacking(own)}")
    from raf_core.portable.runner import main

    sys.exit(main(own))
