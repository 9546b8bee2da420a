"""Training rows generated from phrasings. They are made when needed, and never stored."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from random import Random

from raf_core.data.bank import Bank
from raf_core.data.examples import Example, make_example
from raf_core.data.frames import Frame
from raf_core.data.limits import MAX_UTTERANCE_LENGTH
from raf_core.data.rules import references, used_rules
from raf_core.data.slots import SlotSpec
from raf_core.data.templates import ANY_WORDS, Group, Implied, Node, Range, Rule, Slot, read_template
from raf_core.errors import FrameError
from raf_core.knowledge.fillers import fillers, pick
from raf_core.knowledge.typed_spans import PREPOSITIONS

ROWS_PER_TEMPLATE = 10
MAX_GENERATED = 2_000
"""Templates share this many rows, but each gives at least one."""

_WIDEST_CHOICE = 4  # times the rows of a template, for one whose choices need more rows to all be used
_NUMBERS_OF_A_RANGE = 12
_LONGEST_WORDING = 4 * MAX_UTTERANCE_LENGTH  # pieces

Wording = tuple[str | Slot | Implied, ...]
"""One way through a template."""


def generate_examples(bank: Bank, rows_per_template: int = ROWS_PER_TEMPLATE) -> list[Example]:
    """Distinct labelled rows from the bank's phrasings, each with its template in ``meta["phrasing"]``.

    The same bank gives the same rows. Editing a template changes only its own, and a new value only those it fills.
    """
    most = max(1, MAX_GENERATED // max(1, len(bank.phrasings)))
    pool = lru_cache(maxsize=None)(lambda label, source: _fillers(bank, label, source))
    rows: dict[Example, None] = {}
    for intent, template in bank.phrasings:
        slots = dict.fromkeys((n.label, n.source) for n in references(template, bank.rules) if isinstance(n, Slot))
        options, rules = tuple((slot, pool(*slot)) for slot in slots), tuple(used_rules(template, bank.rules).items())
        rows.update(dict.fromkeys(_rows(intent, template, rules, options, min(rows_per_template, most), most)))
    return list(rows)


def expansions(template: str, bank: Bank, n: int = 5) -> list[Example]:
    """The first ``n`` rows that a template would give in this bank, for a preview. Raises ``TemplateError``."""
    return generate_examples(replace(bank, phrasings=(("IN:PREVIEW", template),)), max(n, ROWS_PER_TEMPLATE))[:n]


def _fillers(bank: Bank, label: str, source: Range | str) -> tuple[str, ...]:
    if isinstance(source, Range):
        steps = int((source.high - source.low) / source.step)
        # Small numbers are the commonest.
        taken = dict.fromkeys(round(steps * (at / _NUMBERS_OF_A_RANGE) ** 2) for at in range(_NUMBERS_OF_A_RANGE + 1))
        return tuple(f"{source.low + step * source.step:.12g}" for step in taken)
    if source == ANY_WORDS:
        return fillers(replace(bank, slots={label: SlotSpec("free-text")}), label)
    return fillers(bank, source)


@lru_cache(maxsize=16_384)
def _rows(
    intent: str,
    template: str,
    rules: tuple[tuple[str, str], ...],
    options: tuple[tuple[tuple[str, Range | str], tuple[str, ...]], ...],
    wanted: int,
    most: int,
) -> tuple[Example, ...]:
    rows, pools = [], dict(options)
    places = {node: at for at, node in enumerate(references(template, dict(rules)))}
    for number, wording in enumerate(_wordings(template, dict(rules), wanted, min(most, wanted * _WIDEST_CHOICE))):
        text, leaves = "", []
        for piece in wording:
            if isinstance(piece, str):
                text += piece.lstrip() if text[-1:] in ("", " ") else piece
            elif isinstance(piece, Implied):
                leaves.append(Frame(piece.label, value=piece.value))
            else:
                seed = f"{number} {places.get(piece)} {template}"
                filler = pick(_fitting(text, pools[piece.label, piece.source]), seed)
                leaves.append(Frame(piece.label, (), len(text), len(text) + len(filler)))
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


def _wordings(template: str, rules: Mapping[str, str], wanted: int, most: int) -> Iterator[Wording]:
    """``wanted`` ways through the template, and up to ``most`` while some choice of its own has not been used."""
    random = Random(template)
    uses: Counter[Group] = Counter()

    def is_unused(node: Node) -> bool:
        return isinstance(node, Group) and (not uses[node] or any(map(is_unused, node.items)))

    def walk(node: Node) -> Iterator[str | Slot | Implied]:
        if isinstance(node, Rule):
            yield from walk(read_template(rules[node.name]).root) if node.name in rules else ()
        elif not isinstance(node, Group):
            yield node
        elif node.kind == "choice":
            uses[node] += 1
            yield from walk(max(node.items, key=lambda item: (is_unused(item), random.random())))
        else:
            uses[node] += 1
            gap = " " * (node.kind == "any order")
            yield gap  # Even an empty one counts towards the length at which a walk is stopped.
            for item in random.sample(node.items, len(node.items)) if gap else node.items:
                yield from walk(item)
                yield gap

    root = read_template(template).root
    for number in range(most):
        if number >= wanted and not is_unused(root):
            return
        # Rules that each use the next several times multiply.
        if len(wording := tuple(islice(walk(root), _LONGEST_WORDING))) < _LONGEST_WORDING:
            yield wording
