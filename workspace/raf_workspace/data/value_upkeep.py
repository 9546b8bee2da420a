"""Checking slots' lists against the annotations: missing phrases, and phrases listed for two values."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.data.slots import SlotSpec
from raf_core.knowledge.folding import phrase_key
from raf_core.knowledge.resolving import fits_pattern, is_readable, look_up
from raf_workspace.data.bank import read_bank
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.values import Value, find_values
from raf_workspace.storage.store import Store


@dataclass(frozen=True)
class Unlisted:
    """Words that the examples ``ids`` give a slot, and that its list lacks.

    ``canonical`` is what to list them under: the value that their annotations carry, else the words themselves.
    ``near`` is the canonical value of a listed phrase that they may be a typo or another spelling of.
    """

    slot: str
    phrase: str
    canonical: str
    ids: tuple[str, ...]
    near: str | None

    @property
    def examples(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class SharedPhrase:
    """A phrase that a slot lists for several canonical values, so that it resolves to none of them."""

    slot: str
    phrase: str
    values: tuple[Value, ...]


def suggest_values(store: Store, slot: str | None = None) -> list[Unlisted]:
    """The slot values in train rows that no list has, commonest first. Eval and test rows would leak."""
    rows = ExampleFilter(split="train", label=slot, labelled=True)
    return _unlisted(store, read_bank(store), rows, _is_worth_listing)


def outside_closed_lists(store: Store, slot: str | None = None) -> list[Unlisted]:
    """Annotated spans, of any split, that a closed slot does not allow, and so no parser will find."""
    bank = read_bank(store)
    closed = [label for label, spec in bank.slots.items() if spec.closed and slot in (None, label)]
    return [span for label in closed for span in _unlisted(store, bank, ExampleFilter(label=label), _is_outside)]


def shared_phrases(store: Store, slot: str | None = None) -> list[SharedPhrase]:
    """Phrases that mean two things in one slot, whatever their case, accents or spacing."""
    shared = []
    for label in read_bank(store).slots if slot is None else [slot]:
        alike: defaultdict[str, list[Value]] = defaultdict(list)
        for value in find_values(store, label, limit=None).items:
            alike[phrase_key(value.phrase)].append(value)
        shared += [
            SharedPhrase(label, values[0].phrase, tuple(values))
            for values in alike.values()
            if len(values) > 1 and len({value.canonical for value in values}) > 1
        ]
    return shared


def _unlisted(
    store: Store, bank: Bank, rows: ExampleFilter, is_wanted: Callable[[SlotSpec, str, str], bool]
) -> list[Unlisted]:
    uses: defaultdict[tuple[str, str], list[tuple[str, str, Frame]]] = defaultdict(list)
    for id, words, leaf in _spans(store, rows):
        uses[leaf.label, phrase_key(words)].append((id, words, leaf))
    unlisted = []
    for (label, _), spans in uses.items():
        spec = bank.slots.get(label, SlotSpec())
        ((phrase, _),) = Counter(words for _, words, _ in spans).most_common(1)
        if not is_wanted(spec, phrase, bank.locale):
            continue
        listed = look_up(spec, phrase, bank.locale)
        carried = Counter(leaf.value for _, _, leaf in spans if isinstance(leaf.value, str) and leaf.value.strip())
        canonical = carried.most_common(1)[0][0] if carried else phrase
        ids = tuple(dict.fromkeys(id for id, _, _ in spans))
        unlisted.append(Unlisted(label, phrase, canonical, ids, listed.value if listed else None))
    return sorted(unlisted, key=lambda span: (-span.examples, span.slot, span.phrase))


def _is_worth_listing(spec: SlotSpec, words: str, locale: str) -> bool:
    if spec.type != "text" or fits_pattern(spec, words):
        return False
    return (listed := look_up(spec, words, locale)) is None or listed.strength < 1


def _is_outside(spec: SlotSpec, words: str, locale: str) -> bool:
    return not is_readable(spec, words, locale)


def _spans(store: Store, rows: ExampleFilter) -> Iterator[tuple[str, str, Frame]]:
    for example in list_examples(store, rows):
        for leaf in example.gold.leaves():
            if rows.label in (None, leaf.label) and (words := " ".join(leaf.text_in(example.text).split())):
                yield example.id, words, leaf
