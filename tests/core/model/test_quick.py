"""Training and parsing by the ``quick`` recipe, over a tiny random encoder."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from raf_core import Parser
from raf_core.config import Config
from raf_core.data.bank import Bank, build_bank
from raf_core.data.frames import fit_frame, relabel
from raf_core.encoder.graphs import open_encoder
from raf_core.model.files import read_head, read_spec
from raf_core.model.head import TABLES, HeadTagger
from raf_core.model.presets import QUICK
from raf_core.model.training.network import Network
from raf_core.model.training.plan import sized
from raf_core.pipeline.model_folder import read_manifest
from raf_core.pipeline.normalise import as_written
from raf_core.recipes import train
from tests.core.parsers import annotated, exact_match, fit, said
from tests.core.strategies import pieces


@pytest.fixture(scope="module")
def run(run_of):
    return run_of("quick")


@pytest.fixture(scope="module")
def parser(run):
    return Parser.load(run)


def test_it_learns(parser, eval_rows):
    assert exact_match(parser, eval_rows) > 0.9


def test_the_head_in_numpy_is_the_network_that_was_trained(run, parser):
    manifest, config = read_manifest(run), Config()
    head, encoder = read_head(run, manifest, config), open_encoder(read_spec(run, manifest))
    network = Network(head.inventory, 48, 48, config.head.description_scale).eval().requires_grad_(False)
    network.load_state_dict({name: torch.tensor(weight) for name, weight in head.weights.items()})

    # Torch reads them in one padded batch, as in training.
    batch = as_written(["Oslo", "drive to the house of MUM at 7", "ring mum and dad"], head.cut, encoder)
    words, shapes = (
        torch.nn.utils.rnn.pad_sequence([torch.tensor(getattr(each, name)) for each in batch], batch_first=True)
        for name in ("vectors", "shapes")
    )
    lengths, sentences = [len(each.words) for each in batch], np.stack([each.sentence for each in batch])
    states, changes, vectors = network.reader(words, shapes, torch.tensor(lengths), torch.tensor(sentences))
    for row, length in enumerate(lengths):
        expected = states[row, :length], changes[row, :length], vectors[row, None]
        for ours, theirs in zip(head.read([batch[row]]), expected, strict=True):
            np.testing.assert_allclose(ours[0], theirs, atol=1e-4)

    tables = HeadTagger(head, parser.bank, encoder, config).tables
    for name, table in zip(TABLES, network(torch.tensor(head.descriptions(parser.bank, encoder))), strict=True):
        np.testing.assert_allclose(tables[name], table, atol=1e-5)


def test_the_seed_and_the_data_decide_the_run(request_of, small_examples, tmp_path):
    def files(name, rows, **changes):
        train(request_of("quick", rows, {"epochs": 2}, **changes), tmp_path / name)
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir() if path.name != "bank.json"}

    first = files("first", small_examples, cache=tmp_path)
    assert files("cached and reordered", small_examples[::-1], cache=tmp_path) == first
    assert files("another seed", small_examples, seed=1)["head.safetensors"] != first["head.safetensors"]


@settings(max_examples=25)
@given(st.lists(pieces | st.sampled_from(["ring mum and ", "drive to ", " Oslo"]), max_size=6).map("".join))
def test_any_text_gets_valid_frames(parser, text):
    parse = parser.parse(text, abstain=False)
    assert (parse.frame is None) == (not text.strip())
    assert 0 <= parse.confidence <= 1
    for candidate in parse.candidates:
        assert fit_frame(text, candidate.frame).scenario == candidate.scenario
        assert candidate.is_new == (candidate.scenario not in parser.scenarios)


def test_a_text_longer_than_the_encoder_takes_still_parses(parser):
    assert parser.parse("ring mum and dad " * 100, abstain=False).frame is not None


def test_one_example_of_one_scenario_is_enough(request_of, tmp_path):
    train(request_of("quick", annotated("[IN:CALL ring mum ]")), tmp_path)
    assert Parser.load(tmp_path).parse("ring mum!").scenario == "[IN:CALL ]"


def test_a_scenario_outside_the_bank_is_composed_unless_strict(run, train_rows):
    wanted, text = "[IN:GET_WEATHER [SL:LOCATION ] [SL:DATE_TIME ] ]", "forecast for Oslo tomorrow"
    parser = fit([row for row in train_rows if row.gold.scenario != wanted], run=run)
    parse = parser.parse(text, abstain=False)
    assert (parse.scenario, parse.is_new) == (wanted, True)
    assert parser.with_settings(strict=True).parse(text, abstain=False).scenario in parser.scenarios


@pytest.mark.parametrize("has_rows", [True, False], ids=["with the rows", "with only the weights"])
def test_a_label_without_examples_is_reached_by_its_description_and_values(
    run, parser, train_rows, eval_rows, has_rows
):
    rows, scenarios, text = train_rows * has_rows, (*parser.scenarios, "[IN:X [SL:Y ] ]"), "buy 3 kiwis"
    described = fit(rows, Bank(scenarios, {"IN:X": "buy kiwis"}, {"SL:Y": ("kiwis",)}), run=run)
    assert said(described, text) in ("[IN:X [SL:Y kiwis ] ]", "[IN:X [SL:Y 3 kiwis ] ]")
    assert fit(rows, Bank(scenarios, {"IN:X": "%% ##"}), run=run).parse(text, abstain=False).frame.label != "IN:X"
    # A random encoder finds all texts rather alike, so one may stray.
    assert exact_match(described, eval_rows) >= exact_match(parser, eval_rows) - 0.06


def test_a_trained_labels_description_is_an_input(run, parser, train_rows):
    reworded = fit(train_rows, build_bank(train_rows, descriptions={"IN:CALL": "rain in Oslo"}), run=run)
    moved = (reworded.scenario_vectors() != parser.scenario_vectors()).any(1)
    assert moved.tolist() == ["IN:CALL" in scenario for scenario in reworded.scenarios]


def test_a_warm_start_is_short_and_learns_the_edit(run, request_of, small_examples, eval_rows, tmp_path):
    old = next(row for row in small_examples if row.split == "train" and row.text.startswith("drive"))
    new = replace(old, frame=relabel(old.gold, {"IN:GET_DIRECTIONS": "IN:GET_TRAFFIC"}))
    rows = [new if row is old else row for row in small_examples]
    assert train(request_of("quick", rows, {"epochs": 0}, parent=run), tmp_path).settings["epochs"] < 20
    # With no rows there is no exact match, so the answer is the head's.
    warm = fit([], Parser.load(tmp_path).bank, run=tmp_path)
    assert warm.parse(new.text, abstain=False).frame.label == "IN:GET_TRAFFIC"
    assert exact_match(warm, eval_rows) > 0.85


def test_a_warm_start_without_rows_keeps_the_head_and_takes_the_new_bank(run, request_of, parser, eval_rows, tmp_path):
    bank = Bank((*parser.scenarios, "[IN:X ]"), {"IN:X": "buy kiwis"})
    train(request_of("quick", [], parent=run, bank=bank), tmp_path)
    assert said(warm := Parser.load(tmp_path), "buy kiwis") == "[IN:X ]"
    assert exact_match(warm, eval_rows) > 0.85


def test_more_rows_get_a_wider_head_and_less_dropout_unless_these_are_set():
    small, large = (sized(QUICK.settings(None, {}), rows) for rows in (200, 100_000))
    assert (small.size, small.dropout, small.learning_rate) == (192, 0.3, 0.003)
    assert (large.size, large.dropout, large.learning_rate) == (384, 0.075, 0.0021)
    assert sized(QUICK.settings(None, {}), 200, inherits=True).dropout == 0.15
    chosen = QUICK.settings(None, {"dropout": "0.4", "word_dropout": 0, "size": 64, "learning_rate": 0.01})
    assert sized(chosen, 100_000) == chosen
