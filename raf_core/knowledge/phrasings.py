"""Training rows generated from phrasings. They are made when needed, and never stored."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from random import Random
from typing import TYPE_CHECKING

from raf_core.data.bank import Bank
from raf_core.data.examples import Example, make_example
from raf_core.data.frames import Frame
from raf_core.data.slots import SlotSpec
from raf_core.data.templates import read_template
from raf_core.errors import FrameError
from raf_core.knowledge.fillers import fillers, pick
from raf_core.knowledge.typed_spans import PREPOSITIONS

if TYPE_CHECKING:
    from hassil import Expression

ROWS_PER_TEMPLATE = 10
MAX_GENERATED = 2_000
"""Templates share this many rows, but each gives at least one."""

_WIDEST_CHOICE = 4  # times the rows of a template, for one whose choices need more rows to all be used

Wording = tuple[str | int, ...]
"""One way through a template: plain text, and slots by their index in the template's labels."""


def generate_examples(bank: Bank, rows_per_template: int = ROWS_PER_TEMPLATE) -> list[Example]:
    """Distinct labelled rows from the bank's phrasings, each with its template in ``meta["phrasing"]``.

    The same bank gives the same rows. Editing a template changes only its own, and a new value only those it fills.
    """
    most = max(1, MAX_GENERATED // max(1, len(bank.phrasings)))
    labels = {label for _, template in bank.phrasings for label in read_template(template).labels}
    pools = {label: fillers(bank, label) for label in labels}
    rows: dict[Example, None] = {}
    for intent, template in bank.phrasings:
        options = tuple(pools[label] for label in read_template(template).labels)
        rows.update(dict.fromkeys(_rows(intent, template, options, min(rows_per_template, most), most)))
    return list(rows)


def expansions(
    template: str, slots: Mapping[str, SlotSpec], n: int = 5, values: Mapping[str, Sequence[str]] | None = None
) -> list[Example]:
    """The first ``n`` rows that a template would give, for a preview. Raises ``TemplateError``."""
    examples = {label: tuple(texts) for label, texts in (values or {}).items()}
    bank = Bank((), values=examples, slots=slots, phrasings=(("IN:PREVIEW", template),))
    return generate_examples(bank, max(n, ROWS_PER_TEMPLATE))[:n]


@lru_cache(maxsize=4096)
def _rows(
    intent: str, template: str, options: tuple[tuple[str, ...], ...], wanted: int, most: int
) -> tuple[Example, ...]:
    labels, rows = read_template(template).labels, []
    for number, wording in enumerate(_wordings(template, wanted, min(most, wanted * _WIDEST_CHOICE))):
        text, leaves = "", []
        for piece in wording:
            if isinstance(piece, str):
                text += piece.lstrip() if text[-1:] in ("", " ") else piece
            else:
                filler = pick(_fitting(text, options[piece]), f"{number} {piece} {template}")
                leaves.append(Frame(labels[piece], (), len(text), len(text) + len(filler)))
                text += filler
        try:
            rows.append(make_example(text.rstrip(), Frame(intent, tuple(leaves)), meta={"phrasing": template}))
        except FrameError:  # Everything in it was optional, or it came out longer than an utterance may be.
            continue
    return tuple(rows)


def _fitting(before: str, options: Sequence[str]) -> Sequence[str]:
    """After "at", a filler does not bring a preposition of its own."""
    if before.lower().rstrip().rpartition(" ")[2] not in PREPOSITIONS:
        return options
    return [option for option in options if option.partition(" ")[0] not in PREPOSITIONS] or options


def _wordings(template: str, wanted: int, most: int) -> Iterator[Wording]:
    """``wanted`` ways through the template, and up to ``most`` while some choice has not been used."""
    from hassil import Alternative, Group, ListReference, Permutation, TextChunk

    random = Random(template)
    uses: Counter[int] = Counter()

    def unused(node: Expression) -> int:
        return (not uses[id(node)]) + (sum(map(unused, node.items)) if isinstance(node, Group) else 0)

    def walk(node: Expression) -> Iterator[str | int]:
        uses[id(node)] += 1
        if isinstance(node, TextChunk):
            yield node.original_text
        elif isinstance(node, ListReference):
            yield int(node.list_name)
        elif isinstance(node, Alternative):
            yield from walk(max(node.items, key=lambda item: (unused(item) > 0, random.random())))
        elif isinstance(node, Group):
            for item in random.sample(node.items, len(node.items)) if isinstance(node, Permutation) else node.items:
                yield from walk(item)

    root = read_template(template).expression
    for number in range(most):
        if number >= wanted and not unused(root):
            return
        yield tuple(walk(root))
