"""Errors that users see. Each message says what is wrong, where, and what to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class RafError(Exception):
    """The root of every error that the workbench raises on purpose."""


class FrameError(RafError):
    """A frame or scenario is malformed, or does not fit its utterance."""


class PlacedError(RafError):
    """Something typed cannot be read. ``position`` is the code point in ``source`` where it goes wrong."""

    def __init__(self, problem: str, source: str, position: int) -> None:
        self.problem, self.source, self.position = problem, source, position
        before = source[max(0, position - 30) : position]
        excerpt = ("…" if position > 30 else "") + before + "▶" + source[position : position + 30]
        super().__init__(f"{problem} (character {position + 1}: {excerpt}{'…' if position + 30 < len(source) else ''})")


class NotationError(PlacedError, FrameError):
    """A bracket string cannot be read."""


class KnowledgeError(RafError):
    """A slot's type, phrase or pattern, or a phrasing, cannot be used."""


class PatternError(PlacedError, KnowledgeError):
    """A slot's regular expression cannot be used."""


class TemplateError(PlacedError, KnowledgeError):
    """A phrasing's template cannot be read."""


class FormatError(RafError):
    """A file cannot be read or written as a whole."""


class ModelError(RafError):
    """An encoder or a model folder cannot be loaded, or a parser cannot be trained."""


class Cancelled(RafError):
    """Raised by a progress callback to stop the work that called it."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)


@contextmanager
def reading_model(folder: Path) -> Iterator[None]:
    """Report whatever goes wrong in the block as damage to this model folder.

    The libraries that read its files raise plain exceptions, so nothing narrower can be caught.
    """
    try:
        yield
    except (ModelError, Cancelled, MemoryError, ImportError):
        raise
    except Exception as error:
        message = f"The model in {folder} is damaged ({error}). Restore it from a backup, or train again."
        raise ModelError(message) from error
