"""Which device to use, and in what precision."""

import os
import re
import warnings
from functools import cache
from typing import Any

import torch

from raf_core.errors import ModelError


def best_device() -> torch.device:
    """The device that ``RAF_DEVICE`` names, else CUDA if it works, else Apple's MPS, else the CPU."""
    # cuDNN's attention plans anew for each shape, and nearly every batch of short texts has its own.
    torch.backends.cuda.enable_cudnn_sdp(False)
    if chosen := os.environ.get("RAF_DEVICE"):
        try:
            return torch.empty(0, device=chosen).device
        except (RuntimeError, AssertionError) as error:
            raise ModelError(f"RAF_DEVICE is {chosen!r}, which torch cannot use here. Unset it, or use cpu.") from error
    if torch.cuda.is_available() and not _cuda_error():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


@cache
def _cuda_error() -> str:
    """Why a sum fails on the GPU, if it does. torch calls a card available even if it has no kernels for it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(2, device="cuda").sum().item()
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return ""


def torch_facts() -> dict[str, Any]:
    """The fields of ``hardware.TorchFacts``."""
    device = best_device()
    count = torch.cuda.device_count() if device.type == "cuda" else 1
    facts = {"kind": device.type, "name": device_name(device), "count": count, "cuda": torch.version.cuda}
    if device.type == "cpu" and torch.version.cuda:
        facts["error"] = _cuda_error()
        if torch.cuda.is_available():
            major, minor = torch.cuda.get_device_capability()
            built_for = re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))
            facts |= {"capability": 10 * major + minor, "built_for": list(map(int, built_for))}
    return facts


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple GPU" if device.type == "mps" else "CPU"
