"""The papers' losses. Each returns a value for every prediction, for the caller to mask and average."""

from torch import Tensor

from raf_core.papers.layers import IMPOSSIBLE


def smoothed_nll(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """NLL plus ``smoothing`` times the divergence from even odds over what can be chosen (Pereyra et al. 2017)."""
    log_probabilities = logits.float().log_softmax(-1)
    nll = -log_probabilities.gather(-1, targets[..., None])[..., 0]
    if not smoothing:
        return nll
    possible = logits > IMPOSSIBLE / 2
    choices = possible.sum(-1).clamp(min=1)
    return nll + smoothing * (-(log_probabilities * possible).sum(-1) / choices - choices.log())


def symmetric_kl(logits: Tensor, noised: Tensor) -> Tensor:
    """R3F's term (Aghajanyan et al. 2021): the divergence, both ways, between plain and noised predictions."""
    first, second = logits.float().log_softmax(-1), noised.float().log_softmax(-1)
    return ((first.exp() - second.exp()) * (first - second)).sum(-1)
