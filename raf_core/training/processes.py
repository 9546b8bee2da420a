"""What the processes of a data-parallel run do together. In a single process these do nothing."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from raf_core.errors import ModelError
from raf_core.training.devices import best_device

Item = TypeVar("Item")


def join_processes() -> None:
    """Take this process's GPU, and meet the others that ``torchrun`` started."""
    if torch.cuda.is_available() and os.environ.get("RAF_DEVICE", "cuda").startswith("cuda"):
        os.environ.pop("RAF_DEVICE", None)
        if (place := int(os.environ["LOCAL_RANK"])) >= (gpus := torch.cuda.device_count()):
            raise ModelError(f"There are more processes than GPUs on this machine. Ask for {gpus} at most.")
        torch.cuda.set_device(place)
    # Windows has no NCCL.
    distributed.init_process_group(
        "nccl" if best_device().type == "cuda" and distributed.is_nccl_available() else "gloo"
    )


def leave_processes() -> None:
    distributed.destroy_process_group()


def wait_for_all() -> None:
    summed(torch.zeros((), device=best_device())).item()


def process_count() -> int:
    return distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1


def process_rank() -> int:
    return distributed.get_rank() if process_count() > 1 else 0


def my_share(items: Sequence[Item]) -> Sequence[Item]:
    """The items that this process works on, which may be none."""
    return items[process_rank() :: process_count()]


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Tensor) -> Tensor:
        total = tensor.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _Sum.forward(context, gradient)


def summed(tensor: Tensor) -> Tensor:
    """The sum over all processes. Gradients flow back to each one's part."""
    total: Tensor = _Sum.apply(tensor) if process_count() > 1 else tensor
    return total


def gathered(share: Tensor, count: int) -> Tensor:
    """The first ``count`` items in their order, from each process's rows for ``my_share`` of the items."""
    if process_count() == 1:
        return share[:count]
    places = torch.tensor(my_share(range(count)), dtype=torch.long, device=share.device)
    return summed(share.new_zeros(count, *share.shape[1:]).index_copy(0, places, share[: len(places)]))


def from_first(data: bytes, device: torch.device) -> bytes:
    """The first process's ``data``, in every process."""
    if process_count() == 1:
        return data
    size = torch.tensor(len(data), device=device)
    distributed.broadcast(size, 0)
    if not size:
        return b""
    buffer = torch.frombuffer(bytearray(data if process_rank() == 0 else int(size)), dtype=torch.uint8).to(device)
    distributed.broadcast(buffer, 0)
    return buffer.cpu().numpy().tobytes()


def is_first_here() -> bool:
    """Whether this is its machine's first process, which writes the model folder there."""
    return process_count() == 1 or os.environ.get("LOCAL_RANK", "0") == "0"


def check_agreement(digest: str) -> None:
    device = best_device()
    if summed(torch.tensor(int(from_first(digest.encode(), device) != digest.encode()), device=device)):
        raise ModelError("The machines differ in their data, settings or seed. Give each the same data and command.")
