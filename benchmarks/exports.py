"""Exported models, from photos to embeddings.

    python benchmarks/exports.py speed MODEL FAST DATA [--identities N] [--each N]
    python benchmarks/exports.py start EXPORT... DATA [--photos N]

speed  FAST, which `resight export MODEL --fast DATA` wrote, beside MODEL in plain loops: fp32 PyTorch, and
       its whole graph in ONNX Runtime and OpenVINO with their default settings. Each loop decodes with
       Pillow, at the better of two batch sizes. The photos are DATA's test rows, or a seeded sample of their
       identities and of each one's photos. The timed vectors are scored. No box or camera reaches a model.
start  `resight identify --no-local` on one photo in a new process, beside `python -c "import timm"`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image

import resight
from resight.data.copies import copy_groups
from resight.data.reading import read_dataset
from resight.data.table import FILE
from resight.evaluation.protocols import plan, score_plan
from resight.inference.exported import graph_inputs
from resight.inference.runtimes import quietly
from resight.matching.threads import blocks
from resight.models.precision import full_precision
from resight.models.sources import find_model


def median_seconds(jobs, rounds):
    """In turns, so that a machine's drifting speed touches all alike."""
    seconds = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            began = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - began)
    return {name: float(np.median(taken)) for name, taken in seconds.items()}


def plain_loop(run, size, batch_size, paths):
    vectors = []
    for first in range(0, len(paths), batch_size):
        photos = (Image.open(path).convert("RGB") for path in paths[first : first + batch_size])
        vectors.append(
            run(np.stack([photo.resize(size[::-1], Image.Resampling.BICUBIC) for photo in photos]))
        )
    return np.concatenate(vectors)


def plain_runners(network, graph):
    inputs = partial(graph_inputs, network.architecture, sides=None)
    onnxruntime, openvino = quietly("onnxruntime"), quietly("openvino")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()  # by itself it ignores taskset
    session, compiled = onnxruntime.InferenceSession(graph, options), openvino.compile_model(graph, "CPU")

    def pytorch(pixels):
        with torch.inference_mode(), full_precision():
            return network.embed(network.normalise(network.scale(pixels))).numpy()

    return {
        "fp32 PyTorch": pytorch,
        "ONNX Runtime": lambda pixels: session.run(None, inputs(pixels))[0],
        "OpenVINO": lambda pixels: compiled(inputs(pixels))[0],
    }


def sampled_plan(dataset, identities, each):
    table, whole = dataset.table, plan(dataset)
    names = table["identity"].iloc[whole.query].drop_duplicates()
    names = names.sample(min(identities or len(names), len(names)), random_state=0)
    rows = table.iloc[whole.tested].sample(frac=1, random_state=0)
    rows = rows[rows["identity"].isin(names)].groupby("identity").head(each or len(table))
    split = whole.without(np.setdiff1d(whole.tested, table.index.get_indexer(rows.index)))
    print(f"{len(names)} identities, {len(split.query)} queries, {len(split.gallery)} in the gallery")
    return split


def timed_in_turns(loops, fast, paths):
    """The plain loops give the same vectors, so they share the photos. The fast model embeds them all."""
    speeds, vectors = defaultdict(list), defaultdict(list)
    for part, name in zip(blocks(len(paths), 48), cycle(loops)):
        for who, kind, embed in ((name, "plain", loops[name]), ("--fast", "--fast", fast)):
            began = time.perf_counter()
            vectors[kind].append(embed(paths[part]))
            speeds[who].append(len(paths[part]) / (time.perf_counter() - began))
    for name, each in speeds.items():
        median, spread = np.median(each), f"{min(each):.1f} to {max(each):.1f}"
        gain = np.median(speeds["--fast"]) / median
        print(f"{name:14}{median:7.1f} photos/s ({spread}); --fast is {gain:.2f}×")
    return {kind: np.concatenate(parts) for kind, parts in vectors.items()}


def speed(arguments, dataset, scratch):
    table, split = dataset.table, sampled_plan(dataset, arguments.identities, arguments.each)
    paths = table[FILE].iloc[split.tested].tolist()
    network, fast = find_model(arguments.models[0]).load().eval(), resight.load_model(arguments.models[1])
    graph = resight.export(arguments.models[0], arguments.plain or scratch / "plain").folder / "model.onnx"
    loops = {}
    for name, run in plain_runners(network, graph).items():
        sized = {size: partial(plain_loop, run, network.architecture.size, size) for size in (4, 16)}
        sized[4](paths[:4])
        tried = median_seconds({size: partial(loop, paths[:16]) for size, loop in sized.items()}, 1)
        loops[name] = sized[min(tried, key=tried.get)]
    fast.embed(paths[:48])
    copies, precisions = copy_groups(table), []
    for name, vectors in timed_in_turns(loops, fast.embed, paths).items():
        query, gallery = (
            vectors[np.searchsorted(split.tested, part)] for part in (split.query, split.gallery)
        )
        scores = score_plan(split, table, copies, query, gallery)
        precisions.append(pd.Series(100 * scores.average_precision, table["identity"].iloc[split.query]))
        change = precisions[-1] - precisions[0]
        error = change.groupby(level=0).mean().sem()
        print(f"{name}: mAP {scores.mAP:.2f} ({change.mean():+.2f} ± {error:.2f}), rank-1 {scores.rank1:.1f}")


def start(arguments, dataset, scratch):
    rows = dataset.table.iloc[plan(dataset).gallery].sample(1 + arguments.photos, random_state=0)
    named = pd.DataFrame({"path": rows[FILE], "identity": rows["identity"]})
    commands = {"import timm": [sys.executable, "-c", "import timm"]}
    for number, model in enumerate(arguments.models):
        catalogue, out = scratch / f"{number}.resight", scratch / f"{number}.csv"
        resight.Catalog(catalogue).add(named[1:], model=model, markings=False)
        program = Path(sys.executable).with_name("resight")
        commands[model] = [program, "identify", catalogue, named["path"].iloc[0], "--no-local", "--out", out]
    # An installation has its bytecode. The first round writes what is missing, and fits the calibration.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    run = partial(subprocess.run, check=True, capture_output=True, env=environment)
    for title, rounds in (("first", 1), ("median of 3", 3)):
        seconds = median_seconds({name: partial(run, words) for name, words in commands.items()}, rounds)
        print(f"{title}:", ", ".join(f"{name} {taken:.2f} s" for name, taken in seconds.items()))


def main():
    measures = {measure.__name__: measure for measure in (speed, start)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("models", nargs="+")
    parser.add_argument("data")
    parser.add_argument("--root", type=Path)
    parser.add_argument("--plain", type=Path, help="keeps MODEL's plain ONNX export for the next run")
    parser.add_argument("--identities", type=int)
    parser.add_argument("--each", type=int)
    parser.add_argument("--photos", type=int, default=200, help="in the catalogue")
    arguments = parser.parse_args()
    dataset = read_dataset(arguments.data, resight.ReadOptions(root=arguments.root))
    with tempfile.TemporaryDirectory() as scratch:
        measures[arguments.measure](arguments, dataset, Path(scratch))


if __name__ == "__main__":
    main()
