"""Tiny encoders with each kind of tokenizer, and models of both papers trained on them."""

import string
from functools import cache

import pytest

from raf_core.recipes import train
from tests.core.papers.folders import open_scorer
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
