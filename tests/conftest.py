"""Fixtures for every test: an offline encoder, and data that it learns in seconds."""

import os
import random
import string
from pathlib import Path

import pytest
from hypothesis import settings

from raf_core.examples import make_example
from raf_core.garbage import collect_rarely
from raf_core.notation import read_annotated

# Tests run side by side, and tiny models gain nothing from threads. Processes that tests start inherit this.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# A developer's own settings must not reach the tests.
for variable in ("RAF_WORKSPACE", "RAF_CACHE", "RAF_TOKEN", "RAF_PASSWORD", "RAF_DEBUG"):
    os.environ.pop(variable, None)

collect_rarely()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
TEMPLATES = {
    "weather": [
        "[IN:GET_WEATHER will it rain in [SL:LOCATION {city} ] ]",
        "[IN:GET_WEATHER forecast for [SL:LOCATION {city} ] [SL:DATE_TIME {day} ] ]",
        "[IN:GET_WEATHER is it cold [SL:DATE_TIME {day} ] ]",
    ],
    "errands": [
        "[IN:GET_DIRECTIONS drive to [SL:DESTINATION {city} ] ]",
        "[IN:GET_DIRECTIONS drive to [SL:DESTINATION [IN:GET_HOME the house of [SL:CONTACT {name} ] ] ] ]",
        "[IN:CALL ring [SL:CONTACT {name} ] and [SL:CONTACT {other} ] ]",
    ],
}
FILLERS = {
    "city": ["Oslo", "Rome", "Lima", "New York", "Cairo", "Perth"],
    "day": ["today", "tomorrow", "on friday", "next week", "tonight", "on monday"],
    "name": ["mum", "dad", "grandma", "my boss", "the doctor", "my sister"],
}


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return SHARED_DATA


@pytest.fixture(scope="session")
def small_examples():
    """90 distinct rows in six scenarios, one of them nested: 72 train and 18 eval."""
    chance = random.Random(0)
    examples = []
    for domain, templates in TEMPLATES.items():
        for template in templates:
            head, body = template.split(" ", 1)
            sources = [
                f"{head} {opening} {body}".format(
                    other=FILLERS["name"][index - 1], **{key: values[index] for key, values in FILLERS.items()}
                )
                for index in range(6)
                for opening in ("", "please", "hey")
            ]
            for rank, source in enumerate(chance.sample(sources, 15)):
                split = "eval" if rank < 3 else "train"
                examples.append(make_example(*read_annotated(source), split=split, domain=domain))
    return examples


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, small_examples):
    """The folder of a random two-layer BERT, written without importing torch or transformers."""
    import json

    import numpy as np
    from safetensors.numpy import save_file
    from tokenizers.implementations import BertWordPieceTokenizer

    folder = tmp_path_factory.mktemp("tiny-encoder")
    characters = string.ascii_lowercase + string.digits + string.punctuation
    words = {word for example in small_examples for word in example.text.lower().split()} - set(characters)
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *(f"##{c}" for c in characters)]
    vocabulary += sorted(words)
    BertWordPieceTokenizer({token: index for index, token in enumerate(vocabulary)}).save(
        str(folder / "tokenizer.json")
    )

    width, inner, layers, positions = 48, 96, 2, 128
    chance = np.random.default_rng(0)
    sizes = {"word": len(vocabulary), "position": positions, "token_type": 2}
    weights = {
        f"embeddings.{name}_embeddings.weight": chance.normal(0, 1 if name == "word" else 0.1, (size, width))
        for name, size in sizes.items()
    }
    linear, norms = {"pooler.dense": (width, width)}, ["embeddings.LayerNorm"]
    for layer in (f"encoder.layer.{index}" for index in range(layers)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            linear[f"{layer}.attention.{name}"] = (width, width)
        linear |= {f"{layer}.intermediate.dense": (inner, width), f"{layer}.output.dense": (width, inner)}
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
    for name, shape in linear.items():
        weights |= {f"{name}.weight": chance.normal(0, 0.08, shape), f"{name}.bias": np.zeros(shape[0])}
    for name in norms:
        weights |= {f"{name}.weight": np.ones(width), f"{name}.bias": np.zeros(width)}
    save_file({k: v.astype(np.float32) for k, v in weights.items()}, folder / "model.safetensors", {"format": "pt"})
    config = {
        "model_type": "bert",
        "vocab_size": len(vocabulary),
        "hidden_size": width,
        "intermediate_size": inner,
        "num_hidden_layers": layers,
        "num_attention_heads": 4,
        "max_position_embeddings": positions,
        "hidden_act": "gelu",
        "layer_norm_eps": 1e-12,
    }
    (folder / "config.json").write_text(json.dumps(config))
    return folder
