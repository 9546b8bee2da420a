"""The uses of an ambiguous phrase, in the order of the words around it."""

from __future__ import annotations

from typing import NamedTuple

from raf_core.audit.findings import Finding


class Line(NamedTuple):
    """An example's text, in three parts. ``side`` is the place of its reading among the finding's sides."""

    id: str
    side: int
    before: str
    words: str
    after: str


def concordance(finding: Finding, having: str = "") -> list[Line]:
    """The rows whose text has ``having``, in any case, by the word after the phrase and then the words before it."""
    lines = [
        Line(str(row.id), place, row.text[:start], row.text[start:end], row.text[end:])
        for place, side in enumerate(finding.sides)
        for row, (start, end) in zip(side.examples, side.spans, strict=False)
        if having.strip().casefold() in row.text.casefold()
    ]
    return sorted(lines, key=lambda it: (it.after.casefold().split()[:1], it.before.casefold().split()[::-1]))
