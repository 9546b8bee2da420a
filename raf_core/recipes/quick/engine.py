"""The engine of ``quick`` and ``blend`` runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.data.notation import read_scenario
from raf_core.model.decoding.decoder import Decoder
from raf_core.model.decoding.inventory import Inventory, scenario_parts
from raf_core.pipeline.scorer import DEFAULT_THRESHOLD
from raf_core.pipeline.predictions import Prediction
from raf_core.model.scorer import SavedEngine, learn, within_bank
from raf_core.model.combination import AssistedModel, BlendModel
from raf_core.model.head import HeadModel, Learned
from raf_core.recipes.quick.network import Network


class QuickEngine:
    """The head has only been taught to say no to a label that no train row had. If the bank has such labels, a live
    model of the same ``rows`` is asked too, and has its way when it wants one. ``live`` saves fitting that model.
    """

    def __init__(
        self,
        network: Network,
        learned: Learned,
        bank: Bank,
        rows: Sequence[Example] | None = None,
        live: SavedEngine | None = None,
    ) -> None:
        self.network, self.learned, self.rows = network, learned, rows
        if live is None and (learned.live_share or bank.phrasings or bank != trained_part(bank, learned.inventory)):
            live = learn(within_bank(rows or (), bank), bank, network.encoder)
        self.live, self.bank = live, live.bank if live else bank
        trained = trained_part(self.bank, learned.inventory)
        self._head = HeadModel(network, learned, bank)
        model = BlendModel(self._head, live.model, learned.live_share) if live and learned.live_share else self._head
        self._rival = None
        if live and trained.scenarios != self.bank.scenarios:
            self._rival = Decoder(AssistedModel(self._head, live.model), self.bank, live.calibration)
        self.decoder = None if self._rival and not trained.scenarios else Decoder(model, trained, learned.calibration)

    def with_bank(self, bank: Bank) -> QuickEngine:
        return self if bank == self.bank else QuickEngine(self.network, self.learned, bank, self.rows)

    def scenario_vectors(self) -> np.ndarray:
        """The sum of each scenario's parts' vectors."""
        index, vectors = self.learned.inventory.part_index, self._head.tables.parts[:, :-1]
        columns = ([index[part] for part in scenario_parts(each) if part in index] for each in self.bank.scenarios)
        return np.stack([vectors[own].sum(0) for own in columns])

    def predict(
        self, texts: Sequence[str], gold: Sequence[Frame] | None = None, *, strict: bool = False, evidence: bool = False
    ) -> list[Prediction]:
        decoders = filter(None, (self.decoder, self._rival))
        predictions, *others = (each.predict(texts, gold, strict=strict, evidence=evidence) for each in decoders)
        if not others:
            return predictions
        return [
            replace(rival, vector=own.vector) if self._prefers(rival, own) else own
            for own, rival in zip(predictions, others[0], strict=True)
        ]

    def _prefers(self, rival: Prediction, own: Prediction) -> bool:
        """With no rows, the live model knows the trained intents too poorly to overrule a head that is at home."""
        wanted = sum(
            each.probability for each in rival.candidates if not _is_trained(each.scenario, self.learned.inventory)
        )
        is_new = not _is_trained(rival.candidates[0].scenario, self.learned.inventory)
        changes_intent = rival.candidates[0].frame.label != own.candidates[0].frame.label
        at_home = not self.rows and changes_intent and (own.familiarity or 0) > 0.25
        is_stranger = (own.familiarity or 0) < DEFAULT_THRESHOLD <= (rival.familiarity or 0)
        return is_stranger or (is_new and wanted > 0.5 and not at_home)


def trained_part(bank: Bank, inventory: Inventory) -> Bank:
    """The bank without the scenarios whose root or leaves the head never saw."""
    return replace(bank, scenarios=tuple(each for each in bank.scenarios if _is_trained(each, inventory)))


def _is_trained(scenario: str, inventory: Inventory) -> bool:
    return inventory.can_fill(read_scenario(scenario))
