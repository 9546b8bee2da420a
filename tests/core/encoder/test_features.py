"""The frozen encoder and its cache."""

import shutil

import numpy as np
import pytest

from raf_core.encoder.graphs import open_encoder
from raf_core.encoder.onnx_encoder import OnnxEncoder
from raf_core.encoder.spec import encoder_spec
from raf_core.errors import ModelError
from tests.core.parsers import fit

TEXTS = ["ring mum", "ring dad", "ring grandma", "drive to Rome"]


@pytest.fixture
def encoded(monkeypatch):
    """The number of texts in each batch that goes through an encoder."""
    counts, run = [], OnnxEncoder.run
    monkeypatch.setattr(OnnxEncoder, "run", lambda self, ids: counts.append(len(ids)) or run(self, ids))
    return counts


def test_only_new_texts_are_encoded_and_neither_cache_nor_batch_changes_anything(tiny_encoder, tmp_path, encoded):
    spec = encoder_spec(str(tiny_encoder))
    first = open_encoder(spec, tmp_path).encode([*TEXTS, "ring mum"])
    assert sum(encoded) == 4
    again = open_encoder(spec, tmp_path).encode([*TEXTS, "is it cold"])
    assert sum(encoded) == 5
    for other in (again[1], open_encoder(spec).encode(["ring dad"])[0]):
        assert np.array_equal(first[1].tokens, other.tokens)
        assert np.array_equal(first[1].sentence, other.sentence)


def test_a_damaged_cache_is_started_again(tiny_encoder, tmp_path, encoded):
    encoder = open_encoder(encoder_spec(str(tiny_encoder)), tmp_path)
    encoder.encode(TEXTS)
    (path,) = tmp_path.glob("*.sqlite")
    path.write_bytes(b"not a database" * 1000)
    for _ in range(2):
        assert len(encoder.encode(TEXTS)) == 4
    assert sum(encoded) == 8


def test_fitting_again_encodes_no_row_and_parsing_leaves_no_trace(train_rows, tiny_encoder, tmp_path, encoded):
    fit(train_rows, encoder=tiny_encoder, cache=tmp_path)
    first = sum(encoded)
    parser = fit(train_rows, encoder=tiny_encoder, cache=tmp_path)
    assert sum(encoded) - first < 10 < len(train_rows) < first
    stored = {path: path.read_bytes() for path in tmp_path.iterdir()}
    parser.parse_many([f"my number is {number}" for number in range(10)])
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == stored


def test_an_encoder_is_known_by_its_contents(tiny_encoder, tmp_path):
    copy = shutil.copytree(tiny_encoder, tmp_path / "copy")
    assert encoder_spec(str(copy)).fingerprint == encoder_spec(str(tiny_encoder)).fingerprint
    (copy / "config.json").write_text((copy / "config.json").read_text().replace("1e-12", "1e-05"))
    assert encoder_spec(str(copy)).fingerprint != encoder_spec(str(tiny_encoder)).fingerprint


@pytest.mark.parametrize("fault", ["no folder", "no config", "cut weights", "no network"])
def test_an_encoder_that_cannot_be_loaded_is_named(train_rows, tiny_encoder, tmp_path, monkeypatch, fault):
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
    advice = "HF_HUB_OFFLINE.*Unset" if fault == "no network" else "Give the name"
    with pytest.raises(ModelError, match=f"cannot be loaded: .*{advice}") as raised:
        fit(train_rows, encoder=name)
    assert str(name) in str(raised.value)
