import copy

import torch

from raf_core.neural.optimizer import AdamW


def test_it_takes_the_steps_of_torchs_own_adamw():
    torch.manual_seed(0)
    ours = torch.nn.ModuleList(torch.nn.Linear(3, 3) for _ in range(2))
    theirs = copy.deepcopy(ours)
    rates = (0.1, 0.02)
    optimizer = AdamW({rate: list(layer.parameters()) for rate, layer in zip(rates, ours, strict=True)}, 0.3)
    reference = torch.optim.AdamW([{"params": layer.parameters()} for layer in theirs], weight_decay=0.3)
    for step, share in enumerate((0.5, 1, 0.7, 0.2)):
        inputs = torch.randn(4, 3)
        for model in (ours, theirs):
            # The second layer has no gradient at every other step.
            sum(layer(inputs).square().sum() for layer in model[: 1 + step % 2]).backward()
        optimizer.step(share)
        for group, rate in zip(reference.param_groups, rates, strict=True):
            group["lr"] = rate * share
        reference.step()
        reference.zero_grad()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
