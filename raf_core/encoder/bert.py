"""The ONNX graph of a BERT or RoBERTa, written straight from its safetensors file.

That takes about a second, where importing torch and transformers to export it takes ten or more.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_POSITIONS_AFTER_PADDING = {"bert": False, "roberta": True, "xlm-roberta": True}
_FUSED = "com.microsoft"  # ONNX Runtime's own operators.


def is_plain_bert(config: Mapping[str, Any]) -> bool:
    """Whether ``write_bert`` knows the architecture that this transformers config describes."""
    return (
        config.get("model_type") in _POSITIONS_AFTER_PADDING
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and "auto_map" not in config
    )


class _Builder:
    """Adds nodes, whose inputs are the names of earlier outputs or are constants."""

    def __init__(self) -> None:
        self.graph = helper.make_graph([], "encoder", [], [])

    def __call__(self, operator: str, *inputs: str | np.ndarray, name: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = name or f"node{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, array: np.ndarray) -> str:
        self.graph.initializer.append(numpy_helper.from_array(array, f"constant{len(self.graph.initializer)}"))
        return str(self.graph.initializer[-1].name)


def write_bert(config: Mapping[str, Any], stored: Mapping[str, np.ndarray], pooling: str, path: Path) -> None:
    """The graph maps unpadded ``ids``, ``[batch, tokens]``, to the ``tokens`` and ``sentence`` of ``Features``."""
    weights = {
        name.removeprefix("model.").removeprefix("bert.").removeprefix("roberta.").replace("gamma", "weight")
        .replace("beta", "bias"): array.astype(np.float32, copy=False)
        for name, array in stored.items()
    }  # fmt: skip
    node, width, epsilon = _Builder(), config["hidden_size"], config.get("layer_norm_eps", 1e-12)

    def pair(name: str) -> tuple[np.ndarray, np.ndarray]:
        return weights[f"{name}.weight"].T, weights[f"{name}.bias"]

    def added(name: str, update: str, states: str) -> str:
        matrix, bias = pair(f"{name}.dense")
        inputs = node("MatMul", update, matrix), states, *pair(f"{name}.LayerNorm"), bias
        return node("SkipLayerNormalization", *inputs, domain=_FUSED, epsilon=epsilon)

    first = config.get("pad_token_id", 1) + 1 if _POSITIONS_AFTER_PADDING[config["model_type"]] else 0
    table = weights["embeddings.position_embeddings.weight"] + weights["embeddings.token_type_embeddings.weight"][0]
    positions = node("Slice", table[first:], np.array([0]), node("Shape", "ids", start=1))
    states = node("Add", node("Gather", weights["embeddings.word_embeddings.weight"], "ids"), positions)
    layers = [node("LayerNormalization", states, *pair("embeddings.LayerNorm"), epsilon=epsilon)]
    for layer in (f"encoder.layer.{index}" for index in range(config["num_hidden_layers"])):
        parts = zip(*(pair(f"{layer}.attention.self.{name}") for name in ("query", "key", "value")), strict=True)
        joined = (np.concatenate(part, -1) for part in parts)
        attended = node("Attention", layers[-1], *joined, domain=_FUSED, num_heads=config["num_attention_heads"])
        states = added(f"{layer}.attention.output", attended, layers[-1])
        matrix, bias = pair(f"{layer}.intermediate.dense")
        inner = node("BiasGelu", node("MatMul", states, matrix), bias, domain=_FUSED)
        layers.append(added(f"{layer}.output", inner, states))

    kept = (layers[0], layers[len(layers) // 2], layers[-1])
    node("Concat", *(node("LayerNormalization", each, np.ones(width, "f")) for each in kept), axis=-1, name="features")
    last = node("Cast", layers[-1], to=TensorProto.DOUBLE)  # In float32, the mean's rounding depends on the batch.
    if pooling in ("cls", "last"):
        pooled = node("Gather", last, np.array(0 if pooling == "cls" else -1), axis=1)
    else:
        pooled = node("ReduceMax" if pooling == "max" else "ReduceMean", last, axes=[1], keepdims=0)
    node("Cast", node("LpNormalization", pooled), to=TensorProto.FLOAT, name="sentences")

    graph, describe = node.graph, helper.make_tensor_value_info
    graph.input.append(describe("ids", TensorProto.INT64, ["batch", "tokens"]))
    graph.output.extend(describe(name, TensorProto.FLOAT, None) for name in ("features", "sentences"))
    operators = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    onnx.save(helper.make_model(graph, opset_imports=operators, ir_version=8), path)
