"""When to stop reviewing, and how many wrong annotations are expected to remain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from raf_core.audit.findings import Finding, chance_of, severity
from raf_core.wording import plural

WORTH_ASKING, WORTH_KEEPING = 0.35, 0.15
"""The audit asks about a row with better than one chance in three of being wrong. It keeps weaker doubts too."""


@dataclass(frozen=True)
class Remaining:
    """How many wrong annotations are ``expected`` in all, and how many of them ``in_queue``.

    The audit ``is_done`` when no finding of any kind is worth a person's time.
    """

    expected: float
    in_queue: float
    is_done: bool

    @property
    def sentence(self) -> str:
        count = round(self.expected)
        amount = f"About {plural(count, 'wrong annotation')} probably remain{'s' if count == 1 else ''}"
        if not count:
            return f"{'Done. ' if self.is_done else ''}Probably no wrong annotation remains."
        if self.in_queue:
            listed = max(1, round(self.in_queue))
            return f"{amount}, {listed:,} of them in these findings." if listed < count else f"{amount}."
        return f"{'Done. ' if self.is_done else ''}No row is likely enough to ask about. {amount} unseen."


def is_unlikely(finding: Finding) -> bool:
    """Whether it is expected to put too little right to be worth asking about."""
    return finding.kind in ("annotation_error", "underfit_scenario") and finding.score < severity(WORTH_ASKING)


def remaining(undecided: Sequence[Finding], unlisted: float) -> Remaining:
    """``unlisted`` is the number of wrong rows expected among those that have no finding."""
    errors = [finding for finding in undecided if finding.kind == "annotation_error"]
    listed = sum(chance_of(each) * len(each.examples) for each in errors)
    in_queue = sum(chance_of(each) * len(each.examples) for each in errors if not is_unlikely(each))
    return Remaining(listed + unlisted, in_queue, all(map(is_unlikely, undecided)))
