"""Authored scenarios that no example uses."""

from collections.abc import Iterable, Iterator, Sequence

from raf_core.audit.findings import Finding, finding_key, severity
from raf_core.data.examples import Example
from raf_core.data.frames import worded
from raf_core.data.notation import read_scenario

KIND = "empty_scenario"


def find(examples: Sequence[Example], scenarios: Iterable[str]) -> Iterator[Finding]:
    used = {frame.scenario for example in examples for frame in (example.gold, worded(example.gold))}
    for scenario in sorted({read_scenario(source).scenario for source in scenarios} - used):
        reason = f"{scenario} has no example, so nothing shows whether the parser can find it."
        advice = "Write a few examples of it, or remove it."
        yield Finding(KIND, finding_key(KIND, scenario), severity(0.25), reason, advice, scenario=scenario)
