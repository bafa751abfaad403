"""The processes of a run under torchrun or accelerate launch. The first one decides and writes."""

import atexit
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, InitProcessGroupKwargs, send_to_device

from resight.messages import fall_silent
from resight.models.hardware import best_device

Value = TypeVar("Value")

_PATIENCE = timedelta(hours=2)  # the others wait while the first process validates or saves


def join() -> Accelerator:
    """Meet the other processes, if there are any, and take this one's device."""
    joined, on_cpu = dist.is_initialized(), best_device().type == "cpu"
    accelerator = Accelerator(
        mixed_precision="no",  # the backbone chooses its own, so that training and inference share it
        cpu=on_cpu,
        kwargs_handlers=[
            InitProcessGroupKwargs(timeout=_PATIENCE),
            DistributedDataParallelKwargs(find_unused_parameters=True),  # a share may lack a modality
        ],
    )
    if dist.is_initialized() and not joined:
        atexit.register(dist.destroy_process_group)
    if not is_first():
        fall_silent()
    return accelerator


def process_count() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def is_first() -> bool:
    return not dist.is_initialized() or dist.get_rank() == 0


def from_first(decide: Callable[[], Value]) -> Value:
    """What `decide` returns in the first process, which alone calls it. Tensors may come on the processor."""
    if process_count() == 1:
        return decide()
    box: list[Any] = [send_to_device(decide(), "cpu") if is_first() else None]
    dist.broadcast_object_list(box)
    return box[0]


def in_any(flag: bool) -> bool:
    if process_count() == 1:
        return flag
    count = torch.tensor(int(flag), device=best_device())
    dist.all_reduce(count)
    return bool(count)
