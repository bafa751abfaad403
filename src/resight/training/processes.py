"""The processes of a run under torchrun or accelerate launch. The first one decides and writes."""

import atexit
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, InitProcessGroupKwargs, send_to_device

from resight.errors import InputError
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


@contextmanager
def together() -> Iterator[None]:
    """Join the others. A mistake in any process is raised in all, at their next `from_first` or `in_any`.

    So one of those has to stand between work that can fail in one process alone and any other collective.
    """
    join()
    try:
        yield
    except (InputError, OSError) as error:
        if not hasattr(error, "repeated"):  # or all have it already
            _meet(mistake=error)
        raise
    except Exception:
        # NCCL's farewell waits for the others, who wait for this one. The launcher stops them once it exits.
        atexit.unregister(dist.destroy_process_group)
        raise
    _meet()


def process_count() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def is_first() -> bool:
    return not dist.is_initialized() or dist.get_rank() == 0


def from_first(decide: Callable[[], Value]) -> Value:
    """What `decide` returns in the first process, which alone calls it. Tensors may come on the processor."""
    if process_count() == 1:
        return decide()
    box: list[Any] = [send_to_device(decide(), "cpu") if is_first() else None]
    _meet()
    dist.broadcast_object_list(box)
    return box[0]


def in_any(flag: bool) -> bool:
    return _meet(flag)


def require_alike(value: object, complaint: str) -> None:
    if in_any(value != from_first(lambda: value)):
        raise InputError(complaint)


def _meet(flag: bool = False, mistake: Exception | None = None) -> bool:
    """Whether any process brings the flag. If any brings a mistake, all raise one."""
    if process_count() == 1:
        return flag
    counts = torch.tensor([int(flag), int(mistake is not None)], device=best_device())
    dist.all_reduce(counts)
    flags, mistakes = counts.tolist()
    if mistakes:
        raise _shared(mistake)
    return bool(flags)


def _shared(mistake: Exception | None) -> Exception:
    """This process's own mistake, or else the first of the others'. One process a machine reports it."""
    reports: list[Any] = [None] * process_count()
    kind = InputError if isinstance(mistake, InputError) else OSError  # subclasses may not unpickle
    dist.all_gather_object(reports, None if mistake is None else kind(str(mistake)))
    if mistake is None:
        rank, report = next((rank, report) for rank, report in enumerate(reports) if report is not None)
        mistake = type(report)(f"In process {rank}: {report}")
    vars(mistake)["repeated"] = os.environ.get("LOCAL_RANK", "0") != "0"
    return mistake
