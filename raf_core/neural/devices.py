"""Which device to use, and in what precision."""

import os

import torch

from raf_core.errors import ModelError


def best_device() -> torch.device:
    """The device that ``RAF_DEVICE`` names, else CUDA, else Apple's MPS, else the CPU."""
    if chosen := os.environ.get("RAF_DEVICE"):
        try:
            return torch.empty(0, device=chosen).device
        except (RuntimeError, AssertionError) as error:
            raise ModelError(f"RAF_DEVICE is {chosen!r}, which torch cannot use here. Unset it, or use cpu.") from error
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple GPU" if device.type == "mps" else "CPU"
