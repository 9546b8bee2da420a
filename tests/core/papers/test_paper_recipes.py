"""Both papers' models behind ``train`` and ``Parser``."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from raf_core import Parser, RafError
from raf_core.analysis.scoring import score
from raf_core.config import Config, PapersConfig
from raf_core.data.bank import Bank, build_bank
from raf_core.data.examples import make_example
from raf_core.data.frames import fit_frame
from raf_core.errors import ModelError
from raf_core.papers.span_pointer.forms import to_form
from raf_core.pipeline.decide import is_declined
from raf_core.pipeline.predictions import Prediction
from raf_core.recipes import estimate_training, train
from raf_core.training.request import TrainingRequest
from raf_core.training.transformer import Reader
from tests.core.papers.folders import open_scorer, packaged, predict
from tests.core.recipes.tuning_data import make_request

RECIPES = ("finetune", "span-pointer")
TOKENIZERS = ("wordpiece", "bpe", "sentencepiece")


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@pytest.mark.parametrize("recipe", RECIPES)
def test_fits_a_small_nested_set_exactly(fitted, rows, recipe, tokenizer):
    # An empty slot costs about the lead that a tiny retriever reaches, which would make its rows a toss-up.
    scorer = open_scorer(fitted(recipe, tokenizer)[0], Config(papers=PapersConfig(empty_slot=0)))
    assert score(rows, predict(scorer, rows)).exact_match == 1


def test_the_set_has_a_span_that_ends_inside_a_token(encoders):
    offsets = Reader.pretrained(str(encoders["sentencepiece"])).tokenize("wake me at 7am").offsets
    assert any(start < 12 < end for start, end in offsets)


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_texts_that_share_a_row_are_read_as_transformers_reads_them_alone(encoders, rows, tokenizer):
    from transformers import AutoModel

    reader, plain = Reader.pretrained(str(encoders[tokenizer])), AutoModel.from_pretrained(encoders[tokenizer])
    ids = [reader.tokenize(row.text).ids for row in rows[::4]]
    (packed,) = reader.eval().read(ids)
    for tokens, states in zip(ids, packed.states, strict=True):
        alone = plain(torch.from_numpy(tokens)[None]).last_hidden_state[0]
        torch.testing.assert_close(states[: len(tokens)], alone, atol=1e-4, rtol=0)


@pytest.mark.parametrize("recipe", RECIPES)
def test_odd_utterances_get_valid_frames(fitted, recipe):
    texts = ["rain " * 400, "!" * 2000, "\u200b", "明天大阪下雨吗", "🌧 rain in [SEP] Oslo", "x"]
    for parse in Parser.load(fitted(recipe)[0]).parse_many(texts, abstain=False):
        assert 0 <= parse.confidence <= 1
        assert parse.candidates or recipe == "span-pointer"
        for candidate in parse.candidates:
            assert fit_frame(parse.text, candidate.frame) == candidate.frame


@pytest.mark.parametrize("recipe", RECIPES)
def test_abstains_on_gibberish_only(fitted, rows, recipe):
    # A random encoder knows nothing of letters, but it does know which tokens it has never met.
    (folder, scorer), gibberish = fitted(recipe), "%$& ;;; ^^"
    strange, *known = scorer.predict([gibberish, *(row.text for row in rows)])
    assert strange.familiarity < 0.25 < min(each.familiarity for each in known)
    assert is_declined(strange, scorer.bank, 0.25)
    assert Parser.load(folder).parse(rows[0].text).frame is not None


def test_an_edit_to_the_bank_encodes_only_the_scenarios_it_changes(fitted, monkeypatch):
    scorer = open_scorer(fitted("finetune")[0])
    encoded, read = [], Reader.read
    monkeypatch.setattr(Reader, "read", lambda self, ids: encoded.append(len(ids)) or read(self, ids))
    before, bank = scorer.scenario_vectors(), scorer.bank
    assert not encoded

    new = "[IN:GET_WEATHER [SL:NEVER_SEEN ] ]"
    edited = scorer.with_bank(Bank((*bank.scenarios, new), {"SL:HOUR": "time of day"}, bank.values))
    changed = (edited.scenario_vectors()[:-1] != before).any(1)
    assert changed.tolist() == ["SL:HOUR" in scenario for scenario in bank.scenarios]
    assert encoded == [1, 1]
    assert np.array_equal(scorer.scenario_vectors(), before)
    assert new in edited.predict(["will it rain in Oslo"])[0].ranking
    assert scorer.with_bank(Bank((new,))).predict(["will it rain in Oslo"])[0].frame.scenario == new
    assert scorer.with_bank(Bank(())).predict(["will it rain in Oslo"])[0].frame is None


def test_the_oracle_fills_the_given_scenario_and_leaves_the_prediction_alone(fitted):
    scorer, text = fitted("finetune")[1], "will it rain in Oslo"
    (prediction,) = predict(scorer, [make_example(text, "[IN:GET_DIRECTIONS [SL:DESTINATION Oslo ] ]")])
    assert prediction.oracle.scenario == "[IN:GET_DIRECTIONS [SL:DESTINATION ] ]"
    assert prediction.frame == scorer.predict([text])[0].frame != prediction.oracle


def test_a_malformed_output_gives_way_to_the_next_and_is_counted(fitted, rows):
    scorer, example = fitted("span-pointer")[1], rows[0]
    utterance, tokens = scorer.model.cut(example.text), scorer.model.rows("tokens")
    form = to_form(example.gold, utterance.words)
    good = [tokens[token] if isinstance(token, str) else len(tokens) + token for token in form]
    candidates, malformed = scorer.read_beam(utterance, [(-3, good), (-1, good[:-1]), (-2, good[1:]), (-4, good[:2])])
    assert [candidate.scenario for candidate in candidates] == [example.gold.scenario]
    assert malformed == 2
    assert scorer.read_beam(utterance, [(-1, good[:-1])]) == ((), 1)


def test_span_pointer_needs_no_bank_but_strict_keeps_to_one(fitted, rows):
    scorer = fitted("span-pointer")[1].with_bank(Bank(()))
    (free,) = predict(scorer, rows[:1])
    assert free.frame.scenario == rows[0].gold.scenario
    assert free.candidates[0].is_new
    assert free.ranking is None
    assert scorer.scenario_vectors() is None
    assert predict(scorer, rows[:1], strict=True)[0].frame is None


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_target_domain_starts_from_the_source_weights(fitted, rows, tmp_path, recipe):
    target = [make_example("play some jazz now", "[IN:PLAY [SL:GENRE jazz ] [SL:A some ] [SL:B now ] [SL:C play ] ]")]
    bank, parent = build_bank([*rows, *target]), fitted(recipe)[0]
    still = {"epochs": 1, "learning_rate": 0, "head_learning_rate": 1e-9}
    trained = train(TrainingRequest(target, [], bank, recipe, settings=still, parent=parent), tmp_path)
    assert trained.settings["preset"] == "small"
    assert score(rows, predict(open_scorer(tmp_path), rows)).exact_match > 0.9


def test_a_domain_with_no_examples_gets_the_parents_weights(fitted, tmp_path):
    bank = Bank(("[IN:GET_FORECAST [SL:CITY ] ]",))
    train(TrainingRequest([], [], bank, "finetune", parent=fitted("finetune")[0]), tmp_path)
    assert Parser.load(tmp_path).parse("will it rain in Oslo").scenario == bank.scenarios[0]


def test_a_parent_must_be_of_the_same_recipe_and_encoder(fitted, rows, encoders, tmp_path):
    request = make_request(rows, encoders["bpe"], options={"parent": fitted("finetune")[0]})
    with pytest.raises(ModelError, match="Leave out the encoder"):
        train(request, tmp_path)
    with pytest.raises(ModelError, match="cannot start from a finetune model"):
        train(replace(request, recipe="span-pointer"), tmp_path)


@pytest.mark.parametrize("name", ["weights.safetensors", "index.safetensors", "tokenizer.json", "encoder.json"])
def test_a_damaged_folder_is_a_clear_error(fitted, tmp_path, name):
    folder = shutil.copytree(fitted("finetune")[0], tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes()[:50])
    with pytest.raises(RafError, match="is damaged"):
        Parser.load(folder)


def test_an_encoder_that_cannot_share_rows_trains_and_loads(rows, tiny_encoder, tmp_path):
    from transformers import AutoConfig, AutoModel

    sizes = {"dim": 16, "hidden_dim": 16, "n_layers": 1, "n_heads": 2}
    vocabulary = AutoConfig.from_pretrained(tiny_encoder).vocab_size
    AutoModel.from_config(AutoConfig.for_model("distilbert", vocab_size=vocabulary, **sizes)).save_pretrained(tmp_path)
    shutil.copy(tiny_encoder / "tokenizer.json", tmp_path)
    train(make_request(rows, tmp_path, epochs=1, bf16=True), tmp_path / "model")
    model, texts = open_scorer(tmp_path / "model").model, [row.text for row in rows[::4]]
    np.testing.assert_allclose(model.vectors(texts, 4096), model.vectors(texts, 0), atol=1e-4)


@pytest.mark.parametrize(("recipe", "rounds"), [("finetune", 2), ("span-pointer", 1)])
def test_the_estimate_counts_every_step(rows, tiny_encoder, recipe, rounds):
    estimate = estimate_training(make_request(rows, tiny_encoder, recipe, held_out=rows, epochs=1000))
    assert estimate.steps == rounds * 3000
    assert estimate.preset == "small"
    assert estimate.seconds > 0


@pytest.mark.parametrize(("tokenizer", "int8"), [("wordpiece", True), ("bpe", False)])
def test_a_packaged_finetune_model_parses_as_its_run_does(fitted, rows, tmp_path, tokenizer, int8):
    scorer = fitted("finetune", tokenizer)[1]
    package = packaged(scorer, tmp_path, int8)
    assert not (tmp_path / "weights.safetensors").exists()
    texts = [row.text for row in rows] + ["x", "明天大阪下雨吗", "🌧 rain in <s> Oslo " * 30] * (not int8)
    for shipped, own in zip(package.predict(texts), scorer.predict(texts), strict=True):
        assert shipped.frame == own.frame
        assert shipped.confidence == pytest.approx(own.confidence, abs=0.05 if int8 else 1e-3)
    np.testing.assert_allclose(package.vectors(texts), scorer.vectors(texts), atol=0.2 if int8 else 1e-4)
    assert_independent_of_the_batch(package, rows[::4])

    known, unknown = predict(package, [rows[0], make_example("stop it", "[IN:NEVER_SEEN ]")])
    assert (known.oracle, unknown.oracle) == (known.frame, None)
    with pytest.raises(ModelError, match="already a package"):
        package.export(tmp_path, int8)


def test_a_span_pointer_package_is_the_run_itself(fitted, rows, tmp_path):
    scorer = fitted("span-pointer")[1]
    assert stored(predict(packaged(scorer, tmp_path), rows[:5])) == stored(predict(scorer, rows[:5]))
    with pytest.raises(ModelError, match="cannot be packaged as int8"):
        scorer.export(tmp_path, int8=True)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_prediction_does_not_depend_on_its_batch(fitted, rows, recipe):
    assert_independent_of_the_batch(fitted(recipe)[1], rows[::4])


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_prediction_is_stored_exactly(fitted, rows, recipe):
    for prediction in predict(fitted(recipe)[1], rows[-5:]):
        assert np.linalg.norm(prediction.vector) == pytest.approx(1, abs=0.01)
        np.testing.assert_equal(vars(Prediction.from_bytes(prediction.to_bytes())), vars(prediction))


def test_a_prediction_does_not_depend_on_the_order_in_which_scenarios_were_added(fitted, rows):
    folder, scorer = fitted("finetune")
    added = tuple(f"[IN:GET_WEATHER {'[SL:NEW ] ' * count}]" for count in range(1, 6))
    bank = replace(scorer.bank, scenarios=scorer.bank.scenarios + added)
    expected, stepwise = stored(predict(open_scorer(folder).with_bank(bank), rows[::4])), open_scorer(folder)
    for scenario in reversed(added):
        stepwise = stepwise.with_bank(replace(bank, scenarios=(scenario, *stepwise.bank.scenarios)))
        stepwise.predict(["will it rain"])
    assert stored(predict(stepwise, rows[::4])) == expected


def test_a_model_parses_by_the_config_in_its_folder(fitted, rows, tmp_path):
    folder, scorer = fitted("finetune")
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    Config(papers=PapersConfig(depth=3, candidates=2, values_shown=1)).write(tmp_path)
    changed = open_scorer(tmp_path)
    (prediction,) = predict(changed, rows[:1])
    assert (len(prediction.ranking), len(prediction.candidates)) == (3, 2)
    assert not np.array_equal(changed.scenario_vectors(), scorer.scenario_vectors())


def stored(predictions):
    return [prediction.to_bytes() for prediction in predictions]


def assert_independent_of_the_batch(scorer, rows):
    texts = [row.text for row in rows]
    alone = [scorer.predict([text])[0] for text in texts]
    assert stored(scorer.predict(["rain " * 50, *texts[::-1]])[:0:-1]) == stored(alone)
    gold = [row.gold if index % 2 else None for index, row in enumerate(rows)]
    assert stored(replace(each, oracle=None) for each in scorer.predict(texts, gold)) == stored(alone)
    assert np.array_equal(scorer.vectors(texts), np.concatenate([scorer.vectors([text]) for text in texts]))
    assert scorer.predict([]) == []
    assert scorer.vectors([]).shape == (0, scorer.vectors(texts).shape[1])
