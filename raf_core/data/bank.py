"""The bank: the scenarios that a parser chooses among, with their labels' descriptions and values."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from typing import Any

from raf_core.data.descriptions import automatic_description
from raf_core.data.examples import Example
from raf_core.data.expectations import Expectation
from raf_core.data.frames import INTENT, SLOT, Frame
from raf_core.data.notation import read_scenario
from raf_core.data.signatures import Signature
from raf_core.data.slots import SlotSpec
from raf_core.errors import KnowledgeError
from raf_core.wording import quoted

VALUES_PER_SLOT = 20
DEFAULT_LOCALE = "en-US"


@dataclass(frozen=True)
class Bank:
    """Scenarios in canonical bracket form, handmade descriptions by label, and example values by slot.

    The rest is what authors know: what may fill ``slots``, ``phrasings`` as (intent, template), the ``rules``
    that they use, the ``off_topic`` intents, whose utterances a parser declines, the ``locale``, and the intents'
    ``signatures``.
    """

    scenarios: tuple[str, ...]
    descriptions: Mapping[str, str] = field(default_factory=dict, hash=False)
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    slots: Mapping[str, SlotSpec] = field(default_factory=dict, hash=False)
    phrasings: tuple[tuple[str, str], ...] = ()
    off_topic: tuple[str, ...] = ()
    rules: Mapping[str, str] = field(default_factory=dict, hash=False)
    locale: str = DEFAULT_LOCALE
    signatures: Mapping[str, Signature] = field(default_factory=dict, hash=False)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Every label that a scenario uses, sorted."""
        return tuple(sorted({node.label for scenario in self.scenarios for node in read_scenario(scenario).walk()}))

    @cached_property
    def takes(self) -> dict[str, tuple[str, ...]]:
        """Each root intent's leaf slots, at any depth."""
        slots: dict[str, dict[str, None]] = {
            intent: dict.fromkeys(it.by_slot) for intent, it in self.signatures.items()
        }
        for tree in map(read_scenario, self.scenarios):
            slots.setdefault(tree.label, {}).update(dict.fromkeys(leaf.label for leaf in tree.leaves()))
        return {intent: tuple(own) for intent, own in sorted(slots.items())}

    def is_signed(self, frame: Frame) -> bool:
        """Whether the frame is one that its intent's signature stands for."""
        return frame.label in self.signatures and self.signatures[frame.label].allows(frame)

    def named(self, name: str, prefix: str) -> list[str]:
        """The labels that a name means: a label with or without its prefix, or the name of a tool or an argument."""
        return self._names.get(prefix + name.strip().removeprefix(prefix), [])

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        names = {label: [label] for label in (*self.labels, *self.slots, *(intent for intent, _ in self.phrasings))}
        for intent, signature in self.signatures.items():
            aliases = [(SLOT + each.name, each.slot) for each in signature.arguments]
            for alias, label in [*aliases, *([(INTENT + signature.tool["name"], intent)] if signature.tool else [])]:
                names[alias] = list(dict.fromkeys([*names.get(alias, ()), label]))
        return names

    def expecting(self, slots: Iterable[str] | str = (), intents: Iterable[str] | str = ()) -> Expectation:
        """The context that these names mean. Raises ``KnowledgeError`` for one that the parser does not know."""
        found: dict[str, list[str]] = {SLOT: [], INTENT: []}
        for prefix, names in zip(found, Expectation.of(slots, intents), strict=True):
            for name in names:
                if not (labels := self.named(name, prefix)):
                    known = [each[3:] for each in self._names if each.startswith(prefix)]
                    near = get_close_matches(name.removeprefix(prefix), known, 1)
                    advice = f"Did you mean {near[0]}?" if near else "Name one that a scenario has."
                    raise KnowledgeError(
                        f"There is no {'slot' if prefix == SLOT else 'intent'} {quoted(name)}. {advice}"
                    )
                found[prefix] += labels
        return Expectation.of(*found.values())

    def opened(self, expected: Expectation) -> Expectation:
        """The context in this bank's labels. If it names no intent, those that take an expected slot are open."""
        if not expected:
            return expected
        slots = {label for name in expected.slots for label in self.named(name, SLOT)}
        intents = [label for name in expected.intents for label in self.named(name, INTENT) if label in self.takes]
        intents = intents or [intent for intent, own in self.takes.items() if not slots.isdisjoint(own)]
        return Expectation.of(slots.intersection(slot for intent in intents for slot in self.takes[intent]), intents)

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
            "signatures": {intent: each.to_dict() for intent, each in self.signatures.items()},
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
            {intent: Signature.from_dict(each) for intent, each in data.get("signatures", {}).items()},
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
    signatures: Mapping[str, Signature] | None = None,
) -> Bank:
    """The scenarios of the train rows and of the signatures, plus the given ones.

    A slot's example values are the first phrases that it lists, then the given ``values``, then the rows' own.
    """
    labelled = [example for example in train if example.frame]
    known = {example.gold.scenario for example in labelled} | {read_scenario(source).scenario for source in scenarios}
    signed = dict(sorted((signatures or {}).items()))
    booleans = {label for label, spec in (slots or {}).items() if spec.type == "boolean"}
    known.update(scenario for intent, each in signed.items() for scenario in each.scenarios(intent, booleans))
    merged = example_values(labelled)
    specs = {label: spec for label, spec in sorted((slots or {}).items()) if spec != SlotSpec()}
    listed = {label: islice(spec.phrases, VALUES_PER_SLOT) for label, spec in specs.items() if spec.phrases}
    for label, handmade in [*(values or {}).items(), *listed.items()]:
        merged[label] = tuple(dict.fromkeys([*handmade, *merged.get(label, ())]))
    templates = tuple(sorted({(intent, template) for intent, template in phrasings}))
    stated = specs, templates, tuple(sorted(set(off_topic))), dict(sorted((rules or {}).items())), locale
    return Bank(tuple(sorted(known)), dict(descriptions or {}), merged, *stated, signed)
