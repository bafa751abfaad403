"""Pseudo-labels as Cluster Contrast makes them: DBSCAN on k-reciprocal Jaccard distance, all sparse."""

from numbers import Integral
from typing import Any

import numpy as np

from resight.errors import InputError
from resight.matching.components import components
from resight.matching.jaccard import Pairs, close_pairs
from resight.matching.neighbours import neighbours_within
from resight.matching.reciprocal import encode
from resight.matching.vectors import equal_rows, unit_rows

_OTHER_EPS = [twentieths / 20 for twentieths in range(1, 19)]


def pseudo_labels(
    vectors: Any, k1: int = 30, k2: int = 6, eps: float = 0.6, min_samples: int = 4
) -> np.ndarray:
    """A cluster number from 0 for each row, and -1 for an outlier."""
    for name, value in (("k1", k1), ("k2", k2), ("min_samples", min_samples)):
        if not isinstance(value, Integral) or value < 1:
            raise InputError(f"{name} must be a whole number from 1 up, not {value!r}.")
    if not 0 < eps < 1:
        raise InputError(f"eps is a Jaccard distance, so it must lie between 0 and 1, unlike {eps}.")
    vectors = unit_rows(vectors, "given")
    kept, stand_ins = _without_surplus_copies(vectors, max(k1, k2) + min_samples)
    vectors = vectors[kept]
    neighbours = neighbours_within(vectors, max(k1, k2)).positions
    return dbscan(jaccard_pairs(vectors, neighbours, k1, k2, eps), len(vectors), min_samples)[stand_ins]


def _without_surplus_copies(vectors: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to keep, and for each row the kept one whose label it takes.

    Equal rows would pair each with all the others. Past `most`, one is on no other's list and makes no core.
    """
    copies = equal_rows(vectors)
    order = np.argsort(copies, kind="stable")
    last_kept = np.searchsorted(copies[order], copies[order]) + most - 1
    stand_ins = np.empty_like(order)
    stand_ins[order] = order[np.minimum(np.arange(len(order)), last_kept)]
    return np.unique(stand_ins, return_inverse=True)


def clusters_to_train_on(
    vectors: np.ndarray, k1: int, k2: int, eps: float, min_samples: int
) -> tuple[np.ndarray, str]:
    """Pseudo-labels with at least two clusters where there are two rows, and what had to change for that."""
    count, labels = len(vectors), pseudo_labels(vectors, k1, k2, eps, min_samples)
    if labels.max() >= 1:
        return labels, ""
    k1 = min(k1, max(2, count // 4))
    pairs = jaccard_pairs(
        vectors, neighbours_within(vectors, k1).positions, k1, min(k2, k1 // 2), _OTHER_EPS[-1]
    )
    for other in sorted(_OTHER_EPS, key=lambda other: abs(other - eps)):
        labels = dbscan(pairs.within(other), count, min_samples)
        if labels.max() >= 1:
            return labels, f" (at k1 {k1} and eps {other:g}, because the given ones found fewer than two)"
    return np.arange(count), " (each photo is its own, because no eps found two clusters)"


def jaccard_pairs(vectors: np.ndarray, neighbours: np.ndarray, k1: int, k2: int, most: float) -> Pairs:
    scales = np.ones(len(vectors), np.float32)
    return close_pairs(encode(vectors, neighbours, size=k1, k1=k1, k2=k2, scales=scales), most)


def dbscan(pairs: Pairs, count: int, min_samples: int) -> np.ndarray:
    """scikit-learn's labels for these neighbours, without its import and its loop over the rows."""
    firsts, seconds, _ = pairs
    core = 1 + np.bincount(firsts, minlength=count) + np.bincount(seconds, minlength=count) >= min_samples
    inner = core[firsts] & core[seconds]
    labels = np.where(core, components(firsts[inner], seconds[inner], count), count)
    # Clusters grow in the order of their first core point, and a border point joins the first to reach it.
    for borders, cores in ((firsts, seconds), (seconds, firsts)):
        reached = core[cores] & ~core[borders]
        np.minimum.at(labels, borders[reached], labels[cores[reached]])
    return renumbered(np.where(labels < count, labels, -1))


def renumbered(labels: np.ndarray) -> np.ndarray:
    """The same groups in the same order, numbered from 0 with no gaps. -1 stays."""
    return np.where(labels >= 0, np.searchsorted(np.unique(labels[labels >= 0]), labels), -1)
