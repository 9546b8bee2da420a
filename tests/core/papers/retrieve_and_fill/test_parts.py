"""The parts of Retrieve-and-Fill that its ablations remove, each checked through the real objective."""

import math

import numpy as np
import pytest
import torch

from raf_core.analysis.scoring import score
from raf_core.papers import training
from raf_core.papers.losses import smoothed_nll, symmetric_kl
from raf_core.papers.retrieve_and_fill import objective as objectives
from raf_core.papers.retrieve_and_fill.negatives import edit_distance_negatives, retrieval_loss
from raf_core.papers.retrieve_and_fill.representations import REPRESENTATIONS
from raf_core.papers.retrieve_and_fill.training import PAPER
from raf_core.papers.span_pointer.training import PAPER as SPAN_POINTER
from raf_core.progress import ignore_progress
from raf_core.recipes import train
from raf_core.training.batching import Batch, batches_by_length
from raf_core.training.transformer import Reader
from tests.core.papers.folders import open_scorer, predict
from tests.core.recipes.tuning_data import make_request


@pytest.fixture
def untrained(rows, tiny_encoder):
    """The request, the model before its first step, and its rounds."""

    def begin(paper=PAPER, **settings):
        plan = training.make_plan(paper.recipe, make_request(rows, tiny_encoder, paper.recipe.name, **settings))
        model = training.initial_model(paper, plan)
        return plan.request, model, paper.rounds(model, plan.request.train, plan.request.bank, ignore_progress)

    return begin


def retrieval_part(untrained, choose_rows, negatives=None, **settings):
    """The retrieval loss of a batch, as the difference that its weight makes to the joint loss."""
    losses = []
    for weight in (0, 1):
        _, objective = next(untrained(retrieval_weight=weight, **settings)[2])
        if negatives:
            objective.negatives = negatives(objective.gold)
        losses.append(objective(Batch(choose_rows(objective.gold), 0)).item())
    return losses[1] - losses[0]


def test_identity_masking_spares_rows_that_share_a_scenario(untrained):
    def four_alike(gold):
        return tuple(row for row, scenario in enumerate(gold) if scenario == max(gold, key=gold.count))[:4]

    assert retrieval_part(untrained, four_alike) == pytest.approx(0, abs=1e-4)
    assert retrieval_part(untrained, four_alike, identity_masking=False) == pytest.approx(math.log(4), abs=1e-4)


def test_identity_masking_spares_a_scenario_that_is_another_rows_hard_negative(untrained):
    def two_unlike(gold):
        return gold.index(0), gold.index(1)

    def each_others(gold):
        return [[1 - scenario] if scenario < 2 else [] for scenario in gold]

    plain = retrieval_part(untrained, two_unlike)
    assert retrieval_part(untrained, two_unlike, each_others) == pytest.approx(plain, abs=1e-4)
    assert retrieval_part(untrained, two_unlike, each_others, identity_masking=False) > plain + 0.1


def test_the_retrieval_loss_is_the_papers_over_the_columns_that_are_left():
    scores, gold, counts = torch.tensor([[2.0, 1.0, 0.5]]), torch.tensor([0]), torch.tensor([3.0, 1.0, 1.0])
    for masking, columns in ((True, [2, 1, 0.5]), (False, [2, 2, 2, 1, 0.5])):
        expected = -math.log(math.exp(2) / sum(map(math.exp, columns)))
        assert retrieval_loss(scores, gold, counts, identity_masking=masking).item() == pytest.approx(expected)


@pytest.mark.parametrize("fusion", [True, False])
def test_with_fusion_the_filling_loss_trains_the_scenario_encoder(untrained, fusion):
    _, model, rounds = untrained(fusion=fusion, shared_encoder=False, retrieval_weight=0, verify=False)
    next(rounds)[1](Batch(tuple(range(8)), 0)).backward()
    gradients = [parameter.grad for parameter in model.network.scenario_reader.parameters()]
    assert any(gradient is not None and gradient.abs().max() > 0 for gradient in gradients) == fusion


def test_the_filler_reads_in_training_what_it_reads_at_inference(untrained, monkeypatch):
    request, model, rounds = untrained(sampling=False)
    seen, fill = [], model.network.fill
    monkeypatch.setattr(model.network, "fill", lambda *inputs: seen.append(inputs) or fill(*inputs))
    next(rounds)[1](Batch(tuple(range(10)), 0))
    predict(PAPER.scorer(model, request.bank), request.train[:10])
    (trained, _, mask, *_), oracles = seen[0], seen[2::2]
    inferred = torch.cat([nodes[0] for nodes, *_ in oracles])
    torch.testing.assert_close(trained[mask], inferred, atol=1e-4, rtol=0)


def test_mining_finds_the_wrong_scenarios_that_the_model_ranks_highest(untrained):
    request, model, rounds = untrained(hard_negatives=2)
    assert not any(next(rounds)[1].negatives)
    mined = next(rounds)[1].negatives
    predictions = predict(PAPER.scorer(model, request.bank), request.train)
    for example, prediction, negatives in zip(request.train, predictions, mined, strict=True):
        wrong = [scenario for scenario in prediction.ranking if scenario != example.gold.scenario]
        assert [request.bank.scenarios[index] for index in negatives] == wrong[:2]


