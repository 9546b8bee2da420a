"""Reranking findings after a review. Accepting one "A looks like B" raises the others, and dismissing lowers them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from math import exp

from raf_core.audit.differences import compare_frames
from raf_core.audit.findings import Finding, chance_of, severity

_SPREAD = 2.0
"""The variance, in log odds, of how much oftener one confusion is a real error than its findings' scores say."""


def rerank(findings: Iterable[Finding], verdicts: Sequence[tuple[Finding, bool]]) -> list[Finding]:
    """The findings in the same order, with updated scores. A verdict is a finding and whether it was accepted."""
    surprise: defaultdict[Hashable, float] = defaultdict(float)
    weight: defaultdict[Hashable, float] = defaultdict(float)
    for finding, held in verdicts:
        for confusion in _confusions(finding):
            chance = chance_of(finding)
            surprise[confusion] += held - chance
            weight[confusion] += chance * (1 - chance)

    def rescored(finding: Finding) -> Finding:
        known = [confusion for confusion in _confusions(finding) if confusion in surprise]
        if not known:
            return finding
        odds = exp(sum(surprise[each] / (weight[each] + 1 / _SPREAD) for each in known) / len(known))
        chance = chance_of(finding)
        return replace(finding, score=severity(chance * odds / (chance * odds + 1 - chance)))

    return list(map(rescored, findings) if surprise else findings)


def _confusions(finding: Finding) -> set[Hashable]:
    """The (given, predicted) labels at the first difference between the row's frame and the parser's."""
    if finding.guess is None:
        return set()
    differences = compare_frames(finding.examples[0].text, finding.examples[0].gold, finding.guess)
    return {(each.given and each.given.label, each.suggested and each.suggested.label) for each in differences[:1]}
