"""The bank: the scenarios that a parser chooses among, with their labels' descriptions and values."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from raf_core.data.descriptions import automatic_description
from raf_core.data.examples import Example
from raf_core.data.notation import read_scenario
from raf_core.data.slots import SlotSpec

VALUES_PER_SLOT = 20
DEFAULT_LOCALE = "en-US"


@dataclass(frozen=True)
class Bank:
    """Scenarios in canonical bracket form, handmade descriptions by label, and example values by slot.

    The rest is what authors know: what may fill ``slots``, ``phrasings`` as (intent, template), the ``rules``
    that they use, the ``off_topic`` intents, whose utterances a parser declines, and the ``locale``.
    """

    scenarios: tuple[str, ...]
    descriptions: Mapping[str, str] = field(default_factory=dict, hash=False)
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    slots: Mapping[str, SlotSpec] = field(default_factory=dict, hash=False)
    phrasings: tuple[tuple[str, str], ...] = ()
    off_topic: tuple[str, ...] = ()
    rules: Mapping[str, str] = field(default_factory=dict, hash=False)
    locale: str = DEFAULT_LOCALE

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Every label that a scenario uses, sorted."""
        return tuple(sorted({node.label for scenario in self.scenarios for node in read_scenario(scenario).walk()}))

    @property
    def templates(self) -> tuple[str, ...]:
        """The templates of the phrasings, and then those of the rules."""
        return (*(template for _, template in self.phrasings), *self.rules.values())

    def describe(self, label: str) -> str:
        """The label's handmade description, else its automatic one."""
        return self.descriptions.get(label) or automatic_description(label)

    def to_dict(self) -> dict[str, Any]:
        return {
            "scenarios": list(self.scenarios),
            "descriptions": dict(self.descriptions),
            "values": {label: list(texts) for label, texts in self.values.items()},
            "slots": {label: spec.to_dict() for label, spec in self.slots.items()},
            "phrasings": [list(phrasing) for phrasing in self.phrasings],
            "off_topic": list(self.off_topic),
            "rules": dict(self.rules),
            "locale": self.locale,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Bank:
        return cls(
            tuple(data["scenarios"]),
            dict(data["descriptions"]),
            {label: tuple(texts) for label, texts in data["values"].items()},
            {label: SlotSpec.from_dict(spec) for label, spec in data.get("slots", {}).items()},
            tuple((intent, template) for intent, template in data.get("phrasings", ())),
            tuple(data.get("off_topic", ())),
            dict(data.get("rules", {})),
            data.get("locale", DEFAULT_LOCALE),
        )


def example_values(examples: Iterable[Example]) -> dict[str, tuple[str, ...]]:
    """The commonest texts of each leaf slot, commonest first."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        for leaf in example.frame.leaves() if example.frame else ():
            if value := leaf.text_in(example.text):
                counts[leaf.label][value] += 1
    return {
        label: tuple(sorted(uses, key=lambda value: (-uses[value], value))[:VALUES_PER_SLOT])
        for label, uses in sorted(counts.items())
    }


def build_bank(
    train: Iterable[Example],
    scenarios: Iterable[str] = (),
    descriptions: Mapping[str, str] | None = None,
    values: Mapping[str, Iterable[str]] | None = None,
    *,
    slots: Mapping[str, SlotSpec] | None = None,
    phrasings: Iterable[tuple[str, str]] = (),
    off_topic: Iterable[str] = (),
    rules: Mapping[str, str] | None = None,
    locale: str = DEFAULT_LOCALE,
) -> Bank:
    """The scenarios of the train rows plus the given ones.

    A slot's example values are the first phrases that it lists, then the given ``values``, then the rows' own.
    """
    labelled = [example for example in train if example.frame]
    known = {example.gold.scenario for example in labelled} | {read_scenario(source).scenario for source in scenarios}
    merged = example_values(labelled)
    specs = {label: spec for label, spec in sorted((slots or {}).items()) if spec != SlotSpec()}
    listed = {label: islice(spec.phrases, VALUES_PER_SLOT) for label, spec in specs.items() if spec.phrases}
    for label, handmade in [*(values or {}).items(), *listed.items()]:
        merged[label] = tuple(dict.fromkeys([*handmade, *merged.get(label, ())]))
    templates = tuple(sorted({(intent, template) for intent, template in phrasings}))
    stated = specs, templates, tuple(sorted(set(off_topic))), dict(sorted((rules or {}).items())), locale
    return Bank(tuple(sorted(known)), dict(descriptions or {}), merged, *stated)
