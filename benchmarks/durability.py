"""Does a catalogue keep every acknowledged change through kills, a second writer and a full disk?

    python benchmarks/durability.py [--kills 50]

The pictures are generated, and a stand-in describes them, so that the time goes to the catalogue itself.
It needs `fork`. A limit on the size of files stands in for the full disk. A power cut is not simulated.
"""

import argparse
import hashlib
import multiprocessing
import os
import random
import resource
import shutil
import signal
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from resight.data.options import ReadOptions
from resight.errors import InputError
from resight.workflows import cataloguing
from resight.workflows.catalog import Catalog

FORK = multiprocessing.get_context("fork")
BY_NAME = ReadOptions(folders="identity")
INDIVIDUALS, PHOTOS = 10, 4  # of each season


class StandIn:
    def __init__(self, model, markings):
        self.fingerprints = {"identity": "stand-in"}

    def describe(self, table):
        for row, digest in enumerate(table["digest"]):
            yield row, {"identity": features_of(digest)}


def features_of(digest):
    return hashlib.shake_128(digest.encode()).digest(30_000)


def write_seasons(folder):
    rng = np.random.default_rng(0)
    for season in "abc":
        for individual in range(INDIVIDUALS):
            (home := folder / season / f"{season}{individual}").mkdir(parents=True)
            for photo in range(PHOTOS):
                Image.fromarray(rng.integers(256, size=(16, 16, 3), dtype=np.uint8)).save(
                    home / f"{photo}.png"
                )


def adds(folder, seasons):
    return [partial(Catalog.add, data=folder / season, options=BY_NAME) for season in seasons]


def merges(season):
    return [
        partial(Catalog.merge, identity=f"{season}{n}", into=f"{season}{n + 1}")
        for n in range(INDIVIDUALS - 1)
    ]


def checked_state(path):
    """The name of each photo, once the file has been found whole."""
    with Catalog(path) as catalog:
        store, table = catalog.store, catalog.sightings()
        assert store.value("PRAGMA integrity_check") == "ok"
        assert [data for _, data in store.features("identity", "stand-in")] == list(
            map(features_of, table["digest"])
        )
        assert all(store.thumbnail(number) for number in table["sighting"])
        assert {found.name: found.sightings for found in catalog.individuals()} == Counter(table["identity"])
    return dict(zip(table["digest"], table["identity"], strict=True))


def start(path, steps, most_bytes=None):
    """Run the steps in another process, which counts those that returned."""
    acknowledged = FORK.RawValue("i", 0)

    def work():
        if most_bytes:
            resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
        catalog = Catalog(path)
        try:
            for step in steps:
                step(catalog)
                acknowledged.value += 1
        except InputError as refusal:
            assert most_bytes and "the disk is full" in str(refusal), refusal

    process = FORK.Process(target=work)
    process.start()
    return process, acknowledged


def undisturbed(base, path, steps):
    """The state after each number of steps, and the seconds that all of them take."""
    shutil.copyfile(base, path)
    states = [checked_state(path)]
    for step in steps:
        with Catalog(path) as catalog:
            step(catalog)
        states.append(checked_state(path))
    shutil.copyfile(base, path)
    began = time.perf_counter()
    start(path, steps)[0].join()
    return states, time.perf_counter() - began


def carry_on(path, steps, states, acknowledged):
    """A step that was cut short is there whole or not at all, and the rest can be done."""
    done = states.index(checked_state(path))
    assert acknowledged <= done <= acknowledged + 1
    with Catalog(path) as catalog:
        for step in steps[done:]:
            step(catalog)
    assert checked_state(path) == states[-1]
    assert [file.name for file in path.parent.glob(f"{path.name}*")] == [path.name]


def kills(base, path, steps, count, rng):
    states, seconds = undisturbed(base, path, steps)
    killed = mid_write = 0
    while killed < count:
        shutil.copyfile(base, path)
        process, acknowledged = start(path, steps)
        time.sleep(rng.uniform(0, seconds))
        os.kill(process.pid, signal.SIGKILL)
        process.join()
        killed += acknowledged.value < len(steps)  # one that came too late does not count
        mid_write += Path(f"{path}-journal").exists()
        carry_on(path, steps, states, acknowledged.value)
    return f"{count} kills, {mid_write} of them inside a write"


def two_writers(base, path, folder):
    first, second = (adds(folder, season) + merges(season) for season in "bc")
    states, _ = undisturbed(base, path, first + second)
    shutil.copyfile(base, path)
    writers = [start(path, steps) for steps in (first, second)]
    for process, acknowledged in writers:
        process.join()
        assert acknowledged.value == len(first)
    assert checked_state(path) == states[-1]
    return f"{len(first) + len(second)} decisions"


def full_disks(base, path, steps, count, rng):
    states, _ = undisturbed(base, path, steps)
    sizes = base.stat().st_size, path.stat().st_size
    for _ in range(count):
        shutil.copyfile(base, path)
        process, acknowledged = start(path, steps, rng.randrange(*sizes))
        process.join()
        assert process.exitcode == 0 and acknowledged.value < len(steps)
        carry_on(path, steps, states, acknowledged.value)
    return f"{count} sizes"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    count, rng = parser.parse_args().kills, random.Random(0)
    cataloguing.load_describer = StandIn
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_seasons(folder)
        base, path = folder / "base.resight", folder / "trial.resight"
        with Catalog(base) as catalog:
            catalog.add(folder / "a", options=BY_NAME)
        print("Add:", kills(base, path, adds(folder, "bc"), count // 2, rng))
        print("Merge:", kills(base, path, merges("a"), count - count // 2, rng))
        print("Two writers:", two_writers(base, path, folder))
        print("Full disk:", full_disks(base, path, adds(folder, "bc") + merges("a"), max(1, count // 5), rng))
    print("The catalogue opened every time, and held every acknowledged change.")


if __name__ == "__main__":
    main()
