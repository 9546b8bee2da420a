"""The training loop that every recipe uses."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import chain, count, islice
from typing import Any

import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from raf_core.analysis.scoring import Scores
from raf_core.errors import Cancelled, ModelError
from raf_core.progress import OnProgress, Progress
from raf_core.training.checkpoints import Checkpoint
from raf_core.training.devices import best_device, device_name, has_fast_bf16
from raf_core.training.hardware import release_memory
from raf_core.training.processes import process_count, summed

_LOSS_POINTS = 40


@dataclass(frozen=True)
class Schedule:
    """``steps`` of AdamW, each over ``accumulation`` batches, with a linear warm-up and decay.

    Eval rows are scored ``checks`` times. Training stops after ``patience`` checks in a row that are clearly
    below the best one, and ends on the last weights that were not. Parameters whose names hold a key of
    ``other_rates`` learn at that rate. The curves' epochs count on from ``first_epoch``.
    """

    steps: int
    steps_per_epoch: float
    learning_rate: float
    warmup_steps: int = 0
    weight_decay: float = 0.01
    max_gradient_norm: float = 1.0
    checks: int = 8
    patience: int = 3
    accumulation: int = 1
    other_rates: dict[str, float] = field(default_factory=dict)
    bf16: bool = True
    first_epoch: float = 0.0


def fit(
    model: torch.nn.Module,
    batches: Callable[[int], Sequence[Any]],
    check: Callable[[], Scores] | None,
    schedule: Schedule,
    on_progress: OnProgress,
    *,
    stage: str = "Training",
    checkpoint: Checkpoint | None = None,
) -> None:
    """Train in place. ``batches(epoch)`` lists an epoch's batches, and ``model(batch)`` gives the mean loss
    of a batch, or of a slice of one.

    With several processes each gets the same batches and takes its own share of them, and of the eval rows.
    A run that goes on from ``checkpoint`` ends on the same weights as one that never stopped, provided that
    each batch decides its own random numbers.
    """
    device = best_device()
    model.to(device).train()
    state = _State(model, schedule)
    if checkpoint and state.resume(checkpoint, device):
        for step, metrics in state.points:
            on_progress(Progress(stage, step, schedule.steps, metrics))
    parallel = model
    if process_count() > 1:
        parallel = DistributedDataParallel(model, find_unused_parameters=True, broadcast_buffers=False)
    pending = islice(chain.from_iterable(map(batches, count())), state.step * schedule.accumulation, None)
    check_at = {round(schedule.steps * (index + 1) / schedule.checks) for index in range(schedule.checks)}
    losses: list[float] = []
    while not state.is_finished:
        loss = _gradients(parallel, state, list(islice(pending, schedule.accumulation)), device)
        losses.append(summed(loss).item() / process_count())
        if not math.isfinite(losses[-1]):
            raise ModelError(
                f"The loss stopped being a number at step {state.step + 1}. Lower the learning_rate setting."
            )
        state.take_step()

        metrics = {}
        if state.step in check_at or len(losses) >= schedule.steps / _LOSS_POINTS:
            epoch = schedule.first_epoch + state.step / schedule.steps_per_epoch
            metrics = {"epoch": epoch, "loss": sum(losses) / len(losses)}
            losses.clear()
            if check and state.step in check_at:
                model.eval()
                metrics |= state.consider(check(), device)
                model.train()
            state.points.append((state.step, metrics))
            if device.type == "mps":
                torch.mps.empty_cache()  # It keeps buffers for each shape, out of the system's memory.
        if checkpoint and (checkpoint.is_due or state.is_finished):
            state.save(checkpoint)
        try:
            remark = ", in smaller batches to fit the memory" * (state.pieces > 1)
            on_progress(Progress(stage + remark, state.step, schedule.steps, metrics))
        except Cancelled:
            if checkpoint:
                state.save(checkpoint)
            raise
    model.load_state_dict(state.kept, strict=False)
    model.eval()


def _gradients(model: torch.nn.Module, state: _State, batches: Sequence[Any], device: torch.device) -> Tensor:
    """Find one step's gradients, and return its loss. Where memory runs out, batches are cut in more pieces."""
    while True:
        pieces = [
            (batch[first :: state.pieces], len(batch))
            for batch in batches
            for first in range(min(state.pieces, len(batch)))
        ]
        loss, bf16 = torch.zeros((), device=device), state.schedule.bf16 and has_fast_bf16(device)
        try:
            for number, (piece, rows) in enumerate(pieces, 1):
                with model.no_sync() if number < len(pieces) and model is not state.model else nullcontext():
                    with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
                        part = model(piece) * (len(piece) / rows / len(batches))
                    part.backward()
                loss += part.detach()
            return loss
        except (RuntimeError, MemoryError) as error:
            # Other processes would be left waiting in the middle of an exchange.
            if not _is_out_of_memory(error) or process_count() > 1 or state.pieces >= max(map(len, batches)):
                raise
        # Only here, past the handler, has the traceback let go of the failed pass's tensors.
        part, state.pieces = None, state.pieces * 2
        state.optimizer.zero_grad()
        release_memory()


