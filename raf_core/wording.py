"""The small phrases that messages, findings and pages are written with."""

from collections.abc import Sequence


def plural(count: int, noun: str) -> str:
    """``1 example``, ``1,200 examples``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str, length: int = 60) -> str:
    """A user's words on one line, in quotation marks, cut short if need be."""
    words = " ".join(text.split())
    return f"“{words if len(words) <= length else words[: length - 1] + '…'}”"


def listed(parts: Sequence[str]) -> str:
    """``a, b and c``."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
