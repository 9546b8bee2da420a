"""Filling: the Viterbi path that lays a scenario over an utterance's words.

A scenario is a chain of states, one for each leaf and one for each gap where its intents may have words of
their own. Every word takes a state, in order. Any state may be skipped at a cost, so a path always exists.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from raf_core.data.frames import Frame
from raf_core.data.notation import read_scenario
from raf_core.data.words import Span
from raf_core.model.decoding.inventory import Context, Inventory, holds_words

_IMPOSSIBLE = np.float32(-1e9)


@dataclass(frozen=True, eq=False)
class WordScores:
    """Log scores of utterances with the same number of words.

    ``tags`` is ``[batch, words, tags]`` and ``contexts`` ``[batch, words, contexts]``. ``changes``,
    ``[batch, words]``, is added where a word takes another state than the word before it.
    """

    tags: np.ndarray
    contexts: np.ndarray
    changes: np.ndarray


@dataclass(frozen=True, eq=False)
class Chain:
    """A scenario's states. ``ranges`` gives the states under each node of ``tree``, parents first."""

    tree: Frame
    first_tags: np.ndarray
    contexts: np.ndarray
    skip_costs: np.ndarray
    ranges: tuple[tuple[int, int], ...]


def make_chain(scenario: str, inventory: Inventory, never_empty: float) -> Chain:
    states: list[tuple[int, int, float]] = []
    ranges: list[tuple[int, int]] = []

    def add(tag: int, context: Context, empty_rate: float) -> None:
        states.append((tag, inventory.nearest_context(context), math.log(max(empty_rate, never_empty))))

    def visit(node: Frame, above: Context | None) -> None:
        place, first = len(ranges), len(states)
        ranges.append((0, 0))
        context = () if above is None else (*above, node.label)
        if node.is_leaf:
            add(2 * inventory.leaf_index[node.label] + 1, context[:-1], inventory.empty_rates.get(node.label, 0))
        elif node.children or above is None:
            for child in (*node.children, None):
                if holds_words(node):
                    add(0, context, 1)
                if child:
                    visit(child, context)
        elif (rate := inventory.empty_rates.get(node.label, 1)) < 1:
            add(0, context, rate)
        ranges[place] = first, len(states)

    tree = read_scenario(scenario)
    visit(tree, None)
    tags, contexts, costs = zip(*states, strict=True)
    return Chain(tree, np.array(tags), np.array(contexts), np.array(costs, np.float32), tuple(ranges))


def viterbi(scores: WordScores, rows: Sequence[int], chains: Sequence[Chain]) -> tuple[np.ndarray, np.ndarray]:
    """Fill ``chains[n]`` over utterance ``rows[n]``: each best score ``[n]``, and each word's state ``[n, words]``."""
    sizes = np.array([len(chain.contexts) for chain in chains])
    count, size = len(chains), int(sizes.max())
    used = np.arange(size) < sizes[:, None]
    first_tags, state_contexts = np.zeros((2, count, size), np.intp)
    first_tags[used] = np.concatenate([chain.first_tags for chain in chains])
    state_contexts[used] = np.concatenate([chain.contexts for chain in chains])
    skipped, barred = np.zeros((count, size + 1), np.float32), _IMPOSSIBLE * ~used
    skipped[:, 1:][used] = np.concatenate([chain.skip_costs for chain in chains])
    skipped = skipped.cumsum(1)  # column s: the cost of skipping every state before s
    later_tags = first_tags + (first_tags > 0)
    tags, contexts, changes = (each.swapaxes(0, 1) for each in (scores.tags, scores.contexts, scores.changes))
    utterance = np.asarray(rows)[:, None]
    # What each word adds in each state, as [words, chains, states]; the loop then adds what came before.
    staying = contexts[:, utterance, state_contexts] + barred
    entering = staying + tags[:, utterance, first_tags] + changes[:, utterance] + skipped[:, :-1]
    staying += tags[:, utterance, later_tags]

    # Column 0 of `best` is the start, and column s + 1 is state s.
    best = np.full((count, size + 1), _IMPOSSIBLE)
    best[:, 0] = 0
    leaving = np.empty_like(entering)
    for word in range(len(tags)):
        np.subtract(best[:, :-1], skipped[:, :-1], out=leaving[word])
        entering[word] += np.maximum.accumulate(leaving[word], axis=1)
        staying[word] += best[:, 1:]
        np.maximum(entering[word], staying[word], out=best[:, 1:])
        best[:, 0] = _IMPOSSIBLE
    is_top, columns = leaving == np.maximum.accumulate(leaving, axis=2), np.arange(size, dtype=np.int16)
    came_from = np.where(entering > staying, np.maximum.accumulate(is_top * columns, axis=2) - 1, columns)
    final = (best + skipped[:, -1:] - skipped)[:, 1:]
    state, every = final.argmax(1), np.arange(count)
    paths = np.zeros((count, len(tags)), np.intp)
    for word in reversed(range(len(tags))):
        paths[:, word] = state
        state = came_from[word, every, state]
    return final.max(1), paths


def spell(chain: Chain, path: Sequence[int], words: Sequence[Span]) -> Frame:
    """The frame that a path gives."""
    bounds = ((bisect_left(path, first), bisect_left(path, last)) for first, last in chain.ranges)

    def build(node: Frame) -> Frame:
        first, last = next(bounds)
        children = tuple(build(child) for child in node.children)
        if first < last and node is not chain.tree:
            return Frame(node.label, children, words[first][0], words[last - 1][1])
        place = (words[first - 1][1] if first else 0) if node.is_leaf else None
        return Frame(node.label, children, place, place)

    return build(chain.tree)