def _is_out_of_memory(error: Exception) -> bool:
    signs = ("out of memory", "can't allocate memory", "not enough memory", "_alloc_failed")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(sign in str(error).lower() for sign in signs)


@contextmanager
def explain_memory() -> Iterator[None]:
    """Turn running out of memory, on any device, into an error that says what to change."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not _is_out_of_memory(error):
            raise
        advice = "Smaller batches do not cure it. Close other programs that use it, or choose a smaller encoder."
        if process_count() > 1:
            advice = "Halve the batch_size setting and double accumulation, which keeps the rows in a step."
        raise ModelError(f"Training ran out of memory on the {device_name(best_device())}. {advice}") from error


class _State:
    """All that changes as training goes on, and so all that a checkpoint holds."""

    def __init__(self, model: torch.nn.Module, schedule: Schedule) -> None:
        self.model, self.schedule = model, schedule
        groups: dict[float, list[Tensor]] = {}
        for name, parameter in model.named_parameters():
            if parameter.requires_grad:
                rates = (rate for key, rate in schedule.other_rates.items() if key in name)
                groups.setdefault(next(rates, schedule.learning_rate), []).append(parameter)
        self.parameters = [parameter for group in groups.values() for parameter in group]
        self.optimizer = torch.optim.AdamW(
            [{"params": group, "peak": rate} for rate, group in groups.items()],
            weight_decay=schedule.weight_decay,
            fused=True,
        )
        self.step, self.best, self.misses, self.pieces = 0, 0.0, 0, 1
        self.points: list[tuple[int, dict[str, float]]] = []
        self.kept: dict[str, Tensor] = {}

    @property
    def is_finished(self) -> bool:
        return self.step >= self.schedule.steps or self.misses >= self.schedule.patience

    def take_step(self) -> None:
        self.step += 1
        steps, warmup = self.schedule.steps, self.schedule.warmup_steps
        share = self.step / warmup if self.step <= warmup else (steps - self.step + 1) / (steps - warmup)
        foreach = self.parameters[0].device.type != "mps"
        torch.nn.utils.clip_grad_norm_(self.parameters, self.schedule.max_gradient_norm, foreach=foreach)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * share
        self.optimizer.step()
        self.optimizer.zero_grad()

    def consider(self, scores: Scores, device: torch.device) -> dict[str, float]:
        """Keep the latest weights that scored within a standard error of the best, and return the scores.

        On a few hundred eval rows the single best check is mostly luck, and later weights are steadier.
        """
        counts = torch.tensor([scores.hit["exact_match"], scores.hit["scenario_match"], scores.n], device=device)
        exact, scenarios, rows = summed(counts).tolist()
        rows = max(rows, 1)
        self.best = max(self.best, exact / rows)
        if exact / rows >= self.best - math.sqrt(max(self.best * (1 - self.best), 0.1) / rows):
            self.kept = {name: value.to("cpu", copy=True) for name, value in self._weights().items()}
            self.misses = 0
        else:
            self.misses += 1
        return {"eval_exact_match": exact / rows, "eval_scenario_match": scenarios / rows}

    def _weights(self) -> dict[str, Tensor]:
        frozen = {name for name, parameter in self.model.named_parameters() if not parameter.requires_grad}
        return {name: value for name, value in self.model.state_dict().items() if name not in frozen}

    def save(self, checkpoint: Checkpoint) -> None:
        facts = {"step": self.step, "best": self.best, "misses": self.misses, "points": self.points}
        facts["pieces"] = self.pieces
        if self.is_finished:
            checkpoint.write(facts, {"weights": self.kept or self._weights()})
        else:
            moments = {str(index): values for index, values in self.optimizer.state_dict()["state"].items()}
            checkpoint.write(facts, {"weights": self._weights(), "kept": self.kept, **moments})

    def resume(self, checkpoint: Checkpoint, device: torch.device) -> bool:
        if (saved := checkpoint.read(device)) is None:
            return False
        facts, groups = saved
        self.step, self.best, self.misses, self.points = (facts[key] for key in ("step", "best", "misses", "points"))
        self.model.load_state_dict(groups.pop("weights"), strict=False)
        self.kept, self.pieces = groups.pop("kept", {}), facts.get("pieces", 1) if process_count() == 1 else 1
        moments = {int(index): values for index, values in groups.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        return True
