"""The joint loss of a batch: retrieval, filling, and the optional tagger and R3F."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from torch import Tensor, nn

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.words import word_range
from raf_core.encoder.tokens import Utterance
from raf_core.papers.layers import dot
from raf_core.papers.losses import smoothed_nll, symmetric_kl
from raf_core.papers.model import PaperModel
from raf_core.papers.retrieve_and_fill.negatives import retrieval_loss
from raf_core.papers.retrieve_and_fill.network import RetrieveAndFillNetwork
from raf_core.papers.retrieve_and_fill.representations import Representation, represent
from raf_core.papers.retrieve_and_fill.scenarios import label_states, scenario_states, tree_inputs
from raf_core.papers.retrieve_and_fill.settings import FinetuneSettings
from raf_core.training.batching import Batch, hide_tokens, padded, word_inputs
from raf_core.training.processes import gathered, my_share, process_count, process_rank
from raf_core.training.transformer import TokenStates


class RetrieveAndFillObjective(nn.Module):
    """``negatives`` lists each train row's hard negatives, as indices in the bank; the first round has none."""

    def __init__(
        self, model: PaperModel[RetrieveAndFillNetwork, FinetuneSettings], train: Sequence[Example], bank: Bank
    ) -> None:
        super().__init__()
        self.network, self.settings, self.bank = model.network, model.settings, bank
        self.config = model.config.papers
        self.utterances = [model.cut(example.text) for example in train]
        indices = {scenario: index for index, scenario in enumerate(bank.scenarios)}
        self.gold = [indices[example.gold.scenario] for example in train]
        self.negatives: Sequence[Sequence[int]] = [()] * len(train)
        self.label_rows, self.class_rows = model.rows("labels", first=1), model.rows("scenarios")
        slots = model.rows("slots")
        self.targets = [_targets(*pair, slots) for pair in zip(train, self.utterances, strict=True)]

    def forward(self, batch: Batch) -> Tensor:
        """This process's part of the batch's loss, scaled so that the mean over processes is the whole."""
        network, settings = self.network, self.settings
        torch.manual_seed(batch.seed + process_rank())
        device = network.nothing.device
        # A process with nothing to do still takes part in every exchange, with a row that counts for nothing.
        rows = my_share(batch.rows) or batch.rows[:1]
        weight = process_count() * bool(my_share(batch.rows))
        gold = [self.gold[row] for row in batch.rows]
        occurrences = Counter([*gold, *(scenario for row in batch.rows for scenario in self.negatives[row])])
        columns = {scenario: column for column, scenario in enumerate(occurrences)}
        own = torch.tensor([columns[self.gold[row]] for row in rows], device=device)
        scenarios = [self.bank.scenarios[self.gold[row]] for row in rows]
        utterances = [self.utterances[row] for row in rows]
        ids = [
            hide_tokens(utterance.tokens, settings.token_dropout, network.reader.hidden_id, batch.random(0, row))
            for row, utterance in zip(rows, utterances, strict=True)
        ]
        weights, ranks, word_mask = word_inputs(utterances, device)
        depths, node_mask = tree_inputs(scenarios, device)

        encoded, candidates, nodes = self._encode(batch, ids, list(columns), len(set(gold)))
        if nodes is None:
            nodes = label_states(network, scenarios, self.label_rows)
        else:
            nodes = nodes.index_select(0, own)[:, : depths.shape[1]]

        def outputs(encoded: TokenStates) -> tuple[Tensor, Tensor, Tensor]:
            vectors, words = network.utterances(encoded.states, encoded.mask, weights, ranks)
            return dot(vectors, candidates), network.fill(nodes, depths, node_mask, words, word_mask), words

        scores, pointers, words = outputs(encoded)
        if network.reads_scenarios:
            counts = torch.tensor(list(occurrences.values()), device=device, dtype=torch.float)
            retrieval = retrieval_loss(scores, own, counts, identity_masking=settings.identity_masking)
        else:
            retrieval = smoothed_nll(scores, torch.tensor([self.class_rows[name] for name in scenarios]).to(device), 0)
        ends, is_leaf, tags = (padded([self.targets[row][part] for row in rows], device) for part in range(3))
        filling = smoothed_nll(pointers, ends, settings.label_smoothing)
        by_row = settings.retrieval_weight * retrieval
        if network.tagger is not None:
            by_row = by_row + (smoothed_nll(network.tagger(words), tags, 0) * word_mask).sum(1)
        if settings.r3f:
            noised_scores, noised_pointers, _ = outputs(network.reader.read(ids, noise=settings.r3f_noise)[0])
            by_row = by_row + settings.r3f * symmetric_kl(scores, noised_scores)
            filling = filling + settings.r3f * symmetric_kl(pointers, noised_pointers)
        leaves = max(sum(int(self.targets[row][1].sum()) for row in batch.rows), 1)
        loss: Tensor = by_row.sum() / len(batch.rows) + (filling.mean(2) * is_leaf).sum() / leaves
        return weight * loss

    def _encode(
        self, batch: Batch, ids: Sequence[np.ndarray], scenarios: Sequence[int], gold: int
    ) -> tuple[TokenStates, Tensor, Tensor | None]:
        """The utterances' states, every scenario's vector and, for fusion, the node states of the first ``gold``.

        Each scenario is encoded once, by one process, and shared with the others.
        """
        network = self.network
        if network.classes is not None:
            return network.reader.read(ids)[0], network.classes.weight, None
        strings = [self._draw(batch, scenario) for scenario in my_share(scenarios) or scenarios[:1]]
        tokens = [network.reader.tokenize(string.text) for string in strings]
        scenario_ids = [cut.ids for cut in tokens]
        if network.scenario_reader is None:
            utterances, encoded = network.reader.read(ids, scenario_ids)
        else:
            (utterances,), (encoded,) = network.reader.read(ids), network.scenario_reader.read(scenario_ids)
        vectors, nodes = scenario_states(network, strings, tokens, encoded)
        vectors = gathered(vectors, len(scenarios))
        if not network.fuses:
            return utterances, vectors, None
        most = max(len(self.targets[row][1]) for row in batch.rows)
        return utterances, vectors, gathered(nn.functional.pad(nodes, (0, 0, 0, most))[:, :most], gold)

    def _draw(self, batch: Batch, scenario: int) -> Representation:
        random = Random(f"{batch.seed} {scenario}")
        kind = random.choice(self.settings.training_representations)
        values_from = random if self.settings.sampling else None
        return represent(self.bank.scenarios[scenario], self.bank, self.config, kind, values_from)


def _targets(example: Example, utterance: Utterance, slots: dict[str, int]) -> tuple[np.ndarray, ...]:
    """For each node its first and last word, counted from 1, and whether it is a leaf; for each word its tag."""
    nodes = list(example.gold.walk())
    ends, tags = np.zeros((len(nodes), 2), dtype=np.int64), np.zeros(len(utterance.words), dtype=np.int64)
    for index, node in enumerate(nodes):
        first, end = word_range(utterance.words, node.start or 0, node.end or 0)
        if node.is_leaf and first < end:
            ends[index] = first + 1, end
            tags[first:end] = 2 + 2 * slots[node.label]
            tags[first] -= 1
    return ends, np.array([node.is_leaf for node in nodes]), tags
