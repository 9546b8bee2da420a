"""A job file's ``__main__.py``. It keeps to old syntax, so that an old Python can say that it is too old."""

import re
import sys
from pathlib import Path

PYTHON = (3, 11)
LIBRARIES = {"torch": (2, 11), "transformers": (5, 17)}
"""The oldest versions that will do. They bring with them all else that training imports."""


def lacking() -> str:
    """What this Python needs and has not, with the cure; empty if nothing."""
    if sys.version_info < PYTHON:
        return f"{sys.executable} is Python {sys.version.split()[0]}. Use Python {PYTHON[0]}.{PYTHON[1]} or later."
    from importlib import metadata

    wanted = []
    for name, oldest in LIBRARIES.items():
        installed = next((library.version for library in metadata.distributions(name=name)), "0")
        if tuple(map(int, re.findall(r"\d+", installed)[:2])) < oldest:
            wanted.append(f'"{name}>={oldest[0]}.{oldest[1]}"')
    if not wanted:
        return ""
    return f"{sys.executable} lacks the training libraries. Use a Python that has them, or there: pip install " + (
        " ".join(wanted)
    )


if __name__ == "__main__":
    if lacking():
        sys.exit(f"Error: {lacking()}")
    from raf_core.portable.runner import main

    sys.exit(main(Path(__file__).resolve().parent))
