"""Train rows as arrays of words, and new rows spliced together from them."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from raf_core.data.examples import Example
from raf_core.data.frames import Frame, extent
from raf_core.data.words import Span, WordCutter, word_range
from raf_core.encoder.features import LAYERS, Encoder, word_shapes
from raf_core.model.decoding.inventory import Inventory, word_roles
from raf_core.progress import OnProgress

_DROP_SLOT, _SWAP_SLOT, _SWAP_VALUE = 0.15, 0.3, 0.3


@dataclass(frozen=True, slots=True)
class _Piece:
    """A node and the range of words that it covers. A child of the root also lists its leaves."""

    node: Frame
    first: int
    last: int
    leaves: tuple[_Piece, ...] = ()


@dataclass(frozen=True, slots=True)
class Sample:
    """An utterance to learn from: the places of its words in ``Rows``, their contexts, and the row it is based on."""

    row: int
    places: Sequence[int]
    contexts: Sequence[int]
    scenario: str


class Rows:
    """The rows' words end to end: their features in half precision, and each one's shape, tag and context."""

    def __init__(
        self,
        examples: Sequence[Example],
        inventory: Inventory,
        cut: WordCutter,
        encoder: Encoder,
        on_progress: OnProgress,
    ) -> None:
        words = [cut.at_least_one(example.text) for example in examples]
        self.frames = [example.gold for example in examples]
        self.lengths = np.array([len(spans) for spans in words])
        self._starts: list[int] = [0, *self.lengths.cumsum().tolist()]
        first_tags = {leaf: 2 * index + 1 for index, leaf in enumerate(inventory.leaves)}
        shapes, tags, self._contexts, self._spelled = [], [], [], []
        for example, spans in zip(examples, words, strict=True):
            self._spelled += [example.text[start:end] for start, end in spans]
            shapes += word_shapes(example.text, spans)
            for context, leaf, begins in word_roles(example.gold, spans):
                tags.append(first_tags[leaf] + (not begins) if leaf else 0)
                self._contexts.append(inventory.context_index[context])
        self.shapes, self.tags = np.array(shapes), np.array(tags)

        self._slots = [_slots(*row) for row in zip(self.frames, words, self._starts, strict=False)]
        self._spare_slots: defaultdict[str, list[_Piece]] = defaultdict(list)
        self._spare_values: defaultdict[str, list[_Piece]] = defaultdict(list)
        for slot in (slot for slots in self._slots for slot in slots if slot.first < slot.last):
            self._spare_slots[slot.node.label].append(slot)
            for value in slot.leaves:
                self._spare_values[value.node.label].append(value)

        width = len(encoder.encode([examples[0].text])[0].sentence)
        self.words = torch.empty((len(shapes), LAYERS * width), dtype=torch.float16)
        self.sentences = np.empty((len(examples), width), np.float32)
        for row, features in enumerate(encoder.stream([example.text for example in examples], on_progress)):
            self.words[self._starts[row] : self._starts[row + 1]] = torch.from_numpy(features.by_word(words[row]))
            self.sentences[row] = features.sentence

    def batches(self, size: int, chance: np.random.Generator) -> list[np.ndarray]:
        """All row numbers, shuffled into batches of roughly equal lengths."""
        by_length = np.argsort(self.lengths * chance.uniform(0.7, 1.3, len(self.lengths)))
        batches = np.array_split(by_length, -(-len(by_length) // size))
        return [batches[index] for index in chance.permutation(len(batches))]

    def spell(self, sample: Sample) -> tuple[str, list[Span]]:
        """The sample as a text, with the spans of its words."""
        text, spans = "", []
        for place in sample.places:
            text += " " if text and not self.shapes[place] % 2 else ""
            spans.append((len(text), len(text) + len(self._spelled[place])))
            text += self._spelled[place]
        return text, spans

    def plain(self, row: int) -> Sample:
        first, last = self._starts[row : row + 2]
        return Sample(row, range(first, last), self._contexts[first:last], self.frames[row].scenario)

    def spliced(self, row: int, chance: random.Random) -> Sample:
        """The row with some slots dropped, and some slots or values taken from other rows.

        Words bring their cached features with them, so each epoch has new utterances and nothing to encode.
        """
        places: list[int] = []
        contexts: list[int] = []

        def take(first: int, last: int) -> None:
            places.extend(range(first, last))
            contexts.extend(self._contexts[first:last])

        at, slots, children = self._starts[row], self._slots[row], []
        for slot in slots:
            if at <= slot.first < slot.last:
                take(at, slot.first)
                at = slot.last
                if len(slots) > 1 and chance.random() < _DROP_SLOT:
                    continue
                if chance.random() < _SWAP_SLOT:
                    slot = chance.choice(self._spare_slots[slot.node.label])
                inside = slot.first
                for leaf in slot.leaves:
                    if leaf.first >= inside and chance.random() < _SWAP_VALUE:
                        take(inside, leaf.first)
                        value, inside = chance.choice(self._spare_values[leaf.node.label]), leaf.last
                        places.extend(range(value.first, value.last))
                        contexts.extend([self._contexts[leaf.first]] * (value.last - value.first))
                take(inside, slot.last)
            children.append(slot.node)
        take(at, self._starts[row + 1])
        if not places:
            return self.plain(row)
        return Sample(row, places, contexts, Frame(self.frames[row].label, tuple(children)).scenario)


def _slots(frame: Frame, words: Sequence[Span], offset: int) -> list[_Piece]:
    def piece(node: Frame, leaves: Sequence[_Piece] = ()) -> _Piece:
        first, last = word_range(words, *(extent(node) or (0, 0)))
        return _Piece(node, offset + first, offset + last, tuple(leaf for leaf in leaves if leaf.first < leaf.last))

    return [piece(child, [piece(leaf) for leaf in child.leaves()]) for child in frame.children]
