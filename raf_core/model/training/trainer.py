"""A head on its way through training: its rows, its network, and its checks on eval rows."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from raf_core.analysis.scoring import Scores, score
from raf_core.data.examples import Example, identity
from raf_core.data.words import learn_cuts
from raf_core.model.decoding.decoder import Decoder
from raf_core.model.decoding.inventory import take_inventory
from raf_core.pipeline.familiarity import NONSENSE, Familiarity, fit_familiarity
from raf_core.pipeline.listed import measure_trust
from raf_core.training.checkpoints import Checkpoint
from raf_core.training.torch_encoder import FrozenEncoder
from raf_core.training.loop import fit
from raf_core.training.processes import my_share
from raf_core.progress import OnProgress
from raf_core.recipes.quick.engine import trained_part
from raf_core.model.training.network import Head
from raf_core.model.training.mix import intent_shifts
from raf_core.model.head import CONFIDENCE_PRIOR, HeadModel, Learned
from raf_core.model.training.objective import Objective
from raf_core.model.training.plan import plan, scarcity, sized
from raf_core.model.training.rows import Rows
from raf_core.model.settings import QuickSettings
from raf_core.recipes.quick.torch_network import Stored, TorchNetwork
from raf_core.training.request import TrainingRequest

CHECK_ROWS, _TRUST_ROWS = 300, 3000


class Course:
    """``edited`` lists the rows that the parent never saw, and is None without a parent."""

    def __init__(
        self,
        request: TrainingRequest,
        settings: QuickSettings,
        encoder: FrozenEncoder,
        parent: Stored | None,
        on_progress: OnProgress,
    ) -> None:
        self.request, self.on_progress = request, on_progress
        self.examples, digests = in_digest_order(request.train)
        self.held_out = [replace(example, count=1) for example in in_digest_order(request.eval)[0]]
        self.edited = np.flatnonzero(~np.isin(digests, parent.rows)) if parent else None
        examples, inventory, cut = self.examples, take_inventory(self.examples), learn_cuts(self.examples)
        self.rows = Rows(examples, inventory, cut, encoder, on_progress)
        shifts, trust = intent_shifts(examples, request.eval), measure_trust(request.bank, examples[:_TRUST_ROWS], cut)
        familiarity = familiarity_of(self.rows.sentences, encoder)
        learned = Learned(cut, inventory, familiarity, CONFIDENCE_PRIOR, scarcity(len(examples)), shifts, trust)

        self.settings = sized(settings, len(examples), inherits=parent is not None)
        torch.manual_seed(request.seed % 2**63)
        head = Head(inventory, self.rows.sentences.shape[1], self.settings.size).to(encoder.device)
        head.reader.dropout, head.reader.word_dropout = self.settings.dropout or 0, self.settings.word_dropout or 0
        if parent:
            head.inherit(parent.network.head)
        network = TorchNetwork(encoder, head, {label: request.bank.describe(label) for label in inventory.labels})
        self.stored = Stored(network, learned, digests)

    def train_head(self, checkpoint: Checkpoint | None = None) -> None:
        """Train over the encoder's features as they are, and fill in the settings that were left to be chosen."""
        network, inventory = self.stored.network, self.stored.learned.inventory
        self.settings, schedule, batches = plan(self.rows, self.edited, self.settings, self.request.seed)
        objective = Objective(network.head, self.rows, inventory, network.descriptions(self.request.bank))
        fit(
            objective, batches, self.check if self.held_out else None, schedule, self.on_progress, checkpoint=checkpoint
        )

    def check(self, rows: int = CHECK_ROWS) -> Scores:
        """The scores on this process's share of that many eval rows."""
        network, learned, held_out = self.stored.network, self.stored.learned, my_share(self.held_out[:rows])
        bank = trained_part(self.request.bank, learned.inventory)
        decoder = Decoder(HeadModel(network, learned, bank), bank, CONFIDENCE_PRIOR)
        return score(held_out, decoder.predict([example.text for example in held_out]))


def familiarity_of(sentences: np.ndarray, encoder: FrozenEncoder) -> Familiarity:
    return fit_familiarity(sentences, np.stack([features.sentence for features in encoder.encode(NONSENSE)]))


def in_digest_order(examples: Sequence[Example]) -> tuple[list[Example], np.ndarray]:
    """The examples in an order that is as good as random and depends only on what they are, and their digests."""
    keys = (hashlib.blake2b(identity(example).encode(), digest_size=8).digest() for example in examples)
    digests = np.frombuffer(b"".join(keys), "<i8")
    order = np.argsort(digests, kind="stable")
    return [examples[index] for index in order], digests[order]
