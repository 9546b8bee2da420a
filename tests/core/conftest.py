"""Tiny encoders with each kind of tokenizer, and a run of each recipe on them."""

import string
from dataclasses import replace
from functools import cache

import pytest

from raf_core.data.bank import build_bank
from raf_core.recipes import train
from raf_core.training.request import TrainingRequest
from tests.core.papers.folders import open_scorer
from tests.core.parsers import SETTINGS
from tests.core.recipes.tuning_data import make_request, small_set

EPOCHS = {"finetune": 20, "span-pointer": 70}


@pytest.fixture(scope="session")
def rows(small_examples):
    return small_set(small_examples)


@pytest.fixture(scope="session")
def encoders(tiny_encoder, rows, tmp_path_factory):
    """Folders of random encoders: BERT with WordPiece, RoBERTa with byte-level BPE, XLM-R with SentencePiece."""
    import torch
    import transformers
    from tokenizers.implementations import ByteLevelBPETokenizer

    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    texts = [row.text for row in rows] + ["[ intent | slot / ]"]
    folders = {"wordpiece": tiny_encoder, **{name: tmp_path_factory.mktemp(name) for name in ("bpe", "sentencepiece")}}
    merges = ByteLevelBPETokenizer()
    merges.train_from_iterator(texts, 400, 1, show_progress=False, special_tokens=specials)
    merges.save_model(str(folders["bpe"]))
    pieces = sorted({"▁" + word for text in texts for word in text.split()} | set("▁" + string.printable[:94]))
    tokenizers = {
        "bpe": transformers.RobertaTokenizer.from_pretrained(folders["bpe"]),
        "sentencepiece": transformers.XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in specials + pieces]),
    }
    for name, kind in (("bpe", "roberta"), ("sentencepiece", "xlm-roberta")):
        sizes = {"hidden_size": 48, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}
        config = transformers.AutoConfig.for_model(
            kind, vocab_size=len(tokenizers[name]), max_position_embeddings=130, initializer_range=0.08, **sizes
        )
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folders[name])
        tokenizers[name].save_pretrained(folders[name])
    return folders


@pytest.fixture(scope="session")
def fitted(rows, encoders, tmp_path_factory):
    """``fitted(recipe, tokenizer)`` gives the folder and scorer of a model trained on ``rows``, training it once."""

    @cache
    def fit(recipe, tokenizer):
        folder = tmp_path_factory.mktemp("model")
        # One of the three runs as the paper does, without verification.
        settings = {"verify": False} if (recipe, tokenizer) == ("finetune", "bpe") else {}
        request = make_request(rows, encoders[tokenizer], recipe, epochs=EPOCHS[recipe], **settings)
        train(request, folder)
        return folder, open_scorer(folder)

    return lambda recipe, tokenizer="wordpiece": fit(recipe, tokenizer)


@pytest.fixture(scope="session")
def train_rows(small_examples):
    return [row for row in small_examples if row.split == "train"]


@pytest.fixture(scope="session")
def eval_rows(small_examples):
    return [row for row in small_examples if row.split == "eval"]


@pytest.fixture(scope="session")
def request_of(tiny_encoder, small_examples):
    """``request_of(recipe, rows, settings, **changes)`` is for a preset, by default on ``small_examples``."""

    def make(recipe, rows=small_examples, settings=None, **changes):
        taught, held_out = ([row for row in rows if row.split == split] for split in ("train", "eval"))
        request = TrainingRequest(taught, held_out, build_bank(taught), recipe, encoder=str(tiny_encoder))
        return replace(request, settings=SETTINGS[recipe] | (settings or {}), **changes)

    return make


@pytest.fixture(scope="session")
def run_of(request_of, tmp_path_factory):
    """``run_of(recipe)`` gives the folder of a preset's run on ``small_examples``, training it once."""

    @cache
    def run(recipe):
        folder = tmp_path_factory.mktemp(recipe)
        train(request_of(recipe), folder)
        return folder

    return run
