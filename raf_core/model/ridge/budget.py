"""Choosing what to fit when there is more than the ridge may hold. The choice follows from the rows alone."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Sequence

from raf_core.data.examples import Example
from raf_core.model.decoding.inventory import labels_of
from raf_core.model.ridge.instances import rank


def by_priority(rows: Sequence[Example], first: Container[str] = ()) -> list[int]:
    """The rows' places, so that in any first part of them a label has rows by the square root of its count.

    Rows with a text in ``first`` come before all others. Counts are rounded to powers of two, so that one more row
    seldom moves the rest.
    """
    scenarios = Counter(row.gold.scenario for row in rows)
    uses: Counter[str] = Counter()
    for scenario, count in scenarios.items():
        uses.update(dict.fromkeys(labels_of(scenario), count))
    rarest = {each: min(labels_of(each), key=lambda label: (uses[label].bit_length(), label)) for each in scenarios}
    texts = Counter(row.text for row in rows)
    strata = defaultdict(list)
    for place, row in enumerate(rows):
        # Only rows with the same text need their frames to put them in order.
        frame = repr(row.gold) if texts[row.text] > 1 else ""
        strata[rarest[row.gold.scenario]].append((rank(row.text), row.text, frame, place))
    ranked = [
        (member[1] not in first, turn / 2 ** (len(members).bit_length() / 2), member)
        for members in strata.values()
        for turn, member in enumerate(sorted(members))
    ]
    return [member[-1] for *_, member in sorted(ranked)]


def choose_rows(rows: Sequence[Example], limit: int, first: Container[str] = ()) -> list[Example]:
    return [rows[place] for place in by_priority(rows, first)[:limit]]
