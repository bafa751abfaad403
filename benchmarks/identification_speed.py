"""How quickly markings are matched, alone and among 20,000 sightings.

    python benchmarks/identification_speed.py DATA NYALA_ROOT WORK opencv
    python benchmarks/identification_speed.py DATA NYALA_ROOT WORK catalogue|one-index [--among 1514 20000]

It shares WORK with identification.py. `catalogue` times `identify`, which keeps other species on other
shelves. `one-index` puts every mark in one index, as if all were of one species. Both first describe the
distractors, and an interrupted run carries on. Times are CPU times on one thread, without describing the
photo. Peak memory is read from Linux's /proc.
"""

import argparse
import os
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from identification_sets import described, drawn, neutral_set, without_copies
from threadpoolctl import threadpool_limits

import resight
from resight.matching.markings.index import MarkIndex
from resight.matching.markings.record import KINDS, Markings
from resight.matching.markings.scoring import checked_matches, rivals_among
from resight.workflows.identification.identifier import Identifier
from resight.workflows.identification.stored import StoredMarkings

QUERIES_TIMED, PAIRS_TIMED = 40, 200  # OpenCV's time is the same for each pair, so the rest are scaled up


def matched(query: Markings, index: MarkIndex, individuals: np.ndarray) -> tuple[int, float]:
    """The individual with the strongest framed marks, and the seconds that it took to find."""
    started, count = time.process_time(), individuals.max() + 1
    nearest = index.nearest(query, individuals, rivals_among(count) + 1)
    matches = checked_matches(query, index, nearest, individuals >= 0).framed(query, index)
    return matches.totals(individuals, count).sum(axis=1).argmax(), time.process_time() - started


def against_opencv(path: Path, gallery: pd.DataFrame, queries: pd.DataFrame) -> str:
    """OpenCV gets the same codes, one way up, and makes no geometric check."""
    import cv2

    cv2.setNumThreads(1)
    with resight.Catalog(path) as catalog:
        theirs, ours = (
            list(StoredMarkings(catalog.store, rows["digest"].tolist()))
            for rows in (gallery, queries[: QUERIES_TIMED + 1])
        )
    index, individuals = MarkIndex.of(theirs), pd.factorize(gallery["identity"])[0]
    indexed = np.mean([matched(query, index, individuals)[1] for query in ours][1:])

    def by_kind(markings):
        codes = index.vocabulary.encode(markings, 1)[0].astype(np.float32)
        return [codes[markings.marks["kind"] == kind] for kind in range(len(KINDS))]

    pairs = [(by_kind(ours[n % len(ours)]), by_kind(theirs[n])) for n in range(PAIRS_TIMED)]
    matcher, started = cv2.BFMatcher(), time.process_time()
    for pair in pairs:
        for first, second in zip(*pair, strict=True):
            matcher.knnMatch(first, second, k=2)
    pairwise = (time.process_time() - started) / PAIRS_TIMED * len(theirs)
    return f"Against {len(theirs):,}: {indexed:.3f} s; OpenCV {pairwise:.1f} s; {pairwise / indexed:.0f}×"


def by_catalogue(path: Path, queries: pd.DataFrame) -> str:
    with resight.Catalog(path) as catalog:
        numbers = catalog.sightings().set_index("digest")["sighting"][queries["digest"]].tolist()
        identifier, started = Identifier(catalog.store, catalog.describer()), time.process_time()
        identifier.identify_stored(numbers[:1])
        ready = time.process_time()
        answers = identifier.identify_stored(numbers)
        seconds = (time.process_time() - ready) / len(numbers)
        snapshot = identifier.refresh()
    found = [answers[number].candidates[0].identity for number in numbers]
    sizes = f"{len(snapshot.named):,} named, shelves of {[len(one.sightings) for one in snapshot.shelves]}"
    return summary(sizes, found == queries["identity"], seconds, ready - started)


def by_one_index(path: Path, queries: pd.DataFrame) -> str:
    with resight.Catalog(path) as catalog:
        named, started = catalog.sightings().dropna(subset="identity"), time.process_time()
        individuals, names = pd.factorize(named["identity"])
        index = MarkIndex.of(StoredMarkings(catalog.store, named["digest"].tolist()))
        ready, ours = time.process_time(), StoredMarkings(catalog.store, queries["digest"].tolist())
        found, seconds = zip(*(matched(query, index, individuals) for query in ours), strict=True)
    sizes = f"{len(index):,} pictures, {sum(map(len, index.layouts)):,} marks"
    return summary(sizes, names[list(found)] == queries["identity"], np.mean(seconds[1:]), ready - started)


def summary(sizes: str, hits: pd.Series, seconds: float, start: float) -> str:
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    speed = f"{seconds:.3f} s a query, {start:.0f} s to start"
    return f"{sizes}: top-1 {100 * hits.mean():.1f}, {speed}, {peak:.1f} GB"


def catalogue_of(
    size: int, source: Path, table: pd.DataFrame, arguments: argparse.Namespace
) -> resight.Catalog:
    """The set's photos with the gallery named, and distractors up to `size` named sightings."""
    from identification_distractors import distractor_catalogue  # it loads PyTorch

    path, gallery = arguments.work / f"among-{size}.resight", table[table["split"] == "gallery"]
    if path.exists():
        return resight.Catalog(path)
    start = distractor_catalogue(arguments.data, arguments.work, size - len(gallery), arguments.every)
    unfinished = shutil.copyfile(start, path.with_suffix(".part"))
    with resight.Catalog(source) as theirs, resight.Catalog(unfinished) as ours:
        purposes = theirs.store.fingerprints
        batch = [
            (
                digest,
                {one: theirs.store.feature(one, number) for one in purposes},
                theirs.store.thumbnail(number),
            )
            for number, digest in theirs.sightings()[["sighting", "digest"]].to_numpy()
        ]
        ours.store.keep_features(purposes, batch)
        ours.add(table[["path"]])
        ours.add(without_copies(gallery))
    return resight.Catalog(unfinished.rename(path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "nyala_root", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("job", choices=["opencv", "catalogue", "one-index"])
    parser.add_argument("--among", type=int, nargs="+", default=[1514, 20_000], help="named sightings")
    parser.add_argument("--every", type=int, default=20, help="1: each distractor passes through the model")
    arguments = parser.parse_args()
    os.environ |= {"XDG_CACHE_HOME": str(arguments.work / "cache"), "OMP_NUM_THREADS": "1"}
    table = neutral_set("nyala", arguments.data, arguments.nyala_root, arguments.work)
    source = described("nyala", table, arguments.work, "default")
    gallery, queries = table[table["split"] == "gallery"], table[table["split"] == "query"]
    if arguments.job == "opencv":
        with threadpool_limits(1):
            print(against_opencv(source, gallery, queries))
        return
    job = by_catalogue if arguments.job == "catalogue" else by_one_index
    for size in arguments.among:
        is_alone = size <= len(gallery)
        with (
            drawn(source, table, None)
            if is_alone
            else catalogue_of(size, source, table, arguments) as catalog,
            ProcessPoolExecutor(1, get_context("spawn")) as pool,  # for the sake of the peak memory
        ):
            print(pool.submit(job, catalog.path, queries).result(), flush=True)


if __name__ == "__main__":
    main()
