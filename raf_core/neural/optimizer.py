"""AdamW through torch's functional form. Its ``Optimizer`` class imports the compiler, which takes seconds."""

from __future__ import annotations

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class AdamW:
    """``groups`` gives the parameters of each peak learning rate. ``moments`` is by a parameter's place in them all."""

    def __init__(self, groups: Mapping[float, list[Tensor]], weight_decay: float) -> None:
        self._groups, self._weight_decay = groups, weight_decay
        self.parameters = [parameter for group in groups.values() for parameter in group]
        self._places = {id(parameter): place for place, parameter in enumerate(self.parameters)}
        self.moments: dict[int, dict[str, Tensor]] = {}

    @torch.no_grad()
    def step(self, share: float) -> None:
        """Update the parameters that have a gradient, at this share of their peak rates, and clear the gradients."""
        for rate, group in self._groups.items():
            used = [parameter for parameter in group if parameter.grad is not None]
            moments = [self._moments(parameter) for parameter in used]
            adamw(
                used,
                [parameter.grad for parameter in used if parameter.grad is not None],
                [found["exp_avg"] for found in moments],
                [found["exp_avg_sq"] for found in moments],
                [],
                [found["step"] for found in moments],
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate * share,
                weight_decay=self._weight_decay,
                eps=1e-8,
                maximize=False,
            )
            for parameter in used:
                parameter.grad = None

    def restore(self, moments: Mapping[int, Mapping[str, Tensor]]) -> None:
        self.moments = {
            place: {name: value.to(self.parameters[place].device, copy=True) for name, value in found.items()}
            for place, found in moments.items()
        }

    def _moments(self, parameter: Tensor) -> dict[str, Tensor]:
        place = self._places[id(parameter)]
        if place not in self.moments:
            self.moments[place] = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self.moments[place]["step"] = torch.zeros((), device=parameter.device)
        return self.moments[place]
