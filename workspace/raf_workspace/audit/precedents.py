"""How the rest of the data annotates words like a suspect example's, for a reviewer to judge by.

These are found by wording, not in a run's space: a run that has memorised a wrong frame puts the example among
others with that frame, which would only seem to confirm it.
"""

from __future__ import annotations

from itertools import pairwise

from raf_core.audit.differences import compare_frames
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.data.words import WordCutter
from raf_workspace.data.examples import ExampleFilter, StoredExample, find_examples
from raf_workspace.storage.store import Store

_SEARCHES, _PER_SEARCH = 10, 40


def precedents(store: Store, example: Example, suggested: Frame, count: int = 4) -> list[StoredExample]:
    """Other examples of its domain: those with the disputed words first, then those that share the most words."""
    cut = WordCutter()

    def pieces(text: str) -> set[str]:
        words = cut(text)
        pairs = ((start, end) for (start, _), (_, end) in pairwise(words))
        return {text[start:end].casefold() for start, end in (*words, *pairs)}

    nodes = (
        node for each in compare_frames(example.text, example.gold, suggested) for node in (each.given, each.suggested)
    )
    disputed = {node.text_in(example.text).casefold() for node in nodes if node and node.is_leaf} - {""}
    own = pieces(example.text)
    matches: dict[str, StoredExample] = {}
    for piece in [*sorted(disputed), *sorted(own, key=lambda piece: (-len(piece), piece))][:_SEARCHES]:
        wanted = ExampleFilter(search=piece, domain=example.domain, labelled=True)
        matches |= {
            row.id: row for row in find_examples(store, wanted, limit=_PER_SEARCH).items if row.id != example.id
        }

    def likeness(row: StoredExample) -> tuple[bool, float]:
        theirs = pieces(row.text)
        return any(piece in row.text.casefold() for piece in disputed), len(own & theirs) / len(own | theirs)

    return sorted(matches.values(), key=likeness, reverse=True)[:count]
