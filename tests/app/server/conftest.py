import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def projects():
    """The ``project`` tables of the whole install and of the serving one."""
    return [tomllib.loads((folder / "pyproject.toml").read_text())["project"] for folder in (ROOT, ROOT / "serving")]


@pytest.fixture(scope="session")
def slim(projects):
    """Code after which a process can import only what the serving install has."""
    installed, waiting = {"raf-workbench"}, list(projects[1]["dependencies"])
    while waiting:
        wanted = Requirement(waiting.pop())
        name = canonicalize_name(wanted.name)
        if name not in installed and (wanted.marker is None or wanted.marker.evaluate({"extra": ""})):
            installed.add(name)
            waiting += requires(name) or []
    owners = packages_distributions()
    absent = [module for module, names in owners.items() if installed.isdisjoint(map(canonicalize_name, names))]
    assert {"torch", "transformers", "streamlit", "scipy"} <= set(absent)
    return f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
