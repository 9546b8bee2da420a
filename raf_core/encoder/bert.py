"""The forward pass of a frozen BERT or RoBERTa, straight from its safetensors file.

Importing transformers takes longer than encoding a small domain does, so the commonest encoders skip it.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

_POSITIONS_AFTER_PADDING = {"bert": False, "roberta": True, "xlm-roberta": True}


class FrozenBert(nn.Module):
    """Maps ``ids`` and ``mask``, both ``[batch, tokens]``, to the embeddings and each layer's hidden states."""

    def __init__(self, config: dict[str, Any], weights: dict[str, Tensor], precision: torch.dtype) -> None:
        super().__init__()
        self.heads, self.depth = config["num_attention_heads"], config["num_hidden_layers"]
        self.epsilon, self.precision = config.get("layer_norm_eps", 1e-12), precision
        self.first_position = config.get("pad_token_id", 1) + 1 if _POSITIONS_AFTER_PADDING[config["model_type"]] else 0
        self.max_tokens = config["max_position_embeddings"] - self.first_position
        for name, weight in weights.items():
            name = (
                name.removeprefix("bert.").removeprefix("roberta.").replace("gamma", "weight").replace("beta", "bias")
            )
            if name.startswith(("embeddings.", "encoder.")):
                is_linear = name.startswith("encoder.") and "LayerNorm" not in name
                self.register_buffer(name.replace(".", "_"), weight.to(precision if is_linear else torch.float32))

    def forward(self, ids: Tensor, mask: Tensor) -> list[Tensor]:
        positions = torch.arange(ids.shape[1], device=ids.device) + self.first_position
        states = functional.embedding(ids, self.get_buffer("embeddings_word_embeddings_weight"))
        states = states + self.get_buffer("embeddings_position_embeddings_weight")[positions]
        states = self._norm("embeddings", states + self.get_buffer("embeddings_token_type_embeddings_weight")[0])
        visible = mask.bool()[:, None, None, :]
        layers = [states]
        for layer in (f"encoder_layer_{index}" for index in range(self.depth)):
            narrow = states.to(self.precision)
            query, key, value = (
                self._linear(f"{layer}_attention_self_{name}", narrow)
                .reshape(*ids.shape, self.heads, -1)
                .transpose(1, 2)
                for name in ("query", "key", "value")
            )
            attended = functional.scaled_dot_product_attention(query.float(), key.float(), value.float(), visible)
            states = self._add(f"{layer}_attention_output", attended.transpose(1, 2).flatten(2), states)
            inner = functional.gelu(self._linear(f"{layer}_intermediate_dense", states))
            states = self._add(f"{layer}_output", inner, states)
            layers.append(states)
        return layers

    def _linear(self, name: str, states: Tensor) -> Tensor:
        weight, bias = self.get_buffer(f"{name}_weight"), self.get_buffer(f"{name}_bias")
        return functional.linear(states.to(self.precision), weight, bias)

    def _add(self, name: str, update: Tensor, states: Tensor) -> Tensor:
        return self._norm(name, states + self._linear(f"{name}_dense", update))

    def _norm(self, name: str, states: Tensor) -> Tensor:
        weight, bias = self.get_buffer(f"{name}_LayerNorm_weight"), self.get_buffer(f"{name}_LayerNorm_bias")
        return functional.layer_norm(states, [int(weight.shape[0])], weight, bias, self.epsilon)


def open_bert(folder: Path, precision: torch.dtype) -> FrozenBert | None:
    """The encoder in this folder, or None if it is of a kind that needs transformers."""
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    is_plain = (
        config.get("model_type") in _POSITIONS_AFTER_PADDING
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and "auto_map" not in config
    )
    if is_plain and (folder / "model.safetensors").is_file() and (folder / "tokenizer.json").is_file():
        return FrozenBert(config, load_file(folder / "model.safetensors"), precision)
    return None
