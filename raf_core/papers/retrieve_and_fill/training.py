"""The paper's three steps: train with in-batch negatives, mine hard negatives, and train again with both."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import nn

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.words import WordCutter
from raf_core.neural import estimate as estimating
from raf_core.neural import tuning
from raf_core.papers.layers import dot, pool
from raf_core.training.processes import gathered, my_share
from raf_core.papers.model import Names, Tuned
from raf_core.progress import OnProgress, Progress
from raf_core.papers.retrieve_and_fill.scorer import FinetuneEngine
from raf_core.papers.retrieve_and_fill.negatives import edit_distance_negatives, mine_negatives
from raf_core.papers.retrieve_and_fill.network import Network
from raf_core.papers.retrieve_and_fill.objective import Objective
from raf_core.papers.retrieve_and_fill.recipe import FINETUNE
from raf_core.papers.retrieve_and_fill.settings import FinetuneSettings

_MINING = "Mining hard negatives"


def _names(train: Sequence[Example], bank: Bank, cutter: WordCutter, settings: FinetuneSettings) -> Names:
    leaves = [leaf for example in train for leaf in example.gold.leaves()]
    return {
        "labels": sorted({node.label for example in train for node in example.gold.walk()}),
        "slots": sorted({leaf.label for leaf in leaves}),
        "empty_slots": sorted({leaf.label for leaf in leaves if leaf.start == leaf.end}),
        "scenarios": list(bank.scenarios) if settings.retriever == "classifier" else [],
    }


def _rounds(
    tuned: Tuned[Network, FinetuneSettings], train: Sequence[Example], bank: Bank, on_progress: OnProgress
) -> Iterator[tuple[str, nn.Module]]:
    objective, settings = Objective(tuned, train, bank), tuned.settings
    yield "Training, round 1 of 2", objective
    # Without hard negatives there is still a second round, so that ablations differ in one thing only.
    on_progress(Progress(_MINING))
    if settings.negatives == "model" and tuned.network.reads_scenarios:
        objective.negatives = _mine(tuned, train, bank, objective.gold, on_progress)
    elif settings.negatives == "edit-distance":
        gold = [example.gold.scenario for example in train]
        nearest = edit_distance_negatives(gold, bank.scenarios, settings.hard_negatives)
        objective.negatives = [nearest[scenario] for scenario in gold]
    yield "Training, round 2 of 2", objective


@torch.no_grad()
def _mine(
    tuned: Tuned[Network, FinetuneSettings],
    train: Sequence[Example],
    bank: Bank,
    gold: Sequence[int],
    on_progress: OnProgress,
) -> list[list[int]]:
    """For each train row, the wrong scenarios that the model as it stands ranks highest."""
    network, count = tuned.network, min(tuned.settings.hard_negatives, len(bank.scenarios) - 1)
    texts = [example.text for example in my_share(train)]
    with tuning.training_precision(tuned.settings):
        index = FinetuneEngine(tuned, bank).bank_vectors(on_progress)
        own = torch.tensor(my_share(gold), dtype=torch.long, device=index.device)
        negatives = own.new_zeros(len(texts), count)
        for part, _, encoded in tuned.read(texts):
            on_progress(Progress(_MINING, part.start, len(texts)))
            vectors = network.projection(pool(encoded.states, encoded.mask, network.pooling))
            negatives[part] = mine_negatives(dot(vectors, index), own[part], count)
    return gathered(negatives, len(train)).tolist()


PAPER = tuning.Paper(FINETUNE, _names, Network, _rounds, FinetuneEngine)
train = partial(tuning.train, PAPER)
estimate = partial(estimating.estimate, PAPER)
