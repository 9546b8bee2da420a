"""Slices: sets of examples with something in common, on which a parser does much worse than on the rest.

Among thousands of slices some look bad by chance. So a slice is reported only if it looks worse than the worst one
does in 19 of 20 shuffles of the outcomes (the Westfall-Young permutation test). Each example counts once, since
its repeats are no further evidence.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from raf_core.analysis.clusters import name_clusters, words_in
from raf_core.data.examples import Example
from raf_core.data.frames import Frame, filling
from raf_core.wording import plural, quoted

Trait = tuple[str, str]
"""A kind (word, length, depth, value or cluster) and a title."""

_SMALLEST = 5
_SHUFFLES, _BY_CHANCE = 200, 0.05
_LEAST_GAP = 0.1
_MOST_SLICES = 8
_LENGTHS = (2, 3, 5, 7, 10, 14, 20)
_ROWS_PER_CLUSTER, _MOST_CLUSTERS = 30, 40


@dataclass(frozen=True)
class Slice:
    """``rows`` index the examples. The parser is right on ``exact_match`` of them, and on ``rest`` of the others.

    ``interval`` is the 95% Wilson interval of ``exact_match``.
    """

    kind: str
    title: str
    rows: tuple[int, ...]
    exact_match: float
    interval: tuple[float, float]
    rest: float


def find_traits(
    examples: Sequence[Example], train: Iterable[Example], vectors: np.ndarray | None = None
) -> dict[Trait, list[int]]:
    """The rows that have each trait. A value is unseen if no other text in ``train`` has it.

    ``vectors`` has a row for each example, to cluster them by.
    """
    taught = defaultdict(set)
    for example in train:
        for value in _values(example):
            taught[value].add(example.text)
    rows = defaultdict(list)
    for row, example in enumerate(examples):
        unseen = sorted({value[0] for value in _values(example) if not taught[value] - {example.text}})
        traits = [("value", f"A value of {label} that no train row has") for label in unseen]
        traits += [("value", "A value that no train row has")] if unseen else []
        for trait in (*traits, *_own_traits(example)):
            rows[trait].append(row)
    if vectors is not None and (count := min(len(examples) // _ROWS_PER_CLUSTER, _MOST_CLUSTERS)) > 1:
        from sklearn.cluster import KMeans

        clusters = KMeans(min(count, len(np.unique(vectors, axis=0))), n_init=1, random_state=0).fit_predict(vectors)
        names = name_clusters([example.text for example in examples], clusters)
        for row, cluster in enumerate(clusters):
            rows["cluster", f"Utterances about {quoted(names[cluster])}"].append(row)
    return {trait: members for trait, members in rows.items() if _SMALLEST <= len(members) < len(examples)}


def find_slices(traits: dict[Trait, list[int]], right: Sequence[bool]) -> list[Slice]:
    """The weak slices, surest first. Each is weak even without the rows of those before it."""
    from scipy.sparse import csr_array
    from scipy.stats import binomtest

    if not traits:
        return []
    names, wrong = list(traits), ~np.asarray(right, bool)
    starts, columns = np.cumsum([0, *map(len, traits.values())]), np.concatenate(list(traits.values()))
    members = csr_array((np.ones(len(columns), np.int32), columns, starts), (len(names), len(wrong)))
    shuffled = np.random.default_rng(0).permuted(np.tile(wrong[:, None], _SHUFFLES), axis=0)
    bar = np.quantile(_p_values(members, shuffled).min(axis=0), _BY_CHANCE, method="lower")
    left, slices = np.arange(len(wrong)), list[Slice]()
    while len(slices) < _MOST_SLICES and wrong[left].any():
        p_values = _p_values(members[:, left], wrong[left, None])[:, 0]
        if p_values.min() >= bar:
            break
        kind, title = names[p_values.argmin()]
        rows = traits[kind, title]
        left = np.setdiff1d(left, rows)
        hits = int((~wrong[rows]).sum())
        rest = int((~wrong).sum() - hits) / (len(wrong) - len(rows))
        if hits / len(rows) <= rest - _LEAST_GAP:
            low, high = binomtest(hits, len(rows)).proportion_ci(method="wilson")
            slices.append(Slice(kind, title, tuple(rows), hits / len(rows), (float(low), float(high)), rest))
    return slices


def _p_values(members: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """``[slices, columns]``: Fisher's one-sided test of each slice, under each column of ``[rows, columns]``."""
    from scipy.stats import hypergeom

    base = len(wrong) + 1
    pairs, back = np.unique(members.sum(axis=1)[:, None] * base + members @ wrong.astype(np.int32), return_inverse=True)
    tails = hypergeom.sf(pairs % base - 1, len(wrong), wrong[:, 0].sum(), pairs // base)
    return np.asarray(tails[back]).reshape(-1, wrong.shape[1])


def _values(example: Example) -> list[tuple[str, str]]:
    text, leaves = example.text, example.gold.leaves()
    return [(leaf.label, filling(text, leaf) if leaf.is_implied else leaf.text_in(text).casefold()) for leaf in leaves]


def _own_traits(example: Example) -> Iterator[Trait]:
    yield from (("word", f"The word {quoted(word)}") for word in words_in(example.text))
    length = len(example.text.split())
    for limit in _LENGTHS:
        yield "length", f"{'More than' if length > limit else 'At most'} {plural(limit, 'word')}"
    yield from (("length", f"{count} slots or more") for count in range(2, len(example.gold.leaves()) + 1))
    yield from (("depth", f"Intents nested {depth} deep or more") for depth in range(2, _depth(example.gold) + 1))


def _depth(node: Frame) -> int:
    return node.is_intent + max(map(_depth, node.children), default=0)
