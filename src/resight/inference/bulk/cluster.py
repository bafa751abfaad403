"""Running jobs on a Ray cluster. Vectors come back here, so the workers never touch the output."""

import logging
import os
import pickle
import re
import socket
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import groupby
from pathlib import Path
from typing import Any

from resight.errors import InputError
from resight.extras import need
from resight.inference.bulk.actors import Embedder, file_sizes
from resight.inference.bulk.jobs import Done, Job
from resight.inference.model import Model
from resight.messages import say
from resight.models.exports import is_export
from resight.models.precision import asked_precision

_MOST_CORES_AN_ACTOR = 4  # more actors scale better than more threads, but each holds a model
_CONNECTION_SECONDS = 5


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Join a running cluster. None is started, since a head node always asks for cloud metadata."""
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    if address != "auto":
        _check_address(address)
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Or Ray would swap a loopback address for the one that routes to a public DNS server.
    os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # it logs Ray Data's own actors as an error
    need("ray.data", "ray")
    import ray

    if ray.is_initialized():
        if address not in ("auto", ray.get_runtime_context().gcs_address):
            raise InputError(f"This process has joined a Ray cluster other than {address}. Give ray='auto'.")
        yield ray
        return
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(
            f"Cannot join the Ray cluster at {address}. Run this on one of its machines. ({error})"
        ) from None
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    try:
        with redirect_stdout(sys.stderr):  # Ray prints its news of lost machines
            yield ray
    finally:
        ray.shutdown()


def run_on(ray: Any, jobs: Iterable[Job], model: Model, advance: Callable[[int], None]) -> Iterator[Done]:
    """Results come in any order. Ray gives a lost worker's task to another."""
    tasks = (list(task) for _, task in groupby(jobs, lambda job: job.task))
    items = [{"task": pickle.dumps((task, file_sizes(task)))} for task in tasks]
    if not items:
        return
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    count, cores, gpus = plan_actors(nodes, not is_export(model.name))
    count = min(count, len(items))
    say(f"Embedding on {count} Ray actor(s), each with {'a GPU' if gpus else f'{cores} core(s)'}.")

    dataset = ray.data.from_items(items, override_num_blocks=len(items))
    del items
    dataset.context.enable_progress_bars = False
    dataset.context.target_max_block_size = 1  # each shard comes back as soon as it is done
    is_folder = model.name != "default" and Path(model.name).is_dir()
    name = str(Path(model.name).absolute()) if is_folder else model.name
    results = dataset.flat_map(
        Embedder,
        fn_constructor_args=(name, model.engine.fingerprint(), asked_precision()),
        # The pool may shrink to one, which makes room for the actor of a machine that is lost.
        compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=count, max_size=count),
        num_cpus=cores,
        num_gpus=gpus,
    )
    try:
        for row in results.iter_rows():
            result = pickle.loads(row["result"])
            if isinstance(result, InputError):
                raise result
            advance(len(result.rows) + len(result.faults))
            yield result
    except ray.exceptions.RayError as error:
        raise InputError(
            f"A Ray worker failed: {str(error).strip().splitlines()[-1]}\n"
            "Every worker needs this version of Resight, with the same extras. The same command carries on."
        ) from error


def plan_actors(nodes: list[dict[str, float]], can_use_gpu: bool) -> tuple[int, int, int]:
    """How many actors fit on nodes with these resources, and the cores and GPUs of each."""
    with_gpus = [node for node in nodes if can_use_gpu and node.get("GPU", 0) >= 1]
    if with_gpus:
        cores = min(int(node.get("CPU", 0) // node["GPU"]) for node in with_gpus)
        return sum(int(node["GPU"]) for node in with_gpus), min(cores, _MOST_CORES_AN_ACTOR), 1
    sizes = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
    if not sizes:
        raise InputError("The Ray cluster has no worker with a processor core. Start one first.")
    cores = min(*sizes, _MOST_CORES_AN_ACTOR)
    return sum(size // cores for size in sizes), cores, 0


def _check_address(address: str) -> None:
    parts = re.fullmatch(r"\[?([\w.:-]+?)\]?:(\d{1,5})", address)
    if not parts:
        raise InputError(
            f"--ray takes a running cluster's HOST:PORT, or auto, unlike {address!r}. "
            "Run this on one of the cluster's machines."
        )
    try:  # Ray itself would try for minutes
        socket.create_connection((parts[1], int(parts[2])), _CONNECTION_SECONDS).close()
    except (OSError, OverflowError, UnicodeError) as fault:
        raise InputError(f"No Ray cluster answers at {address}: {fault}. Start it first.") from None
