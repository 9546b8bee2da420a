"""The layers on top of an encoder."""

import torch

from raf_core.training.batching import length_mask
from raf_core.papers.layers import Decoder


def test_the_decoder_learns_the_same_without_its_padding():
    torch.manual_seed(0)
    decoder, states, memory = Decoder(8, 2, 2, dropout=0), torch.randn(3, 5, 8), torch.randn(3, 4, 8)
    mask, memory_mask = length_mask([5, 1, 3], "cpu"), length_mask([2, 4, 1], "cpu")
    outputs = [decoder.train(mode)(states, mask, memory, memory_mask) for mode in (True, False)]
    assert not outputs[0][~mask].any()
    torch.testing.assert_close(outputs[0][mask], outputs[1][mask])
    gradients = [torch.autograd.grad(output[mask].sin().sum(), list(decoder.parameters())) for output in outputs]
    torch.testing.assert_close(*gradients)
