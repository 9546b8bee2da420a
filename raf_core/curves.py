"""Learning curves: the live parser fitted on growing parts of its rows."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from raf_core.analysis.power_law import USUAL_SLOPE, slope_between
from raf_core.data.bank import example_values
from raf_core.data.examples import Example
from raf_core.data.frames import same_frame
from raf_core.parser import Parser

_FEWEST_ROWS, _SCORED = 40, 300
_TIMES = 4


def growing_order(examples: Sequence[Example], seed: int = 0) -> list[Example]:
    """The rows, shuffled so that every prefix has each scenario in about its share of the whole."""
    chance, groups = random.Random(seed), defaultdict(list)
    for example in chance.sample(list(examples), len(examples)):
        groups[example.gold.scenario].append(example)
    places = [((rank + chance.random()) / len(rows), row) for rows in groups.values() for rank, row in enumerate(rows)]
    return [row for _, row in sorted(places, key=lambda place: place[0])]


def fit_part(parser: Parser, rows: Sequence[Example]) -> Parser:
    """The parser untrained, with only these of its rows, and none of the values that the others show."""
    shown = example_values(parser.rows)
    values = {
        slot: tuple(v for v in texts if v not in shown.get(slot, ())) for slot, texts in parser.bank.values.items()
    }
    return parser.refit(rows, replace(parser.bank, values=values))


def measure_slope(parser: Parser) -> float:
    """How fast mistakes fall with rows: from a quarter of the parser's rows to all, on rows that neither has seen."""
    order = growing_order(parser.rows)
    if len(order) < _FEWEST_ROWS:
        return USUAL_SLOPE
    part, scored = order[: len(order) // _TIMES], order[len(order) // _TIMES :][-_SCORED:]
    smaller, larger = (
        sum(
            not same_frame(row.text, row.gold, one.frame)
            for row, one in zip(scored, each.predict(scored, held_out=True), strict=True)
        )
        for each in (fit_part(parser, part), parser)
    )
    return slope_between(smaller, larger, _TIMES)
