"""Whether `resight embed` keeps its memory flat, and loses or repeats no row when it is killed. For Linux.

    python benchmarks/bulk.py [--pictures 100000] [--kills 5] [--ray] [--work DIR]

The pictures are generated and the model is tiny, but its vectors have the usual 384 values.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from speed_jobs.inputs import write_tiny_model


def write_pictures(folder: Path, count: int) -> None:
    """In ten subfolders, so that one is a tenth of the set."""
    generator = np.random.default_rng(0)
    for number in range(count):
        file = folder / str(number % 10) / f"{number:07}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(generator.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(file)


class Run(subprocess.Popen):
    def __init__(self, data: Path, out: Path, *options: str) -> None:
        self.out, self.began = out, time.perf_counter()
        self.shards_before = self.shards()
        words = [data, "--folders", "none", "--model", out.with_name("model"), "--out", out, *options]
        super().__init__([sys.executable, "-m", "resight", "embed", *words])

    def shards(self) -> int:
        return len(list(self.out.with_name(f"{self.out.name}.shards").glob("[0-9a-f]*")))

    def wait_until(self, has_happened: Callable[[], bool]) -> None:
        while not has_happened():
            assert self.poll() is None, "It ended too soon."
            time.sleep(0.05)

    def wait_for_shards(self, count: int) -> None:
        self.wait_until(lambda: self.shards() >= self.shards_before + count)

    def stop_dead(self) -> None:
        self.kill()
        assert self.wait() == -9 and not self.out.exists()
        print(f"Killed with {self.shards()} shards saved.", flush=True)

    def finish(self) -> None:
        _, status, usage = os.wait4(self.pid, 0)
        assert status == 0
        print(
            f"{self.out.name}: {time.perf_counter() - self.began:.0f} s, peak memory "
            f"{usage.ru_maxrss * 1024 / 1e6:.0f} MB, output {self.out.stat().st_size / 1e6:.0f} MB",
            flush=True,
        )


def with_kills(data: Path, out: Path, kills: int, shards: int) -> None:
    """At random moments, and the last time while the output is being written."""
    chance = random.Random(0)
    for _ in range(kills - 1):
        run = Run(data, out)
        run.wait_for_shards(chance.randint(1, max(1, shards // kills)))
        time.sleep(chance.uniform(0, 0.3))
        run.stop_dead()
    run = Run(data, out)
    run.wait_until(out.with_name(f".partial-{out.name}").exists)
    run.stop_dead()
    Run(data, out).finish()


def on_ray(data: Path, out: Path, shards: int) -> None:
    """The command is killed, and its rerun loses one of the cluster's two machines."""
    from local_ray import local_cluster

    with local_cluster(workers=2) as cluster:
        run = Run(data, out, "--ray", cluster.address)
        run.wait_for_shards(shards // 4)
        run.stop_dead()
        run = Run(data, out, "--ray", cluster.address)
        run.wait_for_shards(shards // 4)
        cluster.remove_node(*cluster.worker_nodes, allow_graceful=False)
        print(f"Lost a machine with {run.shards()} shards saved.", flush=True)
        run.finish()


def check(out: Path, unbroken: Path, count: int) -> None:
    whole, rows = np.load(unbroken), pd.read_parquet(out)
    assert rows["path"].tolist() == whole["paths"].tolist() and rows["path"].nunique() == count
    assert np.array_equal(np.stack(rows["embedding"]), whole["embeddings"])
    assert not [*out.parent.glob("*.shards"), *out.parent.glob(".partial-*")]
    print(f"{out.name} has each of the {count:,} rows once, equal to the unbroken run's to the bit.")


def main(work: Path, count: int, kills: int, ray: bool) -> None:
    from resight.inference.bulk.jobs import SHARD_ROWS

    data, shards = work / "pictures", count // SHARD_ROWS
    write_pictures(data, count)
    # A child's peak memory starts from its parent's, so PyTorch and the checks stay out of here till the end.
    with get_context("spawn").Pool(1) as child:
        child.apply(write_tiny_model, [work / "model"])
    Run(data / "0", work / "tenth.npz").finish()
    Run(data, work / "whole.npz").finish()
    with_kills(data, work / "killed.parquet", kills, shards)
    if ray:
        on_ray(data, work / "ray.parquet", shards)
    for out in sorted(work.glob("*.parquet")):
        check(out, work / "whole.npz", count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pictures", type=int, default=100_000)
    parser.add_argument("--kills", type=int, default=5)
    parser.add_argument("--ray", action="store_true", help="also on a local Ray cluster")
    parser.add_argument("--work", type=Path, help="where to make the scratch folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.work) as scratch:
        main(Path(scratch), options.pictures, options.kills, options.ray)
