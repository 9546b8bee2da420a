"""The layers on top of an encoder."""

import torch
from torch.nn import functional

from raf_core.papers.layers import NonAutoregressiveDecoder
from raf_core.training.batching import length_mask


def test_padding_does_not_reach_the_decoders_other_positions():
    torch.manual_seed(0)
    decoder, states, memory = NonAutoregressiveDecoder(8, 2, 2, dropout=0), torch.randn(2, 5, 8), torch.randn(2, 4, 8)
    together = decoder(states, length_mask([5, 3], "cpu"), memory, length_mask([4, 1], "cpu"))
    alone = decoder(states[1:, :3], length_mask([3], "cpu"), memory[1:, :1], length_mask([1], "cpu"))
    torch.testing.assert_close(together[1:, :3], alone)


def test_weights_of_format_2_compute_what_they_did():
    torch.manual_seed(0)
    shapes = {"feed.0": (16, 8), "feed.2": (8, 16), **{f"norms.{index}": (8,) for index in range(3)}}
    for block in ("own", "cross"):
        shapes |= {f"{block}.query": (8, 8), f"{block}.pair": (16, 8), f"{block}.out": (8, 8)}
    old = {name: (torch.randn(shape) / 3, torch.randn(shape[0])) for name, shape in shapes.items()}
    states, memory = torch.randn(1, 3, 8), torch.randn(1, 4, 8)

    def norm(index, values):
        return functional.layer_norm(values, [8], *old[f"norms.{index}"])

    def linear(name, values):
        return functional.linear(values, *old[name])

    def attend(block, queries, keys):
        parts = linear(f"{block}.query", queries), *linear(f"{block}.pair", keys).chunk(2, -1)
        heads = (part.unflatten(2, (2, 4)).transpose(1, 2) for part in parts)
        return linear(f"{block}.out", functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2))

    expected = states + attend("own", norm(0, states), norm(0, states))
    expected = expected + attend("cross", norm(1, expected), memory)
    expected = expected + linear("feed.2", functional.gelu(linear("feed.0", norm(2, expected))))

    decoder = NonAutoregressiveDecoder(8, 1, 2, dropout=0)
    saved = {f"layers.0.{name}.{kind}": old[name][at] for name in old for at, kind in enumerate(("weight", "bias"))}
    decoder.load_state_dict(saved | {"norm.weight": torch.ones(8), "norm.bias": torch.zeros(8)})
    found = decoder(states, length_mask([3], "cpu"), memory, length_mask([4], "cpu"))
    torch.testing.assert_close(found, functional.layer_norm(expected, [8]))
