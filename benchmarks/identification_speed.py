"""How quickly markings are matched, alone and among 20,000 sightings.

    python benchmarks/identification_speed.py DATA NYALA_ROOT WORK [--among 20000 [--as-is] [--queries N]]

It shares WORK with identification.py. Once that has run, the comparison with OpenCV takes about a minute.
`--among` first describes the distractors, which costs one pass of the model for each: about an hour for
20,000 on one core without bf16. An interrupted run carries on, or with `--as-is` measures what it has.
Measuring takes about six minutes. Peak memory is read from Linux's /proc.
"""

import argparse
import os
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from identification_sets import described, neutral_set, with_digests, without_copies

import resight
from resight.data.herd import write_herd
from resight.data.reading import ReadOptions, read_dataset
from resight.data.table import FILE
from resight.matching.markings.index import MarkIndex
from resight.matching.markings.record import KINDS
from resight.matching.markings.scoring import checked_matches, rivals_among
from resight.workflows.identification.identifier import Identifier
from resight.workflows.identification.stored import StoredMarkings

PAIRS_TIMED = 200  # OpenCV's time is the same for each pair, so the rest are scaled up


def against_opencv(path: Path, gallery: pd.DataFrame, queries: pd.DataFrame) -> None:
    """On one thread each. OpenCV gets the same codes, one way up, and makes no geometric check."""
    cv2.setNumThreads(1)
    with resight.Catalog(path) as catalog:
        theirs, ours = (
            list(StoredMarkings(catalog.store, rows["digest"].tolist())) for rows in (gallery, queries[:41])
        )
    individuals = pd.factorize(gallery["identity"])[0]
    index, seconds = MarkIndex.of(theirs), []
    for query in ours:
        started = time.process_time()
        nearest = index.nearest(query, individuals, rivals_among(individuals.max() + 1) + 1)
        checked_matches(query, index, nearest, individuals >= 0).framed(query, index)
        seconds.append(time.process_time() - started)

    def by_kind(markings):
        codes = index.vocabulary.encode(markings, 1)[0].astype(np.float32)
        return [codes[markings.marks["kind"] == kind] for kind in range(len(KINDS))]

    matcher, pairs = (
        cv2.BFMatcher(),
        [(by_kind(ours[n % len(ours)]), by_kind(theirs[n])) for n in range(PAIRS_TIMED)],
    )
    started = time.process_time()
    for pair in pairs:
        for first, second in zip(*pair, strict=True):
            matcher.knnMatch(first, second, k=2)
    pairwise, indexed = (time.process_time() - started) / PAIRS_TIMED * len(theirs), np.median(seconds[1:])
    print(f"Against {len(theirs):,}: {indexed:.3f} s; OpenCV {pairwise:.1f} s; {pairwise / indexed:.0f}×")


def distractors(data: Path, work: Path, count: int) -> pd.DataFrame:
    """All the zebras and cows, then a generated herd."""
    options = ReadOptions(folders="identity")
    tables = [read_dataset(data / name, options).table for name in ("zebras", "cows.csv")]
    if (lacking := count - sum(map(len, tables))) > 0:
        herd = work / f"herd-{lacking}"
        if not herd.is_dir():
            write_herd(herd.with_suffix(".part"), individuals=-(-lacking // 10), photos=10).rename(herd)
        tables.append(read_dataset(herd, options).table)
    rows = pd.concat(table.assign(identity=f"{n}-" + table["identity"]) for n, table in enumerate(tables))
    return with_digests(pd.DataFrame({"path": rows[FILE], "identity": rows["identity"]})[:count])


def answer_all(path: Path, queries: pd.DataFrame) -> str:
    """In a process of its own, for the sake of the peak memory. Describing the photo is not timed."""
    with resight.Catalog(path) as catalog:
        numbers = catalog.sightings().set_index("digest")["sighting"][queries["digest"]].tolist()
        identifier, started = Identifier(catalog.store, catalog.describer()), time.perf_counter()
        identifier.identify_stored(numbers[:1])
        ready = time.perf_counter()
        answers = identifier.identify_stored(numbers)
        seconds = (time.perf_counter() - ready) / len(numbers)
        snapshot = identifier.refresh()
    truths, searched = queries["identity"], [len(shelf.sightings) for shelf in snapshot.shelves]
    top1 = np.mean(
        [answers[n].candidates[0].identity == truth for n, truth in zip(numbers, truths, strict=True)]
    )
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**20
    speed = f"{seconds:.3f} s a query, {ready - started:.0f} s to start"
    return f"{len(snapshot.named):,} named, shelves of {searched} searched: top-1 {100 * top1:.1f}, {speed}, {peak:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "nyala_root", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--among", type=int, help="the size of the catalogue with distractors")
    parser.add_argument("--as-is", action="store_true", help="add no more distractors to that catalogue")
    parser.add_argument("--queries", type=int, help="ask only this many there; by default, all")
    arguments = parser.parse_args()
    os.environ["XDG_CACHE_HOME"] = str(arguments.work / "cache")
    table = neutral_set("nyala", arguments.data, arguments.nyala_root, arguments.work)
    source = described("nyala", table, arguments.work, "default")
    gallery, queries = table[table["split"] == "gallery"], table[table["split"] == "query"]
    if not arguments.among:
        against_opencv(source, gallery, queries)
        return
    for size in (len(gallery), arguments.among):
        path = arguments.work / f"among-{size}.resight"
        if not (path.exists() and arguments.as_is):
            others = (
                [distractors(arguments.data, arguments.work, size - len(gallery))]
                if size > len(gallery)
                else []
            )
            with resight.Catalog(path if path.exists() else shutil.copyfile(source, path)) as catalog:
                catalog.add(without_copies(pd.concat([gallery, *others])))
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            print(pool.submit(answer_all, path, queries[: arguments.queries]).result(), flush=True)


if __name__ == "__main__":
    main()
