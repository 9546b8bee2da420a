"""The fitted ridge: its two regressions, and how their outputs become logits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import compress

import numpy as np

from raf_core.config import Config, TaggerConfig
from raf_core.data.frames import Frame
from raf_core.data.words import Span
from raf_core.encoder.features import Encoded
from raf_core.model.decoding.decoder import Logits
from raf_core.model.decoding.filling import WordScores
from raf_core.model.decoding.inventory import Context, Inventory, word_roles
from raf_core.model.listed import ListedEvidence
from raf_core.model.ridge.contrasts import ceiling, negation_weights
from raf_core.model.ridge.prior import ScenarioPrior
from raf_core.model.ridge.regression import Regression
from raf_core.model.ridge.views import sentence_point, word_points
from raf_core.pipeline.familiarity import Familiarity
from raf_core.pipeline.normalise import Normaliser
from raf_core.pipeline.track_record import TrackRecord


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
    """

    sentences: np.ndarray
    words: np.ndarray | None
    similarity: np.ndarray
    unknown: np.ndarray


@dataclass(frozen=True, eq=False)
class Ridge:
    """``words`` is None if there are no slots. ``has_rows`` says whether it was fitted on any examples.

    ``corrections`` lists which of the familiarity's references are train rows that the head gets wrong.
    ``reluctance`` is for the ``Splitter``.
    """

    config: Config
    normaliser: Normaliser
    targets: Targets
    sentences: Regression
    words: Regression | None
    prior: ScenarioPrior
    listed: ListedEvidence
    familiarity: Familiarity
    negations: np.ndarray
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
        outputs, config, targets = outputs or self._outputs(batch), self.config.tagger, self.targets
        words = np.zeros((len(batch), len(batch[0].words), 2), np.float32) if outputs.words is None else outputs.words
        tags = tag_scores(words[..., : targets.tags], config)
        tags[..., 0] -= np.interp(
            len(self.words.points) if self.words else 0, config.outside_words, config.outside_costs
        )
        tags[..., 2::2] += config.inside_gain
        tags[self._is_value(batch) & (outputs.similarity < config.bare_value_similarity), :, 0] -= (
            config.bare_value_gain
        )
        if self.listed:
            tags += np.stack([self.listed.scores(utterance.text, utterance.words) for utterance in batch])
        tags -= tags.max(2, keepdims=True)
        contexts = config.context * (2 * words[..., targets.tags : -1] - 1) @ targets.above.T
        changes = config.change * (2 * words[..., -1] - 1)
        changes[:, 0] = 0
        novelty, ceilings = self.novelty(batch, outputs.unknown & (tags[..., 0] == 0))
        return Logits(
            WordScores(tags, contexts - contexts.max(2, keepdims=True), changes),
            self.parts(batch, outputs.sentences, outputs.similarity),
            self.hints(tags),
            self.familiarity_of(batch, outputs.similarity),
            np.stack([outputs.sentences.max(1) - 0.5, novelty], axis=1),
            ceilings,
        )

    def _outputs(self, batch: Sequence[Encoded]) -> Outputs:
        return Outputs(
            self.sentences([sentence_point(each, self.config.ridge) for each in batch])[:, 0],
            self.words([word_points(each, self.config.ridge) for each in batch]) if self.words else None,
            self.similarities(batch).max(1),
            self.unknown(batch),
        )

    def similarities(self, batch: Sequence[Encoded]) -> np.ndarray:
        return self.familiarity.similarities(np.array([utterance.sentence for utterance in batch]))

    def unknown(self, batch: Sequence[Encoded]) -> np.ndarray:
        return np.array([[word not in self.normaliser.speller.known for word in each.spelled] for each in batch])

    def parts(self, batch: Sequence[Encoded], intents: np.ndarray | float, similarity: np.ndarray) -> np.ndarray:
        """``[batch, parts]``: the root intents' logits, from their regression's outputs and any negation."""
        parts = np.zeros((len(batch), len(self.inventory.parts)), np.float32)
        negated = negation_weights([utterance.text for utterance in batch], similarity, self.config)
        roots = list(self.inventory.roots.values())
        parts[:, roots] = self.config.tagger.intent * (intents + negated[:, None] * self.negations)
        return parts

    def familiarity_of(self, batch: Sequence[Encoded], similarity: np.ndarray) -> np.ndarray:
        least = self.config.tagger.bare_value_familiarity * self._is_value(batch)
        familiarity: np.ndarray = np.maximum(self.familiarity.share(similarity), least)
        return familiarity

    def _is_value(self, batch: Sequence[Encoded]) -> np.ndarray:
        return np.array([self.normaliser.fillers.is_value(each.spelled) for each in batch])

    def novelty(self, batch: Sequence[Encoded], is_new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share of each utterance's letters that are in the words marked new, and the ceiling on its confidence."""
        letters = np.array([list(map(len, utterance.spelled)) for utterance in batch])
        novelty, known = (letters * is_new).sum(1) / np.maximum(letters.sum(1), 1), self.normaliser.speller.known
        new_words = (compress(each.spelled, row) for each, row in zip(batch, is_new, strict=True))
        pairs = zip(new_words, novelty, strict=True)
        return novelty, np.array([ceiling(*pair, known, self.config.confidence) for pair in pairs])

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


def tag_scores(outputs: np.ndarray, config: TaggerConfig) -> np.ndarray:
    """From a regression's outputs for tags, on the last axis."""
    slots = outputs.copy()
    slots[..., 1:] = np.repeat(outputs[..., 1::2] + outputs[..., 2::2], 2, axis=-1)
    scores: np.ndarray = config.tag * outputs + config.slot * slots
    return scores
