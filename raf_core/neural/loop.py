"""The training loop that every recipe uses."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from accelerate import Accelerator

from raf_core.errors import ModelError
from raf_core.neural.devices import best_device, has_fast_bf16
from raf_core.progress import OnProgress, Progress
from raf_core.scoring import Scores

_LOSS_POINTS = 40


@dataclass(frozen=True)
class Schedule:
    """``steps`` of AdamW, with a linear warm-up and decay.

    Eval rows are scored ``checks`` times. Training stops after ``patience`` checks in a row that are clearly
    below the best one, and ends on the last weights that were not.
    """

    steps: int
    steps_per_epoch: int
    learning_rate: float
    warmup_steps: int = 0
    weight_decay: float = 0.01
    max_gradient_norm: float = 1.0
    checks: int = 8
    patience: int = 3


def fit(
    model: torch.nn.Module,
    batches: Callable[[int], Sequence[Any]],
    check: Callable[[], Scores] | None,
    schedule: Schedule,
    on_progress: OnProgress,
    *,
    stage: str = "Training",
) -> None:
    """Train in place. ``batches(epoch)`` lists an epoch's batches, and ``model(batch)`` gives a batch's loss."""
    device = best_device()
    accelerator = Accelerator(cpu=device.type == "cpu", device_placement=False)
    model.to(device).train()
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True)
    check_at = {round(schedule.steps * (index + 1) / schedule.checks) for index in range(schedule.checks)}
    keeper = _Keeper(model)
    losses: list[float] = []
    pending: list[Any] = []
    epoch = 0
    for step in range(1, schedule.steps + 1):
        if not pending:
            pending, epoch = list(batches(epoch))[::-1], epoch + 1
        for group in optimizer.param_groups:
            group["lr"] = schedule.learning_rate * _rate(step, schedule)
        with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bf16(device)):
            loss = model(pending.pop())
        accelerator.backward(loss)
        torch.nn.utils.clip_grad_norm_(parameters, schedule.max_gradient_norm, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise ModelError(f"The loss stopped being a number at step {step}. Lower the learning_rate setting.")

        metrics: dict[str, float] = {}
        if step in check_at or len(losses) >= schedule.steps / _LOSS_POINTS:
            metrics = {"epoch": step / schedule.steps_per_epoch, "loss": sum(losses) / len(losses)}
            losses.clear()
        if check and step in check_at:
            model.eval()
            scores = check()
            model.train()
            keeper.consider(scores)
            metrics["eval_exact_match"] = scores.exact_match or 0.0
            metrics["eval_scenario_match"] = scores.scenario_match or 0.0
        on_progress(Progress(stage, step, schedule.steps, metrics))
        if keeper.misses >= schedule.patience:
            break
    keeper.restore()
    model.eval()


def _rate(step: int, schedule: Schedule) -> float:
    if step <= schedule.warmup_steps:
        return step / schedule.warmup_steps
    return (schedule.steps - step + 1) / (schedule.steps - schedule.warmup_steps)


class _Keeper:
    """Keeps the latest weights that scored within a standard error of the best.

    On a few hundred eval rows the single best check is mostly luck, and later weights are steadier.
    """

    def __init__(self, model: torch.nn.Module) -> None:
        self.model, self.best, self.misses = model, 0.0, 0
        self.weights: dict[str, torch.Tensor] | None = None

    def consider(self, scores: Scores) -> None:
        score = scores.exact_match or 0.0
        self.best = max(self.best, score)
        if score >= self.best - math.sqrt(max(self.best * (1 - self.best), 0.1) / max(scores.n, 1)):
            self.weights = {name: value.to("cpu", copy=True) for name, value in self.model.state_dict().items()}
            self.misses = 0
        else:
            self.misses += 1

    def restore(self) -> None:
        if self.weights is not None:
            self.model.load_state_dict(self.weights)
