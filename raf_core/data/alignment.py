"""Find pieces of text in an utterance, for sources that give slots' words but no offsets."""

from collections.abc import Sequence

import regex

from raf_core.data.frames import squeeze

Span = tuple[int, int]
_INSIDE_WORD = regex.compile(r"(?<=[\p{L}\p{N}\p{M}])(?=[\p{L}\p{N}\p{M}])")
_SEARCH_STEPS = 20_000


def align(text: str, pieces: Sequence[str], *, in_order: bool) -> list[Span] | None:
    """A span for each piece, none overlapping, ignoring whitespace; None if there is no such placing.

    It prefers placings with the fewest ends inside a word, then the leftmost. An empty piece gets an
    empty span behind the piece before it.
    """
    offsets = [index for index, char in enumerate(text) if not char.isspace()]
    solid = squeeze(text)
    inside = {match.start() for match in _INSIDE_WORD.finditer(text)}
    options = []
    for piece in filter(None, map(squeeze, pieces)):
        occurrences, at = [], solid.find(piece)
        while at >= 0:
            start, end = offsets[at], offsets[at + len(piece) - 1] + 1
            occurrences.append(((start in inside) + (end in inside), (start, end)))
            at = solid.find(piece, at + 1)
        options.append(occurrences)
    placed = _in_order(options) if in_order else _in_any_order(options)
    if placed is None:
        return None
    remaining = iter(placed)
    spans: list[Span] = []
    for piece in pieces:
        spans.append(next(remaining) if squeeze(piece) else (spans[-1][1] if spans else 0,) * 2)
    return spans


def _in_order(options: list[list[tuple[int, Span]]]) -> list[Span] | None:
    # Each entry is the best placing of the pieces so far that ends at one occurrence: (end, cost, spans).
    placings: list[tuple[int, int, tuple[Span, ...]]] = [(0, 0, ())]
    for occurrences in options:
        extended, best, taken = [], None, 0
        for cost, span in occurrences:
            while taken < len(placings) and placings[taken][0] <= span[0]:
                best = placings[taken][1:] if best is None else min(best, placings[taken][1:])
                taken += 1
            if best is not None:
                extended.append((span[1], best[0] + cost, (*best[1], span)))
        placings = extended
    return list(min(placing[1:] for placing in placings)[1]) if placings else None


def _in_any_order(options: list[list[tuple[int, Span]]]) -> list[Span] | None:
    steps = 0

    def search(placed: list[Span]) -> list[Span] | None:
        nonlocal steps
        if len(placed) == len(options):
            return placed
        for _, (start, end) in sorted(options[len(placed)]):
            steps += 1
            if steps > _SEARCH_STEPS:
                return None
            free = all(end <= other_start or other_end <= start for other_start, other_end in placed)
            if free and (placing := search([*placed, (start, end)])) is not None:
                return placing
        return None

    return search([])
