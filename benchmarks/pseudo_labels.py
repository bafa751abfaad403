"""Time `resight.pseudo_labels` beside Cluster Contrast's code and a plain exact neighbour search.

    python benchmarks/pseudo_labels.py [--cluster-contrast CHECKOUT] [--large]

The vectors are generated. The checkout is alibaba/cluster-contrast-reid, which needs faiss-cpu.
"""

import argparse
import importlib
import sys
from pathlib import Path
from statistics import median
from types import ModuleType

import numpy as np
from scoring import GOOD, Case, generate, in_child, peak_gigabytes, show, timed

MARKET, LARGE = Case("12,936 vectors", 12936, 0, 751, GOOD), Case("130,000 vectors", 130000, 0, 7500, GOOD)


def measure_resight(case: Case, repeats: int) -> tuple[float, float, np.ndarray]:
    import resight

    vectors = generate(case)[0]
    resight.pseudo_labels(vectors[:2000])
    runs = [timed(lambda: resight.pseudo_labels(vectors)) for _ in range(repeats)]
    return median(seconds for seconds, _ in runs), peak_gigabytes(), runs[0][1]


def measure_search(case: Case) -> float:
    import torch

    vectors = torch.from_numpy(generate(case)[0])
    return min(
        timed(lambda: [(part @ vectors.T).topk(30) for part in vectors.split(1024)])[0] for _ in range(2)
    )


def measure_peer(case: Case, checkout: Path) -> tuple[float, float, np.ndarray]:
    import torch
    from sklearn.cluster import DBSCAN

    sys.modules["peer"] = ModuleType("peer")  # its utils alone: the whole package no longer imports
    sys.modules["peer"].__path__ = [str(checkout / "clustercontrast" / "utils")]
    jaccard = importlib.import_module("peer.faiss_rerank").compute_jaccard_distance
    vectors, dbscan = (
        torch.from_numpy(generate(case)[0]),
        DBSCAN(0.6, min_samples=4, metric="precomputed", n_jobs=-1),
    )
    seconds, labels = timed(
        lambda: dbscan.fit_predict(jaccard(vectors, k1=30, k2=6, print_flag=False, search_option=3))
    )
    return seconds, peak_gigabytes(), labels


def report(name: str, seconds: float, gigabytes: float, labels: np.ndarray) -> None:
    show(name, f"{seconds:.2f}", f"{gigabytes:.2f}", str(labels.max() + 1), str((labels < 0).sum()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cluster-contrast", type=Path)
    parser.add_argument("--large", action="store_true", help="also cluster 130,000 vectors")
    options = parser.parse_args()
    show("Generated vectors, 384 wide", "seconds", "peak GB", "clusters", "outliers")
    ours = in_child(measure_resight, MARKET, 3)
    report(MARKET.name, *ours)
    show("  plain search for 30 neighbours", f"{in_child(measure_search, MARKET):.2f}")
    if options.cluster_contrast:
        theirs = in_child(measure_peer, MARKET, options.cluster_contrast)
        report("  Cluster Contrast, one run", *theirs)
        print(
            f"  Resight is {theirs[0] / ours[0]:.1f}× as fast. {(ours[2] != theirs[2]).sum()} labels differ."
        )
    if options.large:
        report(f"{LARGE.name}, one run", *in_child(measure_resight, LARGE, 1))


if __name__ == "__main__":
    main()
