"""Episodes that look like a user's first day: a schema, perhaps a few values, and none or a few rows."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

import regex

from prior.sources import Domain
from raf_core.data.bank import Bank, build_bank
from raf_core.data.descriptions import automatic_description, split_examples
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.data.sampling import sample_spis
from raf_core.data.slots import SlotSpec

QUERIES, _POOL, _LONGEST = 24, 500, 110
_SPIS = {0: 25, 1: 30, 2: 10, 3: 8, 5: 12, 10: 9, 25: 6}
_LEAD = regex.compile(r"\b(?:at|on|in|for|to|from|by|the|a|my) $", regex.I)
_OWN_LEAD = regex.compile(r"(?:at|on|in|for|to|from|by|the|a|my) (?=\S)", regex.I)
_WORD = regex.compile(r"\S")
_TYPED = regex.compile(r"^SL:(?:DATE_TIME.*|.*date|.*time)$")


@dataclass(frozen=True)
class Episode:
    """No query has the text of a row. ``fold`` is that of its domains."""

    fold: int
    rows: list[Example]
    bank: Bank
    queries: list[Example]


def episodes(domains: Sequence[Domain], count: int, seed: str) -> Iterator[Episode]:
    for number in range(count):
        chance = Random(f"{seed} {number}")
        # A domain with more rows has more labels, too.
        (domain,) = chance.choices(domains, [len(each.rows) for each in domains])
        others = [each for each in domains if each.fold == domain.fold and each.name[:3] == domain.name[:3]]
        joined = {each.name: each for each in [domain, *(others if chance.random() < 0.12 else [])]}.values()
        rows = [row for each in joined for row in each.rows if len(row.text) <= _LONGEST]
        rows = _reannotated(chance.sample(rows, min(len(rows), _POOL + QUERIES)), chance)
        wordings = {label: texts for each in joined for label, texts in each.wordings.items()}
        yield _episode(domain.fold, rows[QUERIES:], rows[:QUERIES], wordings, chance)


def _episode(
    fold: int, pool: list[Example], queries: list[Example], wordings: dict[str, list[str]], chance: Random
) -> Episode:
    (spis,) = chance.choices(list(_SPIS), list(_SPIS.values()))
    rows = sample_spis(pool, spis, chance.randrange(1000)) if spis else []
    if spis and chance.random() < 0.3:  # Rows from traffic, which need not cover the labels.
        rows = pool[: len(rows)]
    values: defaultdict[str, list[str]] = defaultdict(list)
    for row in pool:
        for leaf in row.gold.leaves():
            values[leaf.label] += filter(None, [leaf.text_in(row.text)])
    labels = sorted({node.label for row in (*pool, *queries) for node in row.gold.walk()})
    is_worded, named, listed = chance.random() < 0.7, chance.choice([0, 0, 0.4, 0.4, 1]), chance.choice([0] * 5 + [0.5])
    described, slots = {}, {}
    for label in labels:
        text = chance.choice(wordings.get(label, [""])) if is_worded else ""
        described[label] = split_examples(text or automatic_description(label))[0]
        if values[label] and chance.random() < named:
            examples = dict.fromkeys(chance.choices(values[label], k=chance.randint(2, 7)))
            described[label] += f", such as {', '.join(examples)}"
        if values[label] and chance.random() < listed:
            phrases = {each: each for each in chance.choices(values[label], k=chance.choice([5, 20, 200]))}
            slots[label] = SlotSpec("datetime") if _TYPED.match(label) else SlotSpec(phrases=phrases)
    scenarios, kind = {row.gold.scenario for row in (*pool, *queries)}, chance.random()
    if rows and kind < 0.4:
        scenarios = set()
    elif kind > 0.75:
        scenarios = schema_scenarios([row.gold for row in (*pool, *queries)])
    return Episode(fold, rows, build_bank(rows, scenarios, described, slots=slots), queries)


def schema_scenarios(frames: Sequence[Frame]) -> set[str]:
    """What a schema gives: each intent alone, and with each of its slots."""
    return {Frame(frame.label, own).scenario for frame in frames for own in [(), *zip(frame.children)]}


def _reannotated(rows: list[Example], chance: Random) -> list[Example]:
    """The rows by other conventions, so that the prior learns to follow the author's and not its sources'.

    No source puts two spans of one slot side by side, so a slot may be split after its first word.
    """
    if chance.random() < 0.06:
        return [replace(row, frame=Frame(row.gold.label)) for row in rows]
    if chance.random() < 0.6:
        return rows
    slots = sorted({leaf.label for row in rows for leaf in row.gold.leaves()})
    fates = {slot: chance.choice(["kept"] * 5 + ["dropped", "widened", "narrowed", "split"]) for slot in slots}
    rows = [replace(row, frame=_moved(row.gold, row.text, fates)) for row in rows]
    plain = Counter(word[0].lower() for row in rows for word in _plain_words(row))
    if plain and chance.random() < 0.5:
        word = chance.choice(plain.most_common(8))[0]
        rows = [_with_slot(row, word) for row in rows]
    return rows


def _moved(frame: Frame, text: str, fates: dict[str, str]) -> Frame:
    children, reached = [], 0
    for child in frame.children:
        fate, start = fates[child.label] if child.is_leaf else "kept", child.start or 0
        if fate == "widened" and (lead := _LEAD.search(text, reached, start)):
            start = lead.start()
        if fate == "narrowed" and (lead := _OWN_LEAD.match(text, start, child.end)):
            start = lead.end()
        if fate == "split" and (cut := text.find(" ", start, child.end or 0)) > start:
            children.append(replace(child, end=cut))
            start = _WORD.search(text, cut).start()
        children += [replace(child, start=start) if child.is_leaf else child] * (fate != "dropped")
        reached = child.end or reached
    return replace(frame, children=tuple(children))


def _plain_words(row: Example) -> list[regex.Match[str]]:
    spans = [(child.start or 0, child.end or 0) for child in row.gold.children]
    words = regex.finditer(r"\b\p{L}{5,}\b", row.text)
    return [word for word in words if not any(start < word.end() and word.start() < end for start, end in spans)]


def _with_slot(row: Example, word: str) -> Example:
    added = [Frame(f"SL:{word}_word", (), *each.span()) for each in _plain_words(row) if each[0].lower() == word]
    children = sorted([*row.gold.children, *added], key=lambda child: child.start or 0)
    return replace(row, frame=replace(row.gold, children=tuple(children)))
