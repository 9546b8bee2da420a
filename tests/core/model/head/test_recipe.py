"""Training and parsing by the ``quick`` recipe, over a tiny random encoder."""

import json
import shutil
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raf_core import Parser, RafError
from raf_core.analysis.scoring import score
from raf_core.data.bank import Bank
from raf_core.data.examples import make_example
from raf_core.data.frames import fit_frame, relabel
from raf_core.pipeline.scorer import predict
from raf_core.model.training.plan import sized
from raf_core.model.presets import QUICK
from raf_core.recipes import load_engine, train
from tests.core.recipes.quick.conftest import FAST
from tests.core.strategies import pieces


def test_it_learns_and_reads_back(model, small_examples):
    loaded = predict(load_engine(model[0]), small_examples)
    assert score(small_examples, loaded).exact_match > 0.95
    assert [each.confidence for each in loaded] == [each.confidence for each in predict(model[1], small_examples)]


def test_the_seed_and_the_data_decide_the_run(request_of, small_examples, tmp_path):
    def weights(name, rows, **changes):
        train(request_of(rows, settings=FAST | {"epochs": 2}, **changes), tmp_path / name)
        return (tmp_path / name / "weights.safetensors").read_bytes()

    first = weights("first", small_examples, cache=tmp_path)
    assert weights("cached and reordered", small_examples[::-1], cache=tmp_path) == first
    assert weights("another seed", small_examples, seed=1) != first


@settings(max_examples=25)
@given(st.lists(pieces | st.sampled_from(["ring mum and ", "drive to ", " Oslo"]), max_size=6).map("".join))
def test_any_text_gets_valid_frames(model, text):
    parse = Parser(model[1]).parse(text, abstain=False)
    assert (parse.frame is None) == (not text.strip())
    assert 0 <= parse.confidence <= 1
    for candidate in parse.candidates:
        assert fit_frame(text, candidate.frame).scenario == candidate.scenario
        assert candidate.is_new == (candidate.scenario not in model[1].bank.scenarios)


def test_a_text_longer_than_the_encoder_takes_still_parses(model):
    assert Parser(model[1]).parse("ring mum and dad " * 100, abstain=False).frame is not None


def test_one_example_of_one_scenario_is_enough(request_of, tmp_path):
    train(request_of([make_example("ring mum", "[IN:CALL ]")]), tmp_path)
    assert Parser.load(tmp_path).parse("ring mum").scenario == "[IN:CALL ]"


def test_a_scenario_outside_the_bank_is_composed_unless_strict(model):
    wanted, text = "[IN:GET_WEATHER [SL:LOCATION ] [SL:DATE_TIME ] ]", "forecast for Oslo tomorrow"
    engine = model[1].with_bank(Bank(tuple(name for name in model[1].bank.scenarios if name != wanted)))
    parse = Parser(engine).parse(text, abstain=False)
    assert (parse.scenario, parse.is_new) == (wanted, True)
    assert Parser(engine, strict=True).parse(text, abstain=False).scenario in engine.bank.scenarios


def test_a_label_without_examples_is_reached_by_its_description_and_values(model, small_examples):
    scenarios, text = (*model[1].bank.scenarios, "[IN:X [SL:Y ] ]"), "buy 3 kiwis"
    described = model[1].with_bank(Bank(scenarios, {"IN:X": "buy kiwis"}, {"SL:Y": ("kiwis",)}))
    frame = Parser(described).parse(text).frame
    assert (frame.label, frame.leaves()[0].text_in(text)) == ("IN:X", "kiwis")
    reworded = model[1].with_bank(Bank(scenarios, {"IN:X": "%% ##"}))
    assert Parser(reworded).parse(text, abstain=False).frame.label != "IN:X"
    before, after = (predict(engine, small_examples) for engine in (model[1], described))
    # A random encoder finds all texts rather alike, so a few may stray.
    assert sum(old.frame != new.frame for old, new in zip(before, after, strict=True)) <= 3


def test_a_trained_labels_description_is_an_input(model):
    reworded = model[1].with_bank(replace(model[1].bank, descriptions={"IN:CALL": "rain in Oslo"}))
    moved = (reworded.scenario_vectors() != model[1].scenario_vectors()).any(1)
    assert moved.tolist() == ["IN:CALL" in scenario for scenario in reworded.bank.scenarios]


def test_a_touch_up_is_short_and_learns_the_edit(model, request_of, small_examples, tmp_path):
    old = next(row for row in small_examples if row.split == "train" and row.gold.label == "IN:GET_DIRECTIONS")
    new = replace(old, frame=relabel(old.gold, {"IN:GET_DIRECTIONS": "IN:GET_TRAFFIC"}))
    rows = [new if row is old else row for row in small_examples]
    warm = train(request_of(rows, parent=model[0], settings={"learning_rate": 0.01}), tmp_path)
    assert warm.settings["epochs"] < 20
    assert predict(warm.engine, [new])[0].frame.label == "IN:GET_TRAFFIC"
    assert score(rows, predict(warm.engine, rows)).exact_match > 0.9


@pytest.mark.parametrize("name", ["weights.safetensors", "parser.json", "bank.json"])
def test_a_damaged_folder_is_a_clear_error(model, tmp_path, name):
    folder = shutil.copytree(model[0], tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes()[:40])
    with pytest.raises(RafError, match="is damaged"):
        Parser.load(folder)


def test_a_newer_format_is_refused(model, tmp_path):
    path = shutil.copytree(model[0], tmp_path / "copy") / "parser.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(RafError, match=r"format 99.*Upgrade"):
        Parser.load(path.parent)


def test_more_rows_get_a_wider_head_and_less_dropout_unless_these_are_set():
    small, large = (sized(QUICK.settings(None, {}), rows) for rows in (200, 100_000))
    assert (small.size, small.dropout, small.learning_rate) == (192, 0.3, 0.003)
    assert (large.size, large.dropout, large.learning_rate) == (384, 0.075, 0.0021)
    assert sized(QUICK.settings(None, {}), 200, inherits=True).dropout == 0.15
    chosen = QUICK.settings(None, {"dropout": "0.4", "word_dropout": 0, "size": 64, "learning_rate": 0.01})
    assert sized(chosen, 100_000) == chosen
