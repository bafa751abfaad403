"""Time `resight.score` beside the bare matrix product, and its re-ranking beside Torchreid's.

    python benchmarks/scoring.py [--torchreid CHECKOUT] [--msmt17] [--scale 0.1]

The vectors are generated, not embeddings of photos. Each measurement runs in a process of its own, so that
its peak memory can be read. At full size Torchreid needs about 9 GB.
"""

import argparse
import importlib.util
import resource
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

WIDTH = 384
# Noise per unit of identity signal. Good vectors re-rank to nearly 100, which would hide a disagreement.
GOOD, FAIR, POOR = 1.9, 2.6, 100.0


class Case(NamedTuple):
    name: str
    queries: int
    gallery: int  # 0: the queries are the gallery
    identities: int
    noise: float

    def scaled(self, scale: float) -> "Case":
        queries, gallery, identities = (round(count * scale) for count in self[1:4])
        return Case(self.name, max(queries, 20), gallery, max(identities, 2), self.noise)

    def __str__(self) -> str:
        return f"{self.name}, {self.queries:,} × {self.gallery or self.queries:,}"


MARKET = Case("Market-1501 size", 3368, 15913, 750, FAIR)
MSMT17 = Case("MSMT17 size", 11659, 82161, 3060, FAIR)
SCORING_CASES = [
    Case("good vectors", 3368, 15913, 750, GOOD),
    Case("near-random vectors", 3368, 15913, 750, POOR),
    Case("many matches, near-random", 3368, 15913, 30, POOR),
    Case("one small herd", 1922, 0, 14, 3.0),
]


def generate(case: Case) -> tuple[np.ndarray, ...]:
    """The arguments of `score`: unit vectors scattered around one centre per identity, and six cameras."""
    random = np.random.default_rng(0)
    count = case.queries + case.gallery
    ids, cameras = random.integers(case.identities, size=count), random.integers(6, size=count)
    vectors = random.standard_normal((count, WIDTH), np.float32)
    vectors *= case.noise * random.uniform(0.6, 1.4, (count, 1))  # some pictures are harder than others
    vectors += random.standard_normal((case.identities, WIDTH), np.float32)[ids]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    first = case.queries if case.gallery else 0
    # Copies, because NumPy halves the work of a product of an array with itself.
    return tuple(
        part.copy() for array in (vectors, ids, cameras) for part in (array[: case.queries], array[first:])
    )


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    time.sleep(0.2)  # idle BLAS threads spin for a while after a product, and would slow what follows
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def peak_gigabytes() -> float:
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    )


def measure_scoring(case: Case, repeats: int) -> tuple[float, float, float, float]:
    from resight import score

    arguments = query, gallery, *_ = generate(case)
    rounds = [
        (timed(lambda: query @ gallery.T)[0], timed(lambda: score(*arguments))[0]) for _ in range(repeats + 1)
    ]
    product, scoring = (median(times) for times in zip(*rounds[1:], strict=True))
    return product, scoring, score(*arguments).mAP, sorted_map(*arguments)


def sorted_map(*arguments: np.ndarray) -> float:
    """mAP the plain way, by sorting the whole gallery for each query."""
    query, gallery, query_ids, gallery_ids, query_cameras, gallery_cameras = arguments
    precisions = []
    for cosines, identity, camera in zip(query @ gallery.T, query_ids, query_cameras, strict=True):
        order = np.argsort(-cosines, kind="stable")
        order = order[(gallery_ids[order] != identity) | (gallery_cameras[order] != camera)]
        ranks = np.flatnonzero(gallery_ids[order] == identity) + 1
        if len(ranks):
            precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return 100 * float(np.mean(precisions))


def measure_reranking(case: Case, repeats: int) -> tuple[float, float, float, float]:
    from resight import score

    score(*generate(MARKET.scaled(0.02)), rerank=True)  # compiles or loads the kernels
    arguments = generate(case)
    runs = [timed(lambda: score(*arguments, rerank=True)) for _ in range(repeats)]
    return median(seconds for seconds, _ in runs), peak_gigabytes(), runs[0][1].mAP, runs[0][1].rank1


