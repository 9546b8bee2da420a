"""Encoders as they are really published and downloaded."""

import json
import shutil
import socket

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, T5Config, T5EncoderModel

from raf_core import Parser
from raf_core.data.bank import build_bank
from raf_core.encoder.hub import encoder_folder
from raf_core.encoder.spec import encoder_spec
from raf_core.errors import ModelError
from raf_core.recipes import train
from raf_core.training.torch_encoder import TorchEncoder
from raf_core.training.transformer import Reader, load_pretrained
from tests.core.encoder.comparing import assert_same_features, prepared
from tests.core.recipes.tuning_data import make_request


@pytest.fixture
def copy(tiny_encoder, tmp_path):
    return shutil.copytree(tiny_encoder, tmp_path / "copy")


def test_an_encoder_only_t5_is_exported_tuned_and_opened_again(copy, rows, tmp_path):
    words = json.loads((copy / "config.json").read_text())["vocab_size"]
    torch.manual_seed(0)
    saved = T5EncoderModel(T5Config(vocab_size=words, d_model=16, d_kv=4, d_ff=16, num_layers=1, num_heads=2))
    saved.save_pretrained(copy)
    (copy / "tokenizer_config.json").write_text('{"tokenizer_class": "BertTokenizer"}')
    torch.testing.assert_close(load_pretrained(str(copy))[0].state_dict(), saved.encoder.state_dict())

    spec = encoder_spec(str(copy))
    assert_same_features(prepared(spec, tmp_path / "graph"), TorchEncoder(spec))
    train(make_request(rows, copy, epochs=1), tmp_path / "model")
    assert Parser.load(tmp_path / "model").parse("ring Oslo", abstain=False).scenario in build_bank(rows).scenarios


def test_a_sharded_model_loads_only_when_whole(copy):
    model = AutoModel.from_pretrained(copy)
    (copy / "model.safetensors").unlink()
    model.save_pretrained(copy, max_shard_size="100KB")
    torch.testing.assert_close(load_pretrained(str(copy))[0].state_dict(), model.state_dict())
    last = max(copy.glob("model-*.safetensors"))
    last.unlink()
    with pytest.raises(ModelError, match=f"lacks {last.name}.*download the whole model"):
        encoder_folder(str(copy))


def test_missing_weights_are_not_made_up(copy):
    weights = load_file(copy / "model.safetensors")
    save_file({name: weight for name, weight in weights.items() if ".1." not in name}, copy / "model.safetensors")
    with pytest.raises(ModelError, match="lack 16 of its weights"):
        load_pretrained(str(copy))


def test_an_unreadable_sentencepiece_file_says_what_to_install(copy):
    (copy / "tokenizer.json").unlink()
    (copy / "spiece.model").write_bytes(b"\n\x0e\n\x05<unk>\x15\x00\x00\x00\x00\x18\x02")
    (copy / "tokenizer_config.json").write_text('{"tokenizer_class": "T5Tokenizer"}')
    with pytest.raises(ModelError, match="Install the sentencepiece"):
        load_pretrained(str(copy))


def test_with_no_network_the_advice_is_to_connect_or_copy(monkeypatch, tmp_path):
    def unplugged(*_, **__):
        raise socket.gaierror("no network")

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.snapshot_download", unplugged)
    with pytest.raises(ModelError, match=r"cannot be reached\. Connect to the network.*copy the model's folder"):
        encoder_folder("never/downloaded")


def test_a_model_folder_cannot_name_a_kernel_to_download(tiny_encoder, tmp_path, monkeypatch):
    Reader.pretrained(str(tiny_encoder)).save(tmp_path)
    saved = json.loads((tmp_path / "encoder.json").read_text())
    saved["config"] |= {"attn_implementation": "someone/kernel", "_attn_implementation_internal": "someone/kernel"}
    (tmp_path / "encoder.json").write_text(json.dumps(saved))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "someone" not in repr(vars(Reader.blank(tmp_path).model.config))


@pytest.mark.parametrize("lengths", [[3], [126, 120], [126, 5, 90, 90, 2], range(2, 40)])
def test_packed_texts_are_read_as_they_are_alone_even_in_rows_longer_than_the_encoder_takes(tiny_encoder, lengths):
    reader = Reader.pretrained(str(tiny_encoder)).eval()
    texts = [np.random.default_rng(length).integers(5, 60, length) for length in lengths]
    for ids, states in zip(texts, reader.read(texts)[0].states, strict=True):
        torch.testing.assert_close(states[: len(ids)], reader.read([ids])[0].states[0], atol=1e-4, rtol=0)
