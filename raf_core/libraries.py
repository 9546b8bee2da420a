"""Whether the installed libraries are those required. A job file runs this first, so it imports nothing of ours."""

from __future__ import annotations

from contextlib import suppress


def unmet(requirements: list[str]) -> list[str]:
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


def pip_command(requirements: list[str]) -> str:
    return "pip install " + " ".join(f'"{line}"' for line in requirements)


def describe_unexpected(error: BaseException) -> str:
    """The error, and the libraries that are not as the workbench requires, since those are its likeliest cause."""
    from importlib import metadata

    said, wanted = f"{type(error).__name__}: {error}".rstrip("."), []
    with suppress(metadata.PackageNotFoundError):  # A job file runs where the workbench is not installed.
        wanted = unmet(metadata.requires("raf-workbench") or [])
    if wanted:
        return f"{said}. A library is missing, too old or too new, which may be why. Run: {pip_command(wanted)}"
    return f"{said}."
