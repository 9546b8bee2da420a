"""A tiny random encoder, written without importing torch or transformers."""

import json
import string

import numpy as np
from safetensors.numpy import save_file
from tokenizers.implementations import BertWordPieceTokenizer


def write_tiny_encoder(folder, texts, width=48):
    """A two-layer BERT that has a token for each word of the texts."""
    characters = string.ascii_lowercase + string.digits + string.punctuation
    words = {word for text in texts for word in text.lower().split()} - set(characters)
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *(f"##{c}" for c in characters)]
    vocabulary += sorted(words)
    BertWordPieceTokenizer({token: index for index, token in enumerate(vocabulary)}).save(
        str(folder / "tokenizer.json")
    )

    inner, layers, positions = 2 * width, 2, 128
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
