"""Photos to boxes: Resight beside a plain Transformers pipeline loop on the same detector.

    python benchmarks/detection.py DATA [--photos N] [--detector NAME]

Takes N photos, spread over DATA. The sides take turns, each in a process of its own, after one to warm up.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import numpy as np

from resight.data.boxes import overlaps
from resight.data.images import Picture, upright_size
from resight.data.reading import read_dataset
from resight.data.table import FILE
from resight.workflows.detection.finding import load_detector
from resight.workflows.detection.settings import DEFAULT_DETECTOR, Detection


@cache
def pipeline(name):
    import transformers

    from resight.inference.detectors.labels import chosen_labels

    detector = transformers.pipeline("object-detection", name)
    names = detector.model.config.id2label
    animals = {names[number] for number in chosen_labels(names, (), name)}
    return lambda file: [[*found["box"].values()] for found in detector(file) if found["label"] in animals]


@cache
def resight(name):
    detector = load_detector(Detection(name))
    return lambda file: detector.find(Picture(file)).corners * (upright_size(Picture(file))[::-1] * 2)


def timed(load, name, file):
    find = load(name)
    started = time.perf_counter()
    corners = np.reshape(find(file), (-1, 4))
    return time.perf_counter() - started, np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--photos", type=int, default=8)
    parser.add_argument("--detector", default=DEFAULT_DETECTOR)
    asked = parser.parse_args()
    files = read_dataset(asked.data).table[FILE].unique()
    files = list(files[np.linspace(0, len(files), asked.photos, endpoint=False, dtype=int)])
    pools = {load: ProcessPoolExecutor(1, get_context("spawn")) for load in (pipeline, resight)}
    turns = [
        [pool.submit(timed, load, asked.detector, file).result() for load, pool in pools.items()]
        for file in [files[-1], *files]
    ][1:]
    plain, seconds = np.mean([[side[0] for side in turn] for turn in turns], axis=0)
    best = np.hstack([overlaps(theirs, ours).max(axis=1, initial=0) for (_, theirs), (_, ours) in turns])
    print(f"pipeline {plain:.2f} s a photo, Resight {seconds:.2f} s: {plain / seconds:.2f}×")
    print(
        f"Resight has {(best > 0.9).sum()} of the pipeline's {len(best)} animal boxes, at an overlap over 0.9"
    )


if __name__ == "__main__":
    main()
