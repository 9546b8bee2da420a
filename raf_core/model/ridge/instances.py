"""The ridge's training instances: the train rows, and rows made from descriptions, values and phrasings.

Every choice is by a hash of what it is about, so that an edit changes few instances and an undo brings back the same.
"""

from __future__ import annotations

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, NamedTuple

import regex

from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.descriptions import automatic_description, first_sentence, split_examples
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.data.notation import read_scenario
from raf_core.knowledge.fillers import fillers, pick
from raf_core.knowledge.phrasings import generate_examples
from raf_core.knowledge.teaching import worded_rows

Kind = Literal["example", "description", "value", "phrasing"]

Path = tuple[str, ...]
"""The labels from a root intent's child down to a leaf slot."""


class Origin(NamedTuple):
    """What an author wrote: an example with its id, a phrasing's template, a description or a slot's value."""

    kind: Kind
    text: str
    label: str
    id: str | None = None


@dataclass(frozen=True)
class Instance:
    """A row to learn from. ``example`` is the text of the example that it was made of, if it was made of one."""

    row: Example
    origin: Origin
    example: str | None = None

    @property
    def kind(self) -> str:
        return self.origin.kind


@lru_cache(maxsize=262_144)
def rank(*about: str) -> int:
    """A number that is as good as random, and always the same for the same things."""
    return zlib.crc32(" ".join(about).encode()) * 0x9E3779B97F4A7C15 % 2**64 >> 32


def make_instances(rows: Sequence[Example], bank: Bank, config: Config) -> list[Instance]:
    generated, limits, words = worded_rows(generate_examples(bank)), config.ridge, config.words
    instances = [Instance(row, Origin("example", row.text, row.gold.label, row.id), row.text) for row in rows]
    instances += [Instance(row, Origin("phrasing", (row.meta or {})["phrasing"], row.gold.label)) for row in generated]
    marked: defaultdict[str, list[str]] = defaultdict(list)
    carriers: defaultdict[str, list[Instance]] = defaultdict(list)
    for instance in instances:
        for leaf in (leaf for leaf in instance.row.gold.leaves() if leaf.start != leaf.end):
            carriers[leaf.label].append(instance)
            marked[leaf.label].append(leaf.text_in(instance.row.text).casefold())
    hosts, uses = _hosts(tuple(sorted({*bank.scenarios, *(row.gold.scenario for row in generated)})))
    slots = sorted({slot for paths in hosts.values() for slot in paths})
    # A song called "Play" would teach that the verb is one.
    said = {word for instance in instances for word in instance.row.text.casefold().split()}
    said -= {word for texts in marked.values() for text in texts for word in text.split()}
    values = {
        slot: _values(bank, slot, said.union(marked[slot]), bool(marked[slot]))[: limits.values_per_slot]
        for slot in slots
    }
    described = {}
    for root, paths in hosts.items():
        mentions = {value.casefold(): paths[slot] for slot in sorted(paths) for value in (*marked[slot], *values[slot])}
        meaning, named = split_examples(bank.describe(root))
        texts = dict.fromkeys([first_sentence(meaning), meaning, automatic_description(root), *named])
        described[root] = [Example(text, Frame(root, _mentioned(text, mentions))) for text in texts]
        instances += [Instance(row, Origin("description", bank.describe(root), root)) for row in described[root]]
    for slot in slots:
        for number, value in enumerate(values[slot] if len(carriers[slot]) < limits.enough_rows else ()):
            origin = Origin("value", value, slot)
            if carriers[slot]:
                carrier = max(carriers[slot], key=lambda instance: rank(value, instance.row.text))
                instances.append(Instance(_spliced(carrier.row, slot, value, values), origin, carrier.example))
            if len(carriers[slot]) < limits.few_rows and number < limits.sketches_per_slot:
                root = _host(uses[slot], value)
                instances.append(
                    Instance(_sketch(described[root][0], hosts[root], slot, value, values, words.links), origin)
                )
    return instances