def measure_torchreid(case: Case, checkout: Path) -> tuple[float, float, bool, float, float, float]:
    rerank = load_file(checkout / "torchreid/utils/rerank.py")
    rank = load_file(checkout / "torchreid/metrics/rank.py")
    query, gallery, *labels = generate(case)

    def reranked() -> np.ndarray:
        # re_ranking squares its input, so plain Euclidean distances give the published algorithm.
        pairs = (query, gallery), (query, query), (gallery, gallery)
        return rerank.re_ranking(*(np.sqrt(np.maximum(2 - 2 * (one @ other.T), 0)) for one, other in pairs))

    reranking, distances = timed(reranked)
    evaluating, (cmc, precision) = timed(lambda: rank.evaluate_rank(distances, *labels))
    return reranking, evaluating, rank.IS_CYTHON_AVAI, peak_gigabytes(), 100 * precision, 100 * cmc[0]


def load_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    with warnings.catch_warnings(action="ignore"):  # the report says whether its evaluator is compiled
        spec.loader.exec_module(module)
    return module


def in_child(measure: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as child:
        return child.submit(measure, *arguments).result()


def show(name: object, *cells: str) -> None:
    print(f"{name!s:<46}" + "".join(f"{cell:>13}" for cell in cells), flush=True)


def show_reranking(name: object, seconds: float, gigabytes: float, mean_ap: float, rank1: float) -> None:
    show(name, f"{seconds:.2f}", f"{gigabytes:.2f}", f"{mean_ap:.4f}", f"{rank1:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--torchreid", type=Path, help="a checkout of KaiyangZhou/deep-person-reid")
    parser.add_argument("--msmt17", action="store_true", help="also re-rank at the size of MSMT17")
    parser.add_argument("--scale", type=float, default=1, help="shrink every size by this factor")
    parser.add_argument("--repeats", type=int, default=5, help="runs behind each of Resight's medians")
    options = parser.parse_args()
    if options.torchreid and not (options.torchreid / "torchreid/utils/rerank.py").is_file():
        parser.error(f"{options.torchreid} holds no torchreid/utils/rerank.py")

    print(f"Generated clustered vectors, {WIDTH} wide. Medians of {options.repeats} runs after a warm-up.\n")
    show("Scoring", "product, s", "score, s", "ratio", "mAP", "by sorting")
    for case in (case.scaled(options.scale) for case in SCORING_CASES):
        product, scoring, *precisions = in_child(measure_scoring, case, options.repeats)
        times = f"{product:.3f}", f"{scoring:.3f}", f"{scoring / product:.2f}"
        show(case, *times, *(f"{precision:.4f}" for precision in precisions))

    print()
    show("Re-ranking and scoring", "seconds", "peak GB", "mAP", "rank-1")
    market = MARKET.scaled(options.scale)
    ours = in_child(measure_reranking, market, options.repeats)
    show_reranking(market, *ours)
    if options.torchreid:
        reranking, evaluating, compiled, *rest = in_child(measure_torchreid, market, options.torchreid)
        show_reranking("  Torchreid, one run", reranking + evaluating, *rest)
        print(
            f"  Resight is {(reranking + evaluating) / ours[0]:.1f}× as fast, or {reranking / ours[0]:.1f}× "
            f"without the {evaluating:.1f} s of Torchreid's {'Cython' if compiled else 'Python'} evaluator. "
            f"mAP differs by {abs(rest[1] - ours[2]):.5f}."
        )
    if options.msmt17:
        msmt17 = MSMT17.scaled(options.scale)
        show_reranking(f"{msmt17}, one run", *in_child(measure_reranking, msmt17, 1))


if __name__ == "__main__":
    main()
