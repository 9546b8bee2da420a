"""Composing a scenario that the bank lacks, from the parent and child relations that it has."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from raf_core.data.bank import Bank
from raf_core.data.frames import INTENT, Frame
from raf_core.data.limits import MAX_FRAME_NODES
from raf_core.data.notation import read_scenario
from raf_core.model.decoding.filling import WordScores
from raf_core.model.decoding.inventory import Context, Inventory

Role = tuple[Context, str | None]


@dataclass
class _Draft:
    label: str
    children: list[_Draft] = field(default_factory=list)


class Composer:
    """Reads the likeliest roles off the words, freely but for the bank's relations, and builds their tree."""

    def __init__(self, bank: Bank, inventory: Inventory) -> None:
        self._inventory, self._leaf_index = inventory, inventory.leaf_index
        self._children: dict[str, set[str]] = {}
        self._childless: set[str] = set()
        self._repeats: set[tuple[str, str]] = set()
        self._roles: dict[str, tuple[list[Role], np.ndarray, np.ndarray]] = {}
        for scenario in bank.scenarios:
            for node in read_scenario(scenario).walk():
                self._children.setdefault(node.label, set()).update(child.label for child in node.children)
                labels = [child.label for child in node.children]
                self._repeats.update((node.label, label) for label in labels if labels.count(label) > 1)
                if not node.children:
                    self._childless.add(node.label)

    def has(self, intent: str, leaf: str | None = None) -> bool:
        """Whether the bank has this intent, and this slot directly under it."""
        return intent in self._children and (leaf is None or leaf in self._children[intent] & self._childless)

    def compose(self, scores: WordScores, rows: list[int], root: str) -> list[str | None]:
        """A scenario under this root for each of the utterances ``rows``; None where it would be too large."""
        roles, first_tags, contexts = self._roles_under(root)
        # What each word adds in each role, as [words, rows, roles]; the loop then adds what came before.
        tags, changes = scores.tags[rows].swapaxes(0, 1), scores.changes[rows].T[..., None]
        staying, is_gap = scores.contexts[rows].swapaxes(0, 1)[..., contexts], first_tags == 0
        entering = staying + tags[..., first_tags] + changes
        staying += tags[..., first_tags + ~is_gap]
        staying[0] = -np.inf
        for word in range(1, len(tags)):
            best = np.maximum(entering[word - 1], staying[word - 1])
            top = best.max(1, keepdims=True)
            entering[word] += np.where((best == top) & is_gap, -np.inf, top)  # A gap that follows itself is no change.
            staying[word] += best
        history = list(zip(np.maximum(entering, staying).argmax(2).tolist(), entering > staying, strict=True))
        scenarios = []
        for n in range(len(rows)):
            pieces, state = [], None
            for leaders, entered in reversed(history):
                state = leaders[n] if state is None else state
                if entered[n, state]:
                    pieces.append(roles[state])
                    state = None
            scenarios.append(self._scenario(root, pieces[::-1]))
        return scenarios

    def _roles_under(self, root: str) -> tuple[list[Role], np.ndarray, np.ndarray]:
        if root not in self._roles:
            roles: list[Role] = []
            for context in self._inventory.contexts:
                labels = (root, *context)
                if all(child in self._children.get(parent, ()) for parent, child in pairwise(labels)):
                    leaves = sorted(self._children[labels[-1]] & self._childless & self._leaf_index.keys())
                    roles += [(context, leaf) for leaf in (None, *leaves)]
            tags = np.array([2 * self._leaf_index[leaf] + 1 if leaf else 0 for _, leaf in roles])
            self._roles[root] = roles, tags, np.array([self._inventory.context_index[c] for c, _ in roles])
        return self._roles[root]

    def _scenario(self, root: str, pieces: list[Role]) -> str | None:
        stack = [_Draft(root)]
        for context, leaf in pieces:
            opened = [draft.label for draft in stack[1:]]
            shared = 0
            while shared < min(len(opened), len(context)) and opened[shared] == context[shared]:
                shared += 1
            # A slot holds one intent, so another intent opens a slot of its own.
            if shared and any(labels[shared].startswith(INTENT) for labels in (opened, context) if labels[shared:]):
                shared -= 1
            if shared == len(context) and leaf and self._is_full(stack[shared], leaf):
                # As in "two ham three olive": a second count starts another of the items that do repeat.
                repeating = (at for at in range(shared) if (stack[at].label, context[at]) in self._repeats)
                shared = max(repeating, default=shared)
            del stack[shared + 1 :]
            for label in context[shared:]:
                stack.append(_Draft(label))
                stack[-2].children.append(stack[-1])
            if leaf:
                stack[-1].children.append(_Draft(leaf))
        frame = Frame(root, self._complete(stack[0].children))
        return frame.scenario if sum(1 for _ in frame.walk()) <= MAX_FRAME_NODES else None

    def _is_full(self, draft: _Draft, leaf: str) -> bool:
        return (draft.label, leaf) not in self._repeats and any(child.label == leaf for child in draft.children)

    def _complete(self, drafts: list[_Draft]) -> tuple[Frame, ...]:
        """The drafts without the nodes that were left childless and never are in the bank."""
        frames = (Frame(draft.label, self._complete(draft.children)) for draft in drafts)
        return tuple(frame for frame in frames if frame.children or frame.label in self._childless)