@lru_cache(maxsize=4)
def _hosts(scenarios: tuple[str, ...]) -> tuple[dict[str, dict[str, Path]], dict[str, Counter[str]]]:
    """For each root intent and each of its leaf slots, the shortest path of labels down to that slot.

    Then, for each slot and root intent, how many scenarios have both.
    """
    hosts: dict[str, dict[str, Path]] = {}
    uses: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def visit(node: Frame, path: Path, paths: dict[str, Path]) -> None:
        if node.is_leaf:
            paths[node.label] = min(paths.get(node.label, path), path, key=lambda path: (len(path), path))
        for child in node.children:
            visit(child, (*path, child.label), paths)

    for tree in map(read_scenario, sorted(scenarios)):
        visit(tree, (), hosts.setdefault(tree.label, {}))
        for slot in {leaf.label for leaf in tree.leaves()}:
            uses[slot][tree.label] += 1
    return hosts, uses


def _host(uses: Counter[str], value: str) -> str:
    """An intent to say the value under. One with twice the scenarios that have its slot is twice as likely."""
    return max(uses, key=lambda root: (rank(value, root) / 2**32) ** (1 / uses[root]))


def _values(bank: Bank, slot: str, shown: set[str], has_rows: bool) -> list[str]:
    """Things that fill a slot and that no row shows; the slot's description, if nothing at all is known."""
    named = split_examples(bank.describe(slot))
    values = [value for value in fillers(bank, slot) if value.casefold() not in shown and value.strip()]
    if has_rows and values == [first_sentence(named[0])]:
        return []
    return sorted(values, key=lambda value: (value not in named[1], rank(value), value))


def _mentioned(text: str, values: Mapping[str, Path]) -> tuple[Frame, ...]:
    """The slots whose values are words of a description, as "music" may be in "play some music"."""
    words = regex.finditer(r"\w+", text)
    return tuple(_nested(values[word[0].casefold()], *word.span()) for word in words if word[0].casefold() in values)


def _sketch(
    described: Example,
    paths: Mapping[str, Path],
    slot: str,
    value: str,
    values: Mapping[str, Sequence[str]],
    links: Sequence[str],
) -> Example:
    """A rough utterance: an intent's description, and then this value beside one of another slot."""
    said = [(slot, value)]
    if others := [other for other in paths if other != slot and values[other] and len(paths[other]) == 1]:
        other = pick(others, value)
        said.insert(rank("order", value) % 2, (other, pick(values[other], value)))
    text, children = described.text, list(described.gold.children)
    for label, words in said:
        if rank("link", value, label) % 2 and words.split()[0] not in links:
            text += f" {pick(links, value + label)}"
        children.append(_nested(paths[label], len(text) + 1, len(text) + 1 + len(words)))
        text += f" {words}"
    return Example(text, Frame(described.gold.label, tuple(children)))


def _nested(path: Path, start: int, end: int) -> Frame:
    return Frame(path[0], (_nested(path[1:], start, end),) if path[1:] else (), start, end)


def _spliced(row: Example, slot: str, value: str, values: Mapping[str, Sequence[str]]) -> Example:
    """The row with this value in its slot, and known values in its others."""
    text, frame = row.text, row.gold
    for leaf in reversed(row.gold.leaves()):
        start, end = leaf.start or 0, leaf.end or 0
        if start != end and (leaf.label == slot or values.get(leaf.label)):
            words = value if leaf.label == slot else pick(values[leaf.label], value)
            text = text[:start] + words + text[end:]
            frame = _moved(frame, end, len(words) - (end - start))
    return Example(text, frame)


def _moved(node: Frame, after: int, by: int) -> Frame:
    start, end = (place if place is None or place < after else place + by for place in (node.start, node.end))
    return replace(node, children=tuple(_moved(child, after, by) for child in node.children), start=start, end=end)
