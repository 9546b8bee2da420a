"""The frozen encoder and its cache."""

import shutil

import numpy as np
import pytest
import torch

from raf_core.errors import ModelError
from raf_core.encoder.bert import open_bert
from raf_core.training.torch_encoder import FrozenEncoder


@pytest.fixture
def encoded(monkeypatch):
    """The number of texts in each batch that goes through an encoder."""
    counts, run = [], FrozenEncoder._run
    monkeypatch.setattr(FrozenEncoder, "_run", lambda self, b, shape: counts.append(len(b)) or run(self, b, shape))
    return counts


@pytest.mark.parametrize("kind", ["wordpiece", "bpe", "sentencepiece"])
def test_our_forward_pass_is_that_of_transformers(encoders, kind):
    from transformers import AutoModel

    ids, mask = torch.tensor([[0, 9, 14, 30, 2], [0, 7, 2, 1, 1]]), torch.tensor([[1] * 5, [1, 1, 1, 0, 0]])
    theirs = AutoModel.from_pretrained(encoders[kind])(ids, mask, output_hidden_states=True).hidden_states
    for ours, layer in zip(open_bert(encoders[kind], torch.float32)(ids, mask), theirs, strict=True):
        torch.testing.assert_close(ours[mask.bool()], layer[mask.bool()], atol=1e-4, rtol=0)


def test_only_new_texts_are_encoded_and_the_cache_changes_nothing(tiny_encoder, tmp_path, encoded):
    first = FrozenEncoder(str(tiny_encoder), tmp_path).encode(["ring mum", "ring dad", "ring mum"])
    assert sum(encoded) == 2
    again = FrozenEncoder(str(tiny_encoder), tmp_path).encode(["ring dad", "drive to Rome"])
    assert sum(encoded) == 3
    fresh = FrozenEncoder(str(tiny_encoder)).encode(["x", "ring dad", "y"])
    assert np.array_equal(first[1].tokens, again[0].tokens)
    assert np.array_equal(first[1].tokens, fresh[1].tokens)


def test_a_damaged_cache_is_started_again(tiny_encoder, tmp_path, encoded):
    encoder = FrozenEncoder(str(tiny_encoder), tmp_path)
    encoder.encode(["ring mum", "ring dad"])
    encoder.cache.path.write_bytes(b"not a database" * 1000)
    for _ in range(2):
        assert len(encoder.encode(["ring mum", "ring dad"])) == 2
    assert sum(encoded) == 4


def test_an_encoder_is_known_by_its_contents(tiny_encoder, tmp_path):
    copy = shutil.copytree(tiny_encoder, tmp_path / "copy")
    assert FrozenEncoder(str(copy)).fingerprint == FrozenEncoder(str(tiny_encoder)).fingerprint
    (copy / "config.json").write_text((copy / "config.json").read_text().replace("1e-12", "1e-05"))
    assert FrozenEncoder(str(copy)).fingerprint != FrozenEncoder(str(tiny_encoder)).fingerprint


@pytest.mark.parametrize("fault", ["no folder", "no config", "cut weights", "no network"])
def test_an_encoder_that_cannot_be_loaded_is_named(tiny_encoder, tmp_path, monkeypatch, fault):
    name = shutil.copytree(tiny_encoder, tmp_path / "copy")
    if fault == "no folder":
        name = tmp_path / "missing"
    elif fault == "no config":
        (name / "config.json").unlink()
    elif fault == "cut weights":
        (name / "model.safetensors").write_bytes(b"0" * 100)
    else:
        name = "never/downloaded"
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(
        ModelError,
        match="cannot be loaded: .*" + ("HF_HUB_OFFLINE.*Unset" if fault == "no network" else "Give the name"),
    ) as raised:
        FrozenEncoder(str(name)).encode(["hello"])
    assert str(name) in str(raised.value)
