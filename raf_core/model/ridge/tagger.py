"""A fitted live model: two regressions, and how their outputs become beliefs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress

import numpy as np

from raf_core.data.frames import Frame
from raf_core.data.words import Span
from raf_core.model.decoding.decoder import Beliefs
from raf_core.model.decoding.filling import WordScores
from raf_core.model.decoding.inventory import Context, Inventory, word_roles
from raf_core.pipeline.familiarity import Familiarity
from raf_core.encoder.features import Encoded, Encoder
from raf_core.pipeline.listed import ListedEvidence
from raf_core.encoder.tokens import stacked, within
from raf_core.pipeline.fillers import Chatter
from raf_core.model.ridge.contrasts import ceiling, negation_weights
from raf_core.model.ridge.prior import ScenarioPrior
from raf_core.model.ridge.regression import Regression
from raf_core.pipeline.typos import Speller
from raf_core.model.ridge.views import sentence_vector, word_vectors

INTENT, TAG, SLOT, CONTEXT, CHANGE = 20.0, 3.0, 4.0, 3.0, 1.0
"""From regression outputs, which run from about 0 to 1, to log scores. A tag also gets its whole slot's output."""
OUTSIDE_COSTS, INSIDE_GAIN = (3.0, 2.0), 0.7
"""Most taught words are in no slot, so a regression is too shy of long values, and of new words while it has few."""
CONFIDENCE_PRIOR = np.array([0.4, 0.28, 0.3, 0.35, 4.5, -2.5])
"""For a constant, the best frame's lead and its fit, the familiarity, the best intent's output, and the novelty."""
FIRMNESS = np.array([1, 1, 1, 100, 10, 10])
"""Train rows are all good requests, so they say little of the signals that mark out other traffic."""
_BARE_VALUE_GAIN, _BARE_VALUE_FAMILIARITY = 6.0, 0.1
"""For an utterance that is nothing but a taught value, as the answer to a question is."""


@dataclass(frozen=True, eq=False)
class Targets:
    """The regressions' columns. A sentence has one for each root intent. A word has one for each tag, then for each
    label that may stand above its slot, and last for starting something new.
    """

    inventory: Inventory

    @cached_property
    def above(self) -> np.ndarray:
        """``[contexts, labels]``: which labels each context has."""
        labels = sorted({label for context in self.inventory.contexts for label in context})
        return np.array([[label in context for label in labels] for context in self.inventory.contexts], np.float32)

    @property
    def tags(self) -> int:
        return 1 + 2 * len(self.inventory.leaves)

    def of_words(self, rows: Iterable[tuple[Frame, tuple[Span, ...]]]) -> np.ndarray:
        """``[words, columns]`` for the words of some frames, end to end."""
        roles = [role for frame, words in rows for role in _roles(frame, words)]
        leaves, nearest = self.inventory.leaf_index, self.inventory.nearest_context
        tags = np.eye(self.tags)[[2 * leaves[leaf] + 2 - begins if leaf else 0 for _, leaf, begins, _ in roles]]
        contexts = {context: nearest(context) for context in {role[0] for role in roles}}
        above = self.above[[contexts[role[0]] for role in roles]]
        return np.hstack([tags, above, np.array([[role[-1]] for role in roles])])


@lru_cache(maxsize=4096)
def _roles(frame: Frame, words: tuple[Span, ...]) -> list[tuple[Context, str | None, bool, bool]]:
    """``word_roles``, each with whether it differs from the word before."""
    roles = word_roles(frame, words)
    return [(*role, role[2] or not at or role[:2] != roles[at - 1][:2]) for at, role in enumerate(roles)]


@dataclass(frozen=True, eq=False)
class Outputs:
    """The regressions on a batch: ``sentences`` is ``[batch, targets]`` and ``words`` ``[batch, words, targets]``.
    ``similarity`` is the cosine with the nearest lesson, and ``unknown`` marks the words that no lesson has.
    """

    sentences: np.ndarray
    words: np.ndarray
    similarity: np.ndarray
    unknown: np.ndarray


