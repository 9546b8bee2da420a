"""A head on its way through training: its rows, its network, and its checks on eval rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from raf_core.analysis.scoring import Scores, score
from raf_core.config import Config
from raf_core.data.examples import Example
from raf_core.data.words import learn_cuts
from raf_core.encoder.features import Encoder
from raf_core.model.decoding.inventory import take_inventory
from raf_core.model.head import Head, row_digest
from raf_core.model.listed import measure_trust
from raf_core.model.scorer import Model
from raf_core.model.settings import QuickSettings
from raf_core.model.training.mix import intent_shifts
from raf_core.model.training.network import Network
from raf_core.model.training.objective import Objective
from raf_core.model.training.plan import plan, scarcity, sized
from raf_core.model.training.rows import Rows
from raf_core.pipeline.familiarity import Familiarity, fit_familiarity
from raf_core.progress import OnProgress
from raf_core.training.checkpoints import Checkpoint
from raf_core.training.devices import best_device
from raf_core.training.loop import fit
from raf_core.training.processes import my_share
from raf_core.training.request import TrainingRequest

CHECK_ROWS, _TRUST_ROWS = 300, 3000


class Trainer:
    """``edited`` lists the rows that the parent never saw, and is None without a parent.

    The network also learns from ``pseudo_labelled`` rows, but the head keeps no digest, vector or count of those.
    """

    def __init__(
        self,
        request: TrainingRequest,
        settings: QuickSettings,
        encoder: Encoder,
        parent: Head | None,
        on_progress: OnProgress,
        pseudo_labelled: Sequence[Example] = (),
    ) -> None:
        self.request, self.encoder, self.on_progress, self.config = request, encoder, on_progress, Config()
        self.examples = examples = in_digest_order(request.train)
        self.held_out = [replace(example, count=1) for example in in_digest_order(request.eval)]
        digests = np.array(list(map(row_digest, examples)), np.int64)
        self.edited = np.flatnonzero(~np.isin(digests, parent.rows)) if parent else None
        taught = [*examples, *pseudo_labelled]
        inventory, cut = take_inventory(taught), learn_cuts(examples)
        self.rows = Rows(taught, inventory, cut, encoder, on_progress)
        self.familiarity = self.familiarity_of(self.rows.sentences[: len(examples)])
        self._untrained = Head(
            {},
            cut,
            inventory,
            {label: request.bank.describe(label) for label in inventory.labels},
            digests,
            self.familiarity,
            self.config.confidence.head_prior,
            outside_cost=scarcity(len(taught)),
            shifts=intent_shifts(examples, request.eval),
            trust=measure_trust(request.bank, examples[:_TRUST_ROWS], cut, self.config.listed),
        )
        self.settings = settings = sized(settings, len(taught), inherits=parent is not None)
        torch.manual_seed(request.seed % 2**63)
        width, scale = self.rows.sentences.shape[1], self.config.head.description_scale
        self.network = Network(inventory, width, settings.size, scale).to(best_device())
        self.network.reader.dropout, self.network.reader.word_dropout = (
            settings.dropout or 0,
            settings.word_dropout or 0,
        )
        if parent:
            self.network.inherit(parent)
        descriptions = torch.from_numpy(self._untrained.descriptions(request.bank, encoder)).to(best_device())
        self.objective = Objective(self.network, self.rows, inventory, descriptions)

    def head(self) -> Head:
        """The head as it is now."""
        return replace(self._untrained, weights=self.network.arrays(), familiarity=self.familiarity)

    def train_head(self, checkpoint: Checkpoint | None = None) -> None:
        """Train over the encoder's features as they are, and fill in the settings that were left to be chosen."""
        self.settings, schedule, batches = plan(self.rows, self.edited, self.settings, self.request.seed)
        check = self.check if self.held_out else None
        fit(self.objective, batches, check, schedule, self.on_progress, checkpoint=checkpoint)

    def check(self, rows: int = CHECK_ROWS) -> Scores:
        """The scores of the head alone, on this process's share of that many eval rows."""
        held_out = my_share(self.held_out[:rows])
        model = Model(self.config, self.request.bank, self.encoder, None, self.head())
        return score(held_out, model.predict([example.text for example in held_out]))

    def familiarity_of(self, sentences: np.ndarray) -> Familiarity:
        config = self.config.familiarity
        return fit_familiarity(sentences, self.encoder.sentences(config.nonsense), config)


def in_digest_order(examples: Sequence[Example]) -> list[Example]:
    """The examples in an order that is as good as random, and depends only on what they are."""
    return sorted(examples, key=row_digest)
