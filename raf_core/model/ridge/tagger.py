"""The fitted ridge: its two regressions, and how their outputs become logits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import compress
from typing import Protocol

import numpy as np

from raf_core.config import Config, Fitted
from raf_core.data.frames import Frame
from raf_core.data.words import Span
from raf_core.encoder.features import Encoded
from raf_core.model.decoding.decoder import Logits
from raf_core.model.decoding.filling import WordScores
from raf_core.model.decoding.inventory import Context, Inventory, word_roles
from raf_core.model.listed import ListedEvidence
from raf_core.model.ridge.contrasts import count_marks, discount, mark_ceilings, mark_scores
from raf_core.model.ridge.prior import ScenarioPrior
from raf_core.model.ridge.regression import Points, Regression, dots
from raf_core.model.ridge.signals import Taught, described_slots, intent_signals, word_signals
from raf_core.model.ridge.slot_groups import SlotGroups
from raf_core.model.ridge.views import kinds_in, sentence_point, word_points
from raf_core.pipeline.familiarity import Familiarity
from raf_core.pipeline.normalise import Normaliser
from raf_core.pipeline.track_record import TrackRecord
from raf_core.prior.weigher import Weigher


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
        columns = [2 * leaves[leaf] + 2 - begins if leaf else 0 for _, leaf, begins, _ in roles]
        tags = np.eye(self.tags, dtype=np.float32)[columns]
        contexts = {context: nearest(context) for context in {role[0] for role in roles}}
        above = self.above[[contexts[role[0]] for role in roles]]
        return np.hstack([tags, above, np.array([[role[-1]] for role in roles], np.float32)])


@lru_cache(maxsize=4096)
def _roles(frame: Frame, words: tuple[Span, ...]) -> list[tuple[Context, str | None, bool, bool]]:
    """``word_roles``, each with whether it differs from the word before."""
    roles = word_roles(frame, words)
    return [(*role, role[2] or not at or role[:2] != roles[at - 1][:2]) for at, role in enumerate(roles)]


@dataclass(frozen=True, eq=False)
class Outputs:
    """The regressions on a batch: ``sentences`` is ``[batch, targets]``, and ``words`` ``[batch, words, targets]``.

    ``similarity`` is the cosine with the nearest instance, and ``unknown`` marks the words that no train row has.
    ``nearest_roots``, ``[batch, intents]``, and ``nearest_slots``, ``[batch, words, 1 + slots, views]``, say how like
    each label's nearest instance they are. ``marks`` has what ``count_marks`` gives, for each utterance,
    ``shortlists`` what ``SlotGroups.shortlist`` does, and ``alike`` what ``Ridge.alike`` does.
    """

    sentences: np.ndarray
    words: np.ndarray
    similarity: np.ndarray
    unknown: np.ndarray
    nearest_roots: np.ndarray
    nearest_slots: np.ndarray
    marks: Sequence[np.ndarray]
    shortlists: Sequence[np.ndarray | None]
    alike: np.ndarray


class LeftOut(Protocol):
    """What takes some instances out of a batch's outputs."""

    def __call__(self, regression: Regression, similarities: np.ndarray, *others: np.ndarray) -> np.ndarray:
        """The regression's outputs without them. It also sets their columns of all the arrays to 0."""


