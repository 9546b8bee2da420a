"""Choosing what to learn from when there is more than a fit may hold, which is what bounds its cost."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from raf_core.data.examples import Example
from raf_core.model.decoding.inventory import labels_of
from raf_core.model.ridge.instances import rank

MAX_ROWS, MAX_SENTENCES, MAX_WORDS = 2_400, 3_000, 4_500
_RECENT_ROWS, _BY_HAND = 60, 25


def by_priority(rows: Sequence[Example]) -> list[int]:
    """The rows' places, so that any first part of them has the latest edits, and every label by the root of its count.

    Counts are rounded to powers of two, so one more row seldom moves the others.
    """
    scenarios = Counter(row.gold.scenario for row in rows)
    uses: Counter[str] = Counter()
    for scenario, count in scenarios.items():
        uses.update(dict.fromkeys(labels_of(scenario), count))
    rarest = {each: min(labels_of(each), key=lambda label: (uses[label].bit_length(), label)) for each in scenarios}
    strata: defaultdict[str, list[tuple[int, str, str, int]]] = defaultdict(list)
    for place, row in enumerate(rows):
        strata[rarest[row.gold.scenario]].append((rank(row.text), row.text, row.gold.scenario, place))
    recent = _recent(rows)
    ranked = [
        (member[-1] not in recent, turn / 2 ** (len(members).bit_length() / 2), member)
        for members in strata.values()
        for turn, member in enumerate(sorted(members))
    ]
    return [member[-1] for *_, member in sorted(ranked)]


def choose_rows(rows: Sequence[Example]) -> list[Example]:
    return [rows[place] for place in by_priority(rows)[:MAX_ROWS]]


def _recent(rows: Sequence[Example]) -> set[int]:
    """The rows of the latest small edits. A workspace's rows have the ``version`` of the change that wrote them."""
    versions = [getattr(row, "version", 0) for row in rows]
    sizes = Counter(versions)
    edited = [(version, place) for place, version in enumerate(versions) if version and sizes[version] <= _BY_HAND]
    return {place for _, place in sorted(edited)[-_RECENT_ROWS:]}
