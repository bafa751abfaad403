"""Data parallelism: each process runs the backbone on its share of a batch, and all get every feature.

Each process then computes the same loss on the whole batch. So mining, necks and cluster memories work as
they do in one process, and an objective need not know that there are several.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
import torch.distributed as dist
from torch import Tensor


class Sharing:
    def __init__(self) -> None:
        self._processes, self._count = 1, 0

    @contextmanager
    def among_processes(self) -> Iterator[None]:
        """Inside, every process must pass the same pictures through the network, in the same order."""
        self._processes = dist.get_world_size() if dist.is_initialized() else 1
        try:
            yield
        finally:
            self._processes = 1

    def mine(self, batch: Tensor) -> Tensor:
        """Shares are padded to one size, so that every process draws as many random numbers."""
        if self._processes == 1:
            return batch
        self._count, each = len(batch), -(-len(batch) // self._processes)
        return batch[(torch.arange(each, device=batch.device) + each * dist.get_rank()) % len(batch)]

    def whole(self, share: Tensor) -> Tensor:
        if self._processes == 1:
            return share
        shares = [share.new_empty(share.shape) for _ in range(self._processes)]
        dist.all_gather(shares, share.detach().contiguous())
        if share.requires_grad:  # the processes' gradients will be averaged, and these have to add up
            share.register_hook(partial(torch.mul, other=self._processes))
        shares[dist.get_rank()] = share
        return torch.cat(shares)[: self._count]
