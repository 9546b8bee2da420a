"""The paper's three steps: train with in-batch negatives, mine hard negatives, and train again with both."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import nn

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.words import WordCutter
from raf_core.papers.estimate import estimate_paper
from raf_core.papers.layers import dot
from raf_core.papers.model import Names, PaperModel
from raf_core.papers.retrieve_and_fill.negatives import edit_distance_negatives, mine_negatives
from raf_core.papers.retrieve_and_fill.network import RetrieveAndFillNetwork
from raf_core.papers.retrieve_and_fill.objective import RetrieveAndFillObjective
from raf_core.papers.retrieve_and_fill.recipe import FINETUNE
from raf_core.papers.retrieve_and_fill.scorer import RetrieveAndFillScorer
from raf_core.papers.retrieve_and_fill.settings import FinetuneSettings
from raf_core.papers.training import BATCH_TOKENS, Paper, train_paper, training_precision
from raf_core.progress import OnProgress, Progress
from raf_core.training.processes import gathered, my_share

_MINING = "Mining hard negatives"
_MINING_ROWS = 256


def _names(train: Sequence[Example], bank: Bank, cutter: WordCutter, settings: FinetuneSettings) -> Names:
    leaves = [leaf for example in train for leaf in example.gold.leaves()]
    return {
        "labels": sorted({node.label for example in train for node in example.gold.walk()}),
        "slots": sorted({leaf.label for leaf in leaves}),
        "empty_slots": sorted({leaf.label for leaf in leaves if leaf.start == leaf.end}),
        "scenarios": list(bank.scenarios) if settings.retriever == "classifier" else [],
    }


def _rounds(
    model: PaperModel[RetrieveAndFillNetwork, FinetuneSettings],
    train: Sequence[Example],
    bank: Bank,
    on_progress: OnProgress,
) -> Iterator[tuple[str, nn.Module]]:
    objective, settings = RetrieveAndFillObjective(model, train, bank), model.settings
    yield "Training, round 1 of 2", objective
    # Without hard negatives there is still a second round, so that ablations differ in one thing only.
    on_progress(Progress(_MINING))
    if settings.negatives == "model" and model.network.reads_scenarios:
        objective.negatives = _mine(model, train, bank, objective.gold, on_progress)
    elif settings.negatives == "edit-distance":
        gold = [example.gold.scenario for example in train]
        nearest = edit_distance_negatives(gold, bank.scenarios, settings.hard_negatives)
        objective.negatives = [nearest[scenario] for scenario in gold]
    yield "Training, round 2 of 2", objective


def _mine(
    model: PaperModel[RetrieveAndFillNetwork, FinetuneSettings],
    train: Sequence[Example],
    bank: Bank,
    gold: Sequence[int],
    on_progress: OnProgress,
) -> list[list[int]]:
    """For each train row, the wrong scenarios that the model as it stands ranks highest."""
    count, texts = min(model.settings.hard_negatives, len(bank.scenarios) - 1), [row.text for row in my_share(train)]
    scorer, device = RetrieveAndFillScorer(model, bank, BATCH_TOKENS), model.network.nothing.device
    own = torch.tensor(my_share(gold), dtype=torch.long, device=device)
    negatives = own.new_zeros(len(texts), count)
    with training_precision(model.settings):
        scenarios = torch.from_numpy(scorer.scenario_vectors(on_progress)).to(device)
        for first in range(0, len(texts), _MINING_ROWS):
            on_progress(Progress(_MINING, first, len(texts)))
            part = slice(first, first + _MINING_ROWS)
            vectors = torch.from_numpy(scorer.vectors(texts[part])).to(device)
            negatives[part] = mine_negatives(dot(vectors, scenarios), own[part], count)
    return gathered(negatives, len(train)).tolist()


PAPER = Paper(FINETUNE, _names, RetrieveAndFillNetwork, _rounds, RetrieveAndFillScorer)
train = partial(train_paper, PAPER)
estimate = partial(estimate_paper, PAPER)
