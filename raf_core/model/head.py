"""A trained head's outputs as beliefs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from raf_core.data.bank import Bank
from raf_core.data.words import WordCutter
from raf_core.pipeline.confidence import log_softmax
from raf_core.model.decoding.decoder import Beliefs
from raf_core.model.decoding.filling import WordScores
from raf_core.model.decoding.inventory import Inventory, scenario_parts
from raf_core.pipeline.familiarity import Familiarity
from raf_core.encoder.features import Encoded
from raf_core.pipeline.listed import ListedEvidence, Trust
from raf_core.encoder.tokens import stacked
from raf_core.recipes.quick.network import Network, make_inputs

CONTEXT_WEIGHT, RETRIEVAL_WEIGHT = 0.3, 0.8
UNSEEN_PART, OUTSIDE_BANK = -4.0, -4.0
SHIFT_WEIGHT = 3.0
"""A hypothesis's score overstates its log odds about this many times, so a change of prior is scaled to match."""
CONFIDENCE_PRIOR = np.array([-0.5, 0.4, 0.3, 0.5])


@dataclass(frozen=True, eq=False)
class Learned:
    """What training finds out, beside the network's weights.

    ``outside_cost`` is taken from each word left outside the slots: a tagger with few rows is too shy of new words.
    ``shifts`` are those of ``mix.intent_shifts``, and ``trust`` that of ``listed.measure_trust``.
    ``live_share`` is the live model's weight in a blend.
    """

    cut: WordCutter
    inventory: Inventory
    familiarity: Familiarity
    calibration: np.ndarray
    outside_cost: float
    shifts: Mapping[str, float]
    trust: Trust = field(default_factory=dict)
    live_share: float = 0.0
    is_tuned: bool = False

    @property
    def recipe(self) -> str:
        return "tuned" if self.is_tuned else "blend" if self.live_share else "quick"

    def to_stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """JSON data and named arrays."""
        config = {
            "cuts": self.cut.cuts,
            "inventory": self.inventory.to_dict(),
            "calibration": self.calibration.tolist(),
            "outside_cost": self.outside_cost,
            "shifts": dict(self.shifts),
            "trust": dict(self.trust),
            "live_share": self.live_share,
            "is_tuned": self.is_tuned,
        }
        return config, self.familiarity.to_arrays()

    @classmethod
    def from_stored(cls, config: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Learned:
        inventory, familiarity = Inventory.from_dict(config["inventory"]), Familiarity.from_arrays(arrays)
        calibration, shifts = np.array(config["calibration"]), dict(config.get("shifts", {}))
        cut, trust, share = WordCutter(config["cuts"]), config.get("trust", {}), config.get("live_share", 0.0)
        outside_cost, is_tuned = config["outside_cost"], config.get("is_tuned", False)
        return cls(cut, inventory, familiarity, calibration, outside_cost, shifts, trust, share, is_tuned)


class HeadModel:
    def __init__(self, network: Network, learned: Learned, bank: Bank) -> None:
        self._network, self._learned, self.inventory = network, learned, learned.inventory
        self.cut = learned.cut
        self.tables, self._in_bank = network.tables(bank), set(bank.scenarios)
        self._listed = ListedEvidence(bank, self.inventory.leaves, learned.trust)
        shifts = [learned.shifts.get(part[1], 0) if part[0] == "root" else 0 for part in self.inventory.parts]
        self._shifts = SHIFT_WEIGHT * np.array(shifts, np.float32)

    def prior(self, scenario: str) -> float:
        unseen = sum(part not in self.inventory.part_index for part in scenario_parts(scenario))
        return RETRIEVAL_WEIGHT * UNSEEN_PART * unseen + OUTSIDE_BANK * (scenario not in self._in_bank)

    def read(self, texts: Sequence[str]) -> list[Encoded]:
        features = zip(texts, self._network.encoder.encode(texts), strict=True)
        return [Encoded.of(text, self.cut(text) or [(0, len(text))], encoded) for text, encoded in features]

    def believe(self, batch: Sequence[Encoded]) -> Beliefs:
        inputs = make_inputs(batch)
        states, changes, vectors = self._network.read(inputs)
        tags = _logits(states, self.tables.tags)
        if self._listed:
            tags += stacked([self._listed.scores(utterance.text, utterance.words) for utterance in batch])
        parts = _logits(vectors, self.tables.parts) + self._shifts
        return Beliefs(
            self._word_scores(tags, _logits(states, self.tables.contexts), changes, inputs.lengths),
            RETRIEVAL_WEIGHT * parts,
            0.0,
            tags,
            parts[:, list(self.inventory.roots.values())],
            vectors,
            self._learned.familiarity.of(inputs.sentences),
            np.zeros((len(batch), 0)),
            np.ones(len(batch)),
        )

    def _word_scores(
        self, tags: np.ndarray, contexts: np.ndarray, changes: np.ndarray, lengths: np.ndarray
    ) -> WordScores:
        """Log probabilities from logits."""
        tags, contexts, changes = log_softmax(tags), CONTEXT_WEIGHT * log_softmax(contexts), changes.copy()
        tags[..., 0] -= self._learned.outside_cost
        # Every path pays for "no change" at each word, and gets the log odds back where it does change.
        changes[:, 0] = 0
        contexts[:, 1:] -= np.logaddexp(0, changes[:, 1:, None])
        contexts -= tags.max(2, keepdims=True)
        return WordScores(tags, contexts, changes, lengths)


def _logits(states: np.ndarray, table: np.ndarray) -> np.ndarray:
    logits: np.ndarray = states.reshape(-1, states.shape[-1]) @ table[:, :-1].T + table[:, -1]
    return logits.reshape(*states.shape[:-1], -1)