@pytest.mark.parametrize(("negatives", "encoded"), [("model", 4), ("edit-distance", 3), ("none", 1)])
def test_the_second_round_encodes_each_hard_negative_once(untrained, monkeypatch, negatives, encoded):
    request, _, rounds = untrained(negatives=negatives)
    *_, (_, objective) = rounds
    row = next(index for index, example in enumerate(request.train) if example.gold.label == "IN:GET_WEATHER")
    sizes, read = [], Reader.read
    monkeypatch.setattr(Reader, "read", lambda self, *groups: sizes.extend(map(len, groups)) or read(self, *groups))
    objective(Batch((row, row, row), 0))
    assert sizes == [3, encoded]


def test_edit_distance_negatives_share_the_root_intent():
    bank = ["[IN:A [SL:X ] ]", "[IN:B [SL:X ] ]", "[IN:A [SL:Y ] [SL:Z ] [SL:Z ] ]", "[IN:A [SL:Y ] ]", "[IN:A ]"]
    assert edit_distance_negatives(bank[:2], bank, 2) == {bank[0]: [3, 4], bank[1]: []}


@pytest.mark.parametrize(("sampling", "kinds"), [(True, set(REPRESENTATIONS)), (False, {"curated-type-span-exs"})])
def test_training_samples_all_seven_representations(untrained, monkeypatch, sampling, kinds):
    drawn, represent = set(), objectives.represent
    monkeypatch.setattr(objectives, "represent", lambda *given: drawn.add(given[3]) or represent(*given))
    _, objective = next(untrained(sampling=sampling)[2])
    for seed in range(5):
        objective(Batch(tuple(range(20)), seed))
    assert drawn == kinds


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("finetune", {"retriever": "classifier"}),
        ("finetune", {"representation": "canonical", "fusion": False, "shared_encoder": False, "pooling": "first"}),
        ("finetune", {"negatives": "edit-distance", "handmade": False, "examples": False, "r3f": 0.01}),
        ("span-pointer", {"form": "index", "r3f": 0.001, "r3f_length": 0.01, "encoder_dropout": True}),
    ],
)
def test_ablations_learn_and_load(rows, tiny_encoder, tmp_path, recipe, settings):
    points = []
    request = make_request(rows, tiny_encoder, recipe, held_out=rows[::4], epochs=3, **settings)
    train(request, tmp_path, lambda progress: points.append(progress.metrics))
    losses = [point["loss"] for point in points if point]
    assert sum(losses[-3:]) < 0.9 * sum(losses[:3])
    loaded = score(rows[::4], predict(open_scorer(tmp_path), rows[::4]))
    last = [point for point in points if point][-1]
    assert (loaded.exact_match, loaded.scenario_match) == (last["eval_exact_match"], last["eval_scenario_match"])


@pytest.mark.parametrize(("recipe", "weight"), [(PAPER, "r3f"), (SPAN_POINTER, "r3f"), (SPAN_POINTER, "r3f_length")])
def test_r3f_penalises_what_noise_changes(untrained, recipe, weight):
    def loss(**settings):
        return next(untrained(recipe, **settings)[2])[1](Batch(tuple(range(8)), 0)).item()

    assert loss(**{weight: 100}, r3f_noise=0) == pytest.approx(loss())
    assert loss(**{weight: 100}, r3f_noise=1) > loss() + 0.01


def test_smoothing_ignores_what_cannot_be_chosen():
    logits, target = torch.tensor([[2.0, 0.0, -1e4]]), torch.tensor([0])
    first, second = -torch.tensor([2.0, 0.0]).log_softmax(0)
    assert smoothed_nll(logits, target, 0.2).item() == pytest.approx(first + 0.2 * ((first + second) / 2 - math.log(2)))
    assert symmetric_kl(logits, logits).item() == 0


def test_batches_hold_every_row_once_beside_rows_of_like_length():
    lengths = [10] * 50 + [100] * 50
    batches = batches_by_length(lengths, 10, [0])
    assert sorted(row for batch in batches for row in batch.rows) == list(range(100))
    assert all(len({lengths[row] for row in batch.rows}) == 1 for batch in batches)
    assert batches == batches_by_length(lengths, 10, [0]) != batches_by_length(lengths, 10, [1])


def test_in_batch_negatives_do_not_depend_on_length(rows, tiny_encoder):
    def spread(paper):
        plan = training.make_plan(paper.recipe, make_request(rows, tiny_encoder, paper.recipe.name, batch_size=6))
        lengths = np.array([len(row.text) for row in plan.request.train])
        batches = [batch for epoch in range(50) for batch in training.batches(plan, 0)(epoch)]
        return np.mean([lengths[list(batch.rows)].var(ddof=1) for batch in batches]) / lengths.var(ddof=1)

    assert spread(PAPER) == pytest.approx(1, abs=0.1)
    assert spread(SPAN_POINTER) < 0.7
