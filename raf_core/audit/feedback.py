"""Learning from a review. Accepting one "A looks like B" raises the findings like it, and dismissing lowers them.

Each trait of a finding, such as its given label, has an unknown effect on the log odds that the finding is right. The
effects have normal priors, and one Newton step from zero estimates them all from the verdicts.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import exp, sqrt

import numpy as np

from raf_core.audit.differences import compare_frames
from raf_core.audit.findings import Finding, chance_of, severity

_VARIANCES = {"workspace": 0.25, "scenario": 0.5, "confusion": 0.5, "given": 0.3, "suggested": 0.3}
"""Of each kind of effect. They were chosen on drafts in other domains than those that the docs report."""
_LEAST_CHANCE = 0.01

_Trait = tuple[str, Hashable]


@dataclass(frozen=True)
class Feedback:
    """What verdicts have shown: the effect of each trait that they had."""

    effects: dict[_Trait, float]

    @classmethod
    def of(cls, verdicts: Sequence[tuple[Finding, bool]]) -> Feedback:
        """A verdict is a wrong annotation's finding, with the score that the audit gave it, and whether it held."""
        traits = [_traits(finding) for finding, _ in verdicts]
        columns = {trait: at for at, trait in enumerate(dict.fromkeys(trait for own in traits for trait in own))}
        having = np.zeros((len(traits), len(columns)))
        for row, own in zip(having, traits, strict=True):
            row[[columns[trait] for trait in own]] = list(own.values())
        chances = np.array([max(chance_of(finding), _LEAST_CHANCE) for finding, _ in verdicts])
        noise = 1 / (chances * (1 - chances))
        surprises = (np.array([held for _, held in verdicts]) - chances) * noise
        effects = having.T @ np.linalg.solve(having @ having.T + np.diag(noise), surprises)
        return cls(dict(zip(columns, effects.tolist(), strict=True)))

    @property
    def factor(self) -> float:
        """How many times likelier than the audit thought any row of this workspace is to be wrong."""
        return exp(self.effects.get(("workspace", None), 0) * sqrt(_VARIANCES["workspace"]))

    def rerank(self, findings: Iterable[Finding]) -> list[Finding]:
        """The findings in the same order, with updated scores."""
        return [self._rescored(it) if self.effects and it.kind == "annotation_error" else it for it in findings]

    def _rescored(self, finding: Finding) -> Finding:
        odds = exp(sum(self.effects.get(trait, 0) * size for trait, size in _traits(finding).items()))
        chance = chance_of(finding)
        return replace(finding, score=severity(chance * odds / (chance * odds + 1 - chance)), audited=finding.score)


def _traits(finding: Finding) -> dict[_Trait, float]:
    """Each with its prior's standard deviation. Several traits of one kind share that kind's variance."""
    kinds: defaultdict[str, set[Hashable]] = defaultdict(set, workspace={None}, scenario={finding.scenario})
    example = finding.examples[0]
    for each in compare_frames(example.text, example.gold, finding.guess) if finding.guess else ():
        given, suggested = (node and node.label for node in (each.given, each.suggested))
        kinds["confusion"].add((given, suggested))
        kinds["given"].add(given)
        kinds["suggested"].add(suggested)
    return {(kind, value): sqrt(_VARIANCES[kind] / len(own)) for kind, own in kinds.items() for value in own}
