"""The encoder's ONNX graph, against transformers and against the encoder that is trained."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional
from transformers import AutoModel

from raf_core.encoder.graphs import open_encoder
from raf_core.encoder.hub import POOLING
from raf_core.encoder.runtime import ENCODER
from raf_core.encoder.spec import encoder_spec
from raf_core.training.torch_encoder import TorchEncoder
from tests.core.encoder.comparing import TEXTS, assert_same_features, prepared

POOLED = {
    "mean": lambda states: states.mean(1),
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.max(1).values,
    "last": lambda states: states[:, -1],
}


@torch.no_grad()
def stirred(model):
    """Fresh models have biases of 0 and scales of 1, which would hide a graph that left them out."""
    torch.manual_seed(0)
    for weight in model.parameters():
        weight += 0.05 * torch.randn_like(weight)
    return model


@pytest.mark.parametrize(
    ("kind", "pooling"), [*(("wordpiece", pooling) for pooling in POOLED), ("bpe", "mean"), ("sentencepiece", "cls")]
)
def test_the_graph_gives_what_transformers_does(encoders, kind, pooling, tmp_path):
    folder = shutil.copytree(encoders[kind], tmp_path / "encoder")
    (model := stirred(AutoModel.from_pretrained(folder))).save_pretrained(folder)
    spec, ids = replace(encoder_spec(str(folder)), pooling=pooling), np.array([[0, 9, 14, 30, 2], [0, 7, 8, 41, 2]])
    encoder = prepared(spec, tmp_path / "graph")
    tokens, sentences = encoder.run(ids)

    with torch.no_grad():
        layers = model(torch.from_numpy(ids), output_hidden_states=True).hidden_states
    np.testing.assert_allclose(tokens, torch.cat([functional.layer_norm(each, [48]) for each in layers], 2), atol=1e-4)
    np.testing.assert_allclose(sentences, functional.normalize(POOLED[pooling](layers[-1])), atol=1e-5)
    assert_same_features(encoder, TorchEncoder(spec))


@pytest.mark.parametrize("kind", ["wordpiece", "bpe"])
def test_a_tuned_encoders_graph_has_the_tuned_weights(encoders, kind, tmp_path):
    spec = encoder_spec(str(encoders[kind]))
    stirred((tuned := TorchEncoder(spec)).reader)
    tuned.save(tmp_path)
    assert_same_features(prepared(replace(spec, tuned=tmp_path), tmp_path / "graph"), tuned)
    assert_same_features(TorchEncoder(replace(spec, tuned=tmp_path)), tuned)


def test_an_encoders_own_pooling_and_prefix_are_used(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    (folder / POOLING).parent.mkdir()
    (folder / POOLING).write_text(json.dumps({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}))
    prompts = {"prompts": {"query": "hey: "}, "default_prompt_name": "query"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    spec = encoder_spec(str(folder))
    assert (spec.pooling, spec.prefix) == ("cls", "hey: ")

    encoder = prepared(spec, tmp_path / "graph")
    (features,) = encoder.encode(["ring mum"])
    (spelled_out,) = prepared(replace(spec, prefix=""), tmp_path / "plain").encode(["hey: ring mum"])
    np.testing.assert_array_equal(features.sentence, spelled_out.sentence)
    np.testing.assert_array_equal(features.by_word([(0, 4), (5, 8)]), spelled_out.by_word([(5, 9), (10, 13)]))
    assert_same_features(encoder, TorchEncoder(spec))


def test_int8_is_smaller_and_close_and_does_not_depend_on_the_batch(tiny_encoder, tmp_path):
    spec = encoder_spec(str(tiny_encoder))
    full, small = prepared(spec, tmp_path / "full"), prepared(spec, tmp_path / "small", int8=True)
    assert (tmp_path / "small" / ENCODER).stat().st_size < 0.5 * (tmp_path / "full" / ENCODER).stat().st_size
    assert (full.sentences(TEXTS) * small.sentences(TEXTS)).sum(1).min() > 0.99
    np.testing.assert_array_equal(small.encode(TEXTS)[0].tokens, small.encode(TEXTS[:1])[0].tokens)


def test_a_kept_graph_that_is_damaged_is_made_again(tiny_encoder, tmp_path, monkeypatch):
    spec = encoder_spec(str(tiny_encoder))
    whole = prepared(spec, kept := tmp_path / f"{spec.fingerprint}-mean")
    (kept / ENCODER).write_bytes(b"cut short")
    monkeypatch.setenv("RAF_ENCODERS", str(tmp_path))
    assert_same_features(open_encoder(spec), whole)
    assert (kept / ENCODER).stat().st_size > 1000