@dataclass(frozen=True, eq=False)
class LiveModel:
    encoder: Encoder
    speller: Speller
    chatter: Chatter
    targets: Targets
    sentences: Regression
    words: Regression | None
    scenarios: ScenarioPrior
    listed: ListedEvidence
    familiarity: Familiarity
    negations: np.ndarray

    @property
    def inventory(self) -> Inventory:
        return self.targets.inventory

    def prior(self, scenario: str) -> float:
        return self.scenarios(scenario)

    def read(self, texts: Sequence[str]) -> list[Encoded]:
        """The utterances respelled, and without their chatter."""
        batch = self.speller.read(texts, self.encoder)
        kept = self.chatter.request_words(batch, self.encoder, self.speller.known, self.familiarity.references)
        trimmed = {
            row: (batch[row].words[words.start][0], batch[row].words[words.stop - 1][1])
            for row, words in enumerate(kept)
            if len(words) < len(batch[row].words) and not self._lists_any(batch[row], words)
        }
        rest = [texts[row][start:end] for row, (start, end) in trimmed.items()]
        again = self.speller.read(rest, self.encoder) if rest else []
        for (row, (start, _)), utterance in zip(trimmed.items(), again, strict=True):
            batch[row] = replace(utterance, text=texts[row], words=[(a + start, b + start) for a, b in utterance.words])
        return batch

    def _lists_any(self, utterance: Encoded, kept: range) -> bool:
        """Whether a slot lists what would be trimmed, as it may the song "Thank You"."""
        matches = self.listed.matcher.matches(utterance.text, utterance.words)
        return any(match.strength == 1 and not kept.start <= match.first < match.last <= kept.stop for match in matches)

    def believe(self, batch: Sequence[Encoded]) -> Beliefs:
        return self.beliefs(batch, self.outputs(batch))

    def outputs(self, batch: Sequence[Encoded]) -> Outputs:
        lengths = [len(utterance.words) for utterance in batch]
        words = np.zeros((len(batch), max(lengths), self.words.weights.shape[1] if self.words else 2), np.float32)
        if self.words:
            words[within(lengths)] = self.words(np.concatenate(list(map(word_vectors, batch))))
        return Outputs(
            self.sentences(np.concatenate(list(map(sentence_vector, batch)))),
            words,
            self.familiarity.similarity(np.stack([utterance.sentence for utterance in batch])),
            stacked([np.array([word not in self.speller.known for word in each.spelled]) for each in batch]),
        )

    def beliefs(self, batch: Sequence[Encoded], outputs: Outputs) -> Beliefs:
        targets, lengths = self.targets, np.array([len(utterance.words) for utterance in batch])
        spoken, tags = within(lengths.tolist()), tag_scores(outputs.words[..., : targets.tags])
        tags[..., 0] -= np.interp(len(self.words.points) if self.words else 0, (1000, 4000), OUTSIDE_COSTS)
        tags[..., 2::2] += INSIDE_GAIN
        is_value = np.array([" ".join(each.spelled) in self.chatter.values for each in batch])
        tags[is_value & (outputs.similarity < 0.9), :, 0] -= _BARE_VALUE_GAIN
        if self.listed:
            tags += stacked([self.listed.scores(utterance.text, utterance.words) for utterance in batch])
        contexts = CONTEXT * (2 * outputs.words[..., targets.tags : -1] - 1) @ targets.above.T
        changes = CHANGE * (2 * outputs.words[..., -1] - 1)
        changes[:, 0] = 0
        behind = tags - tags.max(2, keepdims=True)
        parts = np.zeros((len(batch), len(self.inventory.parts)), np.float32)
        negated = negation_weights([utterance.text for utterance in batch], outputs.similarity)
        roots = INTENT * (outputs.sentences + negated[:, None] * self.negations)
        parts[:, list(self.inventory.roots.values())] = roots

        outside = (behind[..., 0] == 0) & spoken
        letters = stacked([np.array([len(word) for word in utterance.spelled]) for utterance in batch])
        novelty = (letters * (outputs.unknown & outside)).sum(1) / letters.sum(1).clip(min=1)
        new_words = (compress(each.spelled, row) for each, row in zip(batch, outputs.unknown & outside, strict=True))
        ceilings = [ceiling(*pair, self.speller.known) for pair in zip(new_words, novelty, strict=True)]
        return Beliefs(
            WordScores(behind, contexts - contexts.max(2, keepdims=True), changes, lengths),
            parts,
            self.hints(behind, lengths),
            tags,
            0.4 * roots,
            np.stack([utterance.sentence for utterance in batch]),
            np.maximum(self.familiarity.share(outputs.similarity), _BARE_VALUE_FAMILIARITY * is_value),
            np.stack([outputs.sentences.max(1) - 0.5, novelty], axis=1),
            np.array(ceilings),
        )

    def hints(self, behind: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """About what the n-th use of each leaf would gain in filling, so that retrieval finds what the words suggest.

        ``behind`` has how far each tag is behind its word's best.
        """
        columns, leaves, turns = self._leaf_uses
        behind = np.where(within(lengths.tolist())[..., None], behind, -30)
        hints = np.zeros((len(behind), len(self.inventory.parts)), np.float32)
        begins, lead = behind[..., 1::2], -behind[..., :1] * (behind[..., :1] > -30)
        inside = (behind[..., 2::2] == 0) * lead
        starts = -np.sort(-np.where(begins == 0, lead, np.where(inside > 0, begins / 2, begins)), axis=1)
        gains = starts[:, turns.clip(max=starts.shape[1] - 1), leaves]
        hints[:, columns] = gains + inside.sum(1)[:, leaves] * (turns == 0)
        return hints

    @cached_property
    def _leaf_uses(self) -> np.ndarray:
        """Rows of: the places among the parts of leaves' uses, those leaves, and which use each is, from 0."""
        leaves, parts = self.inventory.leaf_index, enumerate(self.inventory.parts)
        uses = [(at, leaves[part[1]], int(part[2]) - 1) for at, part in parts if part[0] == "use" and part[1] in leaves]
        return np.array(uses, np.intp).reshape(-1, 3).T


def tag_scores(outputs: np.ndarray) -> np.ndarray:
    """From a regression's outputs for tags, on the last axis."""
    slots = outputs.copy()
    slots[..., 1:] = np.repeat(outputs[..., 1::2] + outputs[..., 2::2], 2, axis=-1)
    scores: np.ndarray = TAG * outputs + SLOT * slots
    return scores
