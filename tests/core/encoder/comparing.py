"""Comparing two runtimes of one encoder."""

from unittest.mock import patch

import numpy as np

from raf_core.encoder.onnx_encoder import OnnxEncoder
from raf_core.encoder.prepare import prepare

TEXTS = ["ring mum", "ring dad", "will it rain in New York on friday", "", "a [SEP] b </s> c", "drive to Rome " * 60]


def prepared(spec, folder, int8=False):
    """The ONNX encoder, written in this process so that no graph that was kept earlier can stand in for it."""
    folder.mkdir(exist_ok=True)
    prepare(spec, folder, int8)
    return OnnxEncoder(spec, folder, int8=int8)


@patch("raf_core.training.torch_encoder.has_fast_bf16", lambda device: False)
def assert_same_features(encoder, other):
    """As far as half precision tells. Torch is kept from bfloat16, which is coarser."""
    for ours, theirs in zip(encoder.encode(TEXTS), other.encode(TEXTS), strict=True):
        np.testing.assert_array_equal(ours.offsets, theirs.offsets)
        np.testing.assert_allclose(ours.tokens, theirs.tokens, atol=5e-3)
        np.testing.assert_allclose(ours.sentence, theirs.sentence, atol=1e-3)
