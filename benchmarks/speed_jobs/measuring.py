"""What a job is, and how one is timed."""

import ctypes
import gc
import io
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

CONSTANT, LINEAR, QUADRATIC = 1, 10, 100  # the growth that a job's task needs for 10× the input
_ENOUGH_SECONDS, _MOST_RUNS = 0.25, 7
_STATUS = Path("/proc/self/status")


class Peer(NamedTuple):
    name: str
    prepare: Callable  # as for a job
    agrees: Callable | None = None  # (our result, its result) -> bool, where the two should be the same


@dataclass(frozen=True)
class Job:
    name: str
    size: int  # of the small input; 0 if there is nothing to scale, and then it runs once
    unit: str
    needs: int
    prepare: Callable  # (inputs, size) -> the call to time; it is asked anew for each run
    peers: Sequence[Peer] = ()


class Absent(Exception):
    """A peer is not installed."""


class Taken(NamedTuple):
    seconds: float
    megabytes: float | None  # above what the process held before
    result: object = None


def measure(prepare: Callable, inputs: object, size: int, warm_up: bool) -> Taken:
    """A quick call is repeated, and gives its median time and its highest peak."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        if warm_up:
            prepare(inputs, size)()
        runs = [taken_by(prepare(inputs, size))]
        while sum(run.seconds for run in runs) < _ENOUGH_SECONDS and len(runs) < _MOST_RUNS:
            runs.append(taken_by(prepare(inputs, size)))
    peaks = [run.megabytes for run in runs if run.megabytes is not None]
    return Taken(median(run.seconds for run in runs), max(peaks, default=None), runs[0].result)


def in_new_process(code: str, *words: object) -> Taken:
    """From a cold start. It reports its own peak, since Linux would count its parent's in."""
    report = f"import atexit; atexit.register(lambda: print(open('{_STATUS}').read()))\n"
    command = [sys.executable, "-c", (report if _STATUS.exists() else "") + code, *map(str, words)]
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Taken(time.perf_counter() - started, _peak(done.stdout) if _STATUS.exists() else None)


def taken_by(call: Callable) -> Taken:
    before = _reset_peak() if _STATUS.exists() else None
    started = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - started
    if isinstance(result, Taken):
        return result
    return Taken(seconds, None if before is None else max(0, _peak(_STATUS.read_text()) - before), result)


def _reset_peak() -> float:
    gc.collect()
    gc.freeze()  # or each later collection would walk all of PyTorch
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)  # what an earlier job freed would hide this one's needs
    Path("/proc/self/clear_refs").write_text("5")
    return _peak(_STATUS.read_text())


def _peak(status: str) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