@dataclass(frozen=True, eq=False)
class Ridge:
    """``words`` is None if there are no slots. ``has_rows`` says whether it was fitted on any examples.

    ``corrections`` lists which of the familiarity's references are train rows that the head gets wrong.
    ``marks`` is what ``count_marks`` gives, and ``reluctance`` is for the ``Splitter``.
    """

    config: Config
    normaliser: Normaliser
    targets: Targets
    sentences: Regression
    words: Regression | None
    prior: ScenarioPrior
    listed: ListedEvidence
    familiarity: Familiarity
    weigher: Weigher | None
    taught: Taught
    groups: SlotGroups
    marks: np.ndarray
    outside_cost: float
    calibration: Sequence[float]
    has_rows: bool
    corrections: Sequence[int]
    reluctance: float = 0.0
    record: TrackRecord = field(default_factory=TrackRecord)

    @property
    def inventory(self) -> Inventory:
        return self.targets.inventory

    def logits(self, batch: Sequence[Encoded], outputs: Outputs | None = None) -> Logits:
        """``outputs`` stands in for the regressions' own, as for a held-out row."""
        outputs, config, targets = outputs or self.outputs(batch), self.config.fitted, self.targets
        tags = np.stack([self._tags(utterance, outputs, row) for row, utterance in enumerate(batch)])
        tags -= tags.max(2, keepdims=True)
        contexts = config.context * (2 * outputs.words[..., targets.tags : -1] - 1) @ targets.above.T
        changes = config.change * (2 * outputs.words[..., -1] - 1)
        changes[:, 0] = 0
        intents = config.intent * outputs.sentences
        if self.weigher:
            given = zip(batch, outputs.sentences, outputs.nearest_roots, strict=True)
            intents += [self.weigher.intents(intent_signals(self.taught, *each)) for each in given]
        novelty, discounts = self.doubts(batch, outputs.unknown & (tags[..., 0] == 0))
        return Logits(
            WordScores(tags, contexts - contexts.max(2, keepdims=True), changes),
            self.parts(batch, config.intent_share * intents, outputs.marks),
            self.hints(tags),
            self.familiarity_of(batch, outputs.similarity),
            np.stack([outputs.sentences.max(1) - 0.5, novelty], axis=1),
            discounts,
            self.ceilings(batch, outputs.marks, outputs.alike),
        )

    def _tags(self, utterance: Encoded, outputs: Outputs, row: int) -> np.ndarray:
        """``[words, tags]``. A slot that the weigher is not asked about gets the word's lowest correction."""
        config, shortlist = self.config.fitted, outputs.shortlists[row]
        wanted = None if shortlist is None else [self.inventory.leaves[at] for at in shortlist]
        listed = self.listed.scores(utterance.text, utterance.words, wanted)
        tags = tag_scores(outputs.words[row, :, : self.targets.tags], config) + listed
        tags[:, 0] -= self.outside_cost + config.bare_value * self._is_bare_value(utterance, outputs, row)
        tags[:, 2::2] += config.inside
        if self.weigher and self.words and self.inventory.leaves:
            slots, signals = self.word_signals(utterance, outputs, row, listed)
            weighed = self.weigher.words(signals)
            corrections = weighed.min(1, keepdims=True).repeat(len(self.inventory.leaves), 1)
            corrections[:, slots] = weighed
            corrections = corrections.reshape(len(tags), -1)
            # The prior has its sources' conventions, which must not overrule what the author lists.
            tags[:, 1:] += np.where(listed[:, 1:] > 0, corrections.clip(min=0), corrections)
            # Nor what a description names: to the sources, a word such as "me" is never a value.
            untaught = [self.inventory.leaves[at] for at in slots if not self.taught.slot_counts[at, 0]]
            tags += self.listed.named(utterance.text, utterance.words, untaught) * (listed <= 0)
        if shortlist is not None:
            left_out = np.setdiff1d(np.arange(tags.shape[1]), _columns(shortlist), assume_unique=True)
            tags[:, left_out] = tags[:, :1] + self.config.head.lacking_tag
        return self.groups.pooled(tags, shortlist)

    def word_signals(
        self, utterance: Encoded, outputs: Outputs, row: int, listed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        taught, vectors, tags = self.taught, self._slot_vectors, outputs.words[row, :, : self.targets.tags]
        flags = outputs.words[row, :, -1], outputs.unknown[row], self._is_bare_value(utterance, outputs, row)
        nearest, shortlist = outputs.nearest_slots[row], outputs.shortlists[row]
        if shortlist is not None:
            taught = replace(
                taught, slot_counts=taught.slot_counts[shortlist], descriptions=taught.descriptions[shortlist]
            )
            tags, listed, nearest = (
                tags[:, _columns(shortlist)],
                listed[:, _columns(shortlist)],
                nearest[:, [0, *shortlist + 1]],
            )
            vectors = None if vectors is None else vectors[shortlist]
        given = tags, nearest, listed, described_slots(utterance, taught, vectors), flags
        slots, signals = word_signals(utterance, taught, *given, self.config.ridge.weighed_slots)
        return slots if shortlist is None else shortlist[slots], signals

    @cached_property
    def _slot_vectors(self) -> np.ndarray | None:
        reader = self.normaliser.reader
        return reader.slots(self.taught.descriptions[:, 0]) if reader else None

    def outputs(self, batch: Sequence[Encoded], left_out: LeftOut | None = None) -> Outputs:
        config, shape = self.config.fitted, (len(batch), len(batch[0].words), -1)
        solve: LeftOut = left_out or _outputs
        alike = self.alike(batch)
        sentences, words = solve(self.sentences, alike)[:, 0], np.zeros((*shape[:2], 2), np.float32)
        nearest = np.zeros(0)
        shortlists = [self.groups.shortlist(own, it.expected.intents) for own, it in zip(sentences, batch, strict=True)]
        if self.words:
            given, known = Points.join([word_points(each, config) for each in batch]), self.words.points
            cosines = [dots(given.embeddings, known.embeddings)]
            cosines += [dots(kinds_in(given), self._kinds) / config.word_views["kind"]] if self.weigher else []
            views = [each.reshape(shape) for each in (self.words.kernel(given, known, cosines[0]), *cosines)]
            is_whole = left_out or shortlists[0] is None
            words = (
                solve(self.words, *views) if is_whole else np.stack([*map(self._some_outputs, views[0], shortlists)])
            )
            if self.weigher:
                nearest = np.stack([self.taught.nearest_words(view) for view in views], axis=3)
        roots = self.taught.nearest_sentences(alike[:, 0]) if self.weigher else nearest
        similarity, marks = self.similarities(batch).max(1), [self.marks] * len(batch)
        return Outputs(sentences, words, similarity, self.unknown(batch), roots, nearest, marks, shortlists, alike)

    def _some_outputs(self, similarities: np.ndarray, slots: np.ndarray | None) -> np.ndarray:
        """One utterance's word outputs, with 0 for the slots that are not on its shortlist."""
        assert slots is not None
        outputs = np.zeros((len(similarities), len(self._weights_by_target)), np.float32)
        columns = [*_columns(slots), *range(self.targets.tags, outputs.shape[1])]
        outputs[:, columns] = dots(similarities, self._weights_by_target[columns])
        return outputs

    @cached_property
    def _weights_by_target(self) -> np.ndarray:
        assert self.words
        return np.ascontiguousarray(self.words.weights.T)

    @cached_property
    def _kinds(self) -> np.ndarray:
        assert self.words
        return np.ascontiguousarray(kinds_in(self.words.points))

    def similarities(self, batch: Sequence[Encoded]) -> np.ndarray:
        return self.familiarity.similarities(np.array([utterance.sentence for utterance in batch]))

    def unknown(self, batch: Sequence[Encoded]) -> np.ndarray:
        return np.array([[word not in self.normaliser.speller.known for word in each.spelled] for each in batch])

    def parts(self, batch: Sequence[Encoded], intents: np.ndarray | float, marks: Sequence[np.ndarray]) -> np.ndarray:
        """``[batch, parts]``: the root intents' logits, with what the utterances' marks say of them."""
        parts, roots = np.zeros((len(batch), len(self.inventory.parts)), np.float32), [*self.inventory.roots.values()]
        parts[:, roots] = intents
        for row, utterance in enumerate(batch):
            if utterance.cues:
                weight = self.config.fitted.marks
                parts[row, roots] += mark_scores(utterance.cues.marks, marks[row], weight, self.config.confidence)
        return parts

    def familiarity_of(self, batch: Sequence[Encoded], similarity: np.ndarray) -> np.ndarray:
        is_value = np.array([self.normaliser.fillers.is_value(each.spelled) for each in batch])
        least = self.config.ridge.bare_value_familiarity * is_value
        familiarity: np.ndarray = np.maximum(self.familiarity.share(similarity), least)
        return familiarity

    def _is_bare_value(self, utterance: Encoded, outputs: Outputs, row: int) -> bool:
        is_new = outputs.similarity[row] < self.config.ridge.bare_value_similarity
        return bool(is_new) and self.normaliser.fillers.is_value(utterance.spelled)

    def doubts(self, batch: Sequence[Encoded], is_new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share of each utterance's letters that are in the words marked new, and its confidence's discount."""
        letters = np.array([list(map(len, utterance.spelled)) for utterance in batch])
        novelty, known = (letters * is_new).sum(1) / np.maximum(letters.sum(1), 1), self.normaliser.speller.known
        words = (compress(utterance.spelled, own) for utterance, own in zip(batch, is_new, strict=True))
        discounts = [discount(*pair, known, self.config.confidence) for pair in zip(words, novelty, strict=True)]
        return novelty, np.array(discounts)

    def ceilings(
        self, batch: Sequence[Encoded], marks: Sequence[np.ndarray], alike: np.ndarray
    ) -> list[dict[str, float]]:
        """The most confidence that each utterance's marks allow under each intent."""
        config, roots = self.config.confidence, self.inventory.roots
        return [
            dict(zip(roots, mark_ceilings(it.cues.marks, own, self._nearest_marks(row), config).tolist(), strict=True))
            if it.cues
            else {}
            for it, own, row in zip(batch, marks, alike[:, 0], strict=True)
        ]

    def _nearest_marks(self, alike: np.ndarray) -> np.ndarray:
        marks, roots = self.sentences.points.embeddings, self.taught.sentence_roots
        if not marks.size:  # An older format has only the counts.
            return self.marks
        is_nearest = alike == self.taught.nearest_sentences(alike)[roots]
        return count_marks(marks[is_nearest], roots[is_nearest], len(self.marks))

    def alike(self, batch: Sequence[Encoded]) -> np.ndarray:
        """``[batch, 1, sentence points]``: the sentence kernel."""
        return self.sentences.similarities([sentence_point(each, self.config.fitted) for each in batch])

    def hints(self, behind: np.ndarray) -> np.ndarray:
        """About what the n-th use of each leaf would gain in filling, so that retrieval finds what the words suggest.

        ``behind`` has how far each tag is behind its word's best.
        """
        columns, leaves, turns = self._leaf_uses
        hints = np.zeros((len(behind), len(self.inventory.parts)), np.float32)
        begins, lead = behind[..., 1::2], -behind[..., :1]
        inside = (behind[..., 2::2] == 0) * lead
        starts = -np.sort(-np.where(begins == 0, lead, np.where(inside > 0, begins / 2, begins)), axis=1)
        gains = starts[:, np.minimum(turns, starts.shape[1] - 1), leaves]
        hints[:, columns] = gains + inside.cumsum(1)[:, -1, leaves] * (turns == 0)
        return hints

    @cached_property
    def _leaf_uses(self) -> np.ndarray:
        """Rows of: the places among the parts of leaves' uses, those leaves, and which use each is, from 0."""
        leaves, parts = self.inventory.leaf_index, enumerate(self.inventory.parts)
        uses = [(at, leaves[part[1]], int(part[2]) - 1) for at, part in parts if part[0] == "use" and part[1] in leaves]
        return np.array(uses, np.intp).reshape(-1, 3).T


def _columns(slots: np.ndarray) -> np.ndarray:
    """The outside tag, and the tags of these slots."""
    return np.concatenate([[0], (2 * slots[:, None] + [1, 2]).ravel()])


def _outputs(regression: Regression, similarities: np.ndarray, *others: np.ndarray) -> np.ndarray:
    outputs: np.ndarray = similarities @ regression.weights
    return outputs


def tag_scores(outputs: np.ndarray, config: Fitted) -> np.ndarray:
    """From a regression's outputs for tags, on the last axis."""
    slots = outputs.copy()
    slots[..., 1:] = np.repeat(outputs[..., 1::2] + outputs[..., 2::2], 2, axis=-1)
    scores: np.ndarray = config.tag * outputs + config.slot * slots
    return scores
