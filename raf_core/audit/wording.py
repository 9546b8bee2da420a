"""The small phrases that findings are written with."""

from collections.abc import Iterable, Sequence

from raf_core.data.examples import SPLITS, Example

_LONGEST_QUOTE = 60


def quote(text: str) -> str:
    """A user's words on one line, in quotation marks, cut short if need be."""
    words = " ".join(text.split())
    return f"“{words if len(words) <= _LONGEST_QUOTE else words[: _LONGEST_QUOTE - 1] + '…'}”"


def counted(number: int, noun: str = "row") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(parts: Sequence[str]) -> str:
    """``a, b and c``."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def by_split(examples: Iterable[Example]) -> dict[str, int]:
    """How many rows each split has, repeats included."""
    counts = dict.fromkeys(SPLITS, 0)
    for example in examples:
        counts[example.split] += example.count
    return counts
