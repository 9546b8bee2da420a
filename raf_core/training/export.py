"""Writing a torch module as an ONNX graph."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from raf_core.encoder.runtime import quantise

PADDED_MASK = torch.tensor([[1, 1, 1, 1], [1, 1, 1, 0]])
"""A sample with padding, so that tracing does not take a mask for one that never hides anything."""


def export_graph(
    module: nn.Module,
    inputs: Mapping[str, tuple[Tensor, Sequence[str]]],
    outputs: Mapping[str, Sequence[str]],
    path: Path,
    *,
    int8: bool = False,
) -> None:
    """Trace a float32 module on the CPU. Each input has a sample; it and each output name their leading, free axes."""
    axes = {name: names for name, (_, names) in inputs.items()} | dict(outputs)
    # The tracing exporter is deprecated, but the newer one takes ten times as long and unrolls LSTMs.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(sample for sample, _ in inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: dict(enumerate(names)) for name, names in axes.items()},
            opset_version=17,
            dynamo=False,
        )
    if int8:
        quantise(path)
