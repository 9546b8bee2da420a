"""Implied values: which values a request gives its slots without words of their own, as ``domain`` = ``light``.

The scorer sees only worded slots. Each intent that has implied values gets a linear ridge over the sentence's vector,
its words and its worded slots, with a column for each thing that a slot may imply. For a slot of a signature, it only
corrects what the request's mention of that slot suggests.
"""

from __future__ import annotations

import json
import zlib
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from raf_core.config import StatedConfig
from raf_core.data.examples import Example, text_key
from raf_core.data.frames import Frame, fit_frame
from raf_core.pipeline.confidence import softmax
from raf_core.pipeline.hashed import hash_of
from raf_core.pipeline.mentions import NO_VALUE, Mention, Mentions, Sentences
from raf_core.pipeline.reading import tokens_of

WEIGHTS = "implied.safetensors"


@dataclass(frozen=True, eq=False)
class _Head:
    """``choices`` has, for each slot, the JSON lists of values that it may imply; the empty list means none.

    ``exclusive`` slots never have both words and an implied value. ``held_out`` has each train text's outputs as if
    it had been left out, and is not saved.
    """

    choices: Mapping[str, Sequence[str]]
    exclusive: Sequence[str]
    weights: np.ndarray
    held_out: Mapping[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Implications:
    """``heads`` is by the label of the node whose children are implied."""

    heads: Mapping[str, _Head] = field(default_factory=dict)
    mentions: Mentions | None = None

    @classmethod
    def fit(
        cls, rows: Sequence[Example], mentions: Mentions, sentences: Sentences | None, config: StatedConfig
    ) -> Implications:
        """``sentences`` gives the vectors that predictions will have. Without it, only words count."""
        parents = {node.label for row in rows for node in row.gold.walk() if any(c.is_implied for c in node.children)}
        parents.update(filter(mentions.cues, {row.gold.label for row in rows}))
        uses = defaultdict(list)
        for row in (
            sorted(rows, key=lambda row: (hash_of(row.text), row.gold.scenario, repr(row.gold))) if parents else ()
        ):
            for node in row.gold.walk():
                if node.label in parents and not node.is_leaf:
                    uses[node.label].append((row.text, node))
        return cls({label: _fit_head(uses[label], mentions, sentences, config) for label in sorted(uses)}, mentions)

    def concern(self, frame: Frame) -> bool:
        return any(self._head(node.label) for node in frame.walk())

    def _head(self, label: str) -> _Head | None:
        """An intent with no rows has a head without weights, if it has anything to mention."""
        if label in self.heads or not (cues := self.mentions.cues(label) if self.mentions else {}):
            return self.heads.get(label)
        return _Head({slot: sorted([NO_VALUE, *own]) for slot, own in cues.items()}, list(cues), np.zeros((0, 0)))

    def apply(
        self, text: str, frame: Frame, vector: np.ndarray, config: StatedConfig, *, held_out: bool = False
    ) -> tuple[Frame, float]:
        """The worded frame with its likeliest implied values, and the probability that they are all right."""
        if not self.concern(frame):
            return frame, 1.0
        probability = 1.0

        def with_values(node: Frame) -> Frame:
            nonlocal probability
            children = list(map(with_values, node.children))
            if (head := self._head(node.label)) and not node.is_leaf and self.mentions:
                found = self.mentions.find(text, node)
                outputs = head.held_out.get(text_key(text)) if held_out else None
                if outputs is None:
                    outputs = _suggested(head.choices, self.mentions.cues(node.label), found, config)
                    if head.weights.size:
                        width = len(head.weights) - config.implied_buckets
                        outputs += _features(text, node, vector[:width], found, config) @ head.weights
                said, first = {child.label for child in node.children if child.start != child.end or child.children}, 0
                for slot, choices in head.choices.items():
                    shares, first = (
                        softmax(config.implied_scale * outputs[first : first + len(choices)]),
                        first + len(choices),
                    )
                    if not (slot in said and slot in head.exclusive):
                        probability *= float(max(shares))
                        children += [Frame(slot, value=each) for each in json.loads(choices[int(np.argmax(shares))])]
            return replace(node, children=tuple(children))

        return fit_frame(text, with_values(frame)), probability

    def write(self, folder: Path) -> dict[str, Any]:
        """Write the weights, and return the rest as JSON."""
        if self.heads:
            save_file({str(at): head.weights for at, head in enumerate(self.heads.values())}, folder / WEIGHTS)
        return {label: {"choices": head.choices, "exclusive": head.exclusive} for label, head in self.heads.items()}

    @classmethod
    def read(cls, folder: Path, data: Mapping[str, Any], mentions: Mentions) -> Implications:
        weights = load_file(folder / WEIGHTS) if data else {}
        return cls({label: _Head(**data[label], weights=weights[str(at)]) for at, label in enumerate(data)}, mentions)


def _fit_head(
    uses: Sequence[tuple[str, Frame]], mentions: Mentions, sentences: Sentences | None, config: StatedConfig
) -> _Head:
    cues = mentions.cues(uses[0][1].label)
    slots = sorted({*cues, *(child.label for _, node in uses for child in node.children if child.is_implied)})
    answers = [tuple(_implied(node, slot) for slot in slots) for _, node in uses]
    # With too many rows, each combination of values takes turns, so that a rare one stays.
    turns: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for row, answer in enumerate(answers):
        turns[answer].append(row)
    kept = [row for _, row in sorted(pair for own in turns.values() for pair in enumerate(own))][: config.implied_rows]
    possible = {slot: [NO_VALUE, *own] for slot, own in cues.items()}
    choices = {
        slot: sorted({*possible.get(slot, ()), *(answers[row][at] for row in kept)}) for at, slot in enumerate(slots)
    }
    targets = np.array(
        [[answers[row][at] == c for at, slot in enumerate(slots) for c in choices[slot]] for row in kept]
    )
    texts = [uses[row][0] for row in kept]
    vectors = sentences(texts) if sentences else np.zeros((len(kept), 0))
    found = [mentions.find(*uses[row]) for row in kept]
    features = np.stack([_features(*uses[row], vectors[at], found[at], config) for at, row in enumerate(kept)])
    suggested = np.stack([_suggested(choices, cues, each, config) for each in found])
    inverse = np.linalg.inv(features @ features.T + config.implied_penalty * np.eye(len(kept)))
    duals, groups = inverse @ (targets - suggested), defaultdict(list)
    for at, text in enumerate(texts):
        groups[text_key(text)].append(at)
    held_out = {
        key: (targets[own] - np.linalg.solve(inverse[np.ix_(own, own)], duals[own]))[0] for key, own in groups.items()
    }
    both = {
        child.label
        for _, node in uses
        for child in node.children
        if not child.is_implied and _implied(node, child.label) != NO_VALUE
    }
    weights = np.ascontiguousarray(features.T @ duals, np.float32)
    return _Head(choices, [slot for slot in slots if slot not in both], weights, held_out)


def _implied(node: Frame, slot: str) -> str:
    return json.dumps([child.value for child in node.children if child.is_implied and child.label == slot])


def _suggested(
    choices: Mapping[str, Sequence[str]], cued: Container[str], found: Mapping[str, Mention], config: StatedConfig
) -> np.ndarray:
    """The outputs before the ridge's: what each slot's mention suggests, and without one that it implies nothing."""
    likeliest = {slot: found[slot].choice if slot in found else NO_VALUE for slot in choices if slot in cued}
    outputs = [
        (choice == likeliest.get(slot)) * (config.mention_output if slot in found else 1.0)
        for slot, own in choices.items()
        for choice in own
    ]
    return np.array(outputs)


def _features(
    text: str, node: Frame, vector: np.ndarray, found: Mapping[str, Mention], config: StatedConfig
) -> np.ndarray:
    """The sentence's vector, and then buckets of its words, its pairs of words, its worded slots and its mentions."""
    words = [token.key for token in tokens_of(text)]
    labels = [" ", *(f" {child.label}" for child in node.children if not child.is_implied)]
    buckets, (of_sentence, *shares) = np.zeros(config.implied_buckets), config.implied_views
    for share, terms in zip(shares, ([*words, *map(" ".join, pairwise(words))], labels), strict=True):
        for term in dict.fromkeys(terms):
            buckets[zlib.crc32(term.encode()) % len(buckets)] += (share / len(set(terms))) ** 0.5
    for mention in found.values():
        buckets[zlib.crc32(mention.term.encode()) % len(buckets)] += config.mention_view**0.5
    return np.concatenate([of_sentence**0.5 * vector, buckets])
