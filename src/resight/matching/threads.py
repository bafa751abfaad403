"""Running blocks of work on every core.

Each thread does its own single-threaded matrix product and then a kernel that releases the GIL, so no core
waits between the two. Numba's parallel layer is avoided: its OpenMP runtime can clash with PyTorch's.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

MOST_THREADS = 16  # each holds a block of similarities

# The BLAS limit is process-wide, so two callers at once would restore each other's value.
_one_caller = threading.Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """As many threads as BLAS may use, so that OMP_NUM_THREADS and threadpoolctl limits hold here too."""
    allowed = min((library["num_threads"] for library in _blas().info()), default=os.cpu_count() or 1)
    return max(1, min(allowed, MOST_THREADS))


def run_all(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """The results of `work` on each job, in order. `work` must not call this function."""
    if len(jobs) <= 1:
        return [work(job) for job in jobs]
    with _one_caller:
        threads = thread_count()
        with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, jobs))


def blocks(count: int, most: int) -> list[slice]:
    """Cut `count` rows into the fewest near-equal runs of at most `most`."""
    parts = -(-count // most)
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
