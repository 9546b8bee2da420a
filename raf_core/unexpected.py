"""Describing an error that has no message of its own."""

from __future__ import annotations

from contextlib import suppress


def describe_unexpected(error: BaseException) -> str:
    """The error, and the libraries that are not as the workbench requires, since those are its likeliest cause."""
    from importlib import metadata

    from raf_core.portable.bootstrap import pip_command, unmet

    said, wanted = f"{type(error).__name__}: {error}".rstrip("."), []
    with suppress(metadata.PackageNotFoundError):  # A job file runs where the workbench is not installed.
        wanted = unmet(metadata.requires("raf-workbench") or [])
    if wanted:
        return f"{said}. A library is missing, too old or too new, which may be why. Run: {pip_command(wanted)}"
    return f"{said}."
