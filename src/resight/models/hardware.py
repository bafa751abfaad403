"""What this machine computes fastest."""

import ctypes
import os
import platform
from functools import cache

import torch

from resight.models.precision import asked_precision

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def best_device() -> torch.device:
    declined = os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true")  # accelerate launch --cpu
    return torch.device("cuda" if not declined and torch.cuda.is_available() else "cpu")


def uses_bf16(device: torch.device) -> bool:
    """Whether to compute in bf16. Without instructions for it, it is slower than fp32."""
    asked = asked_precision()
    if asked != "auto":
        return asked == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=uses_bf16(device))


def fused_attention_pays(device: torch.device) -> bool:
    """On a processor without AMX, PyTorch's fused bf16 kernel is several times slower than two products."""
    return device.type != "cpu" or not uses_bf16(device) or torch.cpu._is_amx_tile_supported()


def nominal_flops(device: torch.device) -> float:
    """Operations a second to plan a run with. Not measured, so that a busy machine plans the same run."""
    processes = torch.distributed.get_world_size() if torch.distributed.is_initialized() else 1
    if device.type == "cuda":
        return processes * 4e13
    return processes * min(torch.get_num_threads(), 16) * (3e11 if uses_bf16(device) else 5e10)


@cache
def keep_freed_memory() -> None:
    """Stop glibc from handing each large activation back to the kernel and faulting it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 1 << 28)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
