"""ADCA's pairing of clusters across two modalities, counted block by block."""

import numpy as np

from resight.matching.threads import blocks, run_all

_VALUES_PER_BLOCK = 1 << 22


def associate(
    firsts: np.ndarray, first_labels: np.ndarray, seconds: np.ndarray, second_labels: np.ndarray, least: float
) -> tuple[list[int], list[int]]:
    """Pair clusters one to one, those with the most pictures at a cosine of `least` or more first."""
    order = np.argsort(second_labels, kind="stable")
    seconds, (names, starts) = seconds[order], np.unique(second_labels[order], return_index=True)

    def count(label: int) -> list[tuple[int, float, int, int]]:
        members = firsts[first_labels == label]
        counts, best = np.zeros(len(names), int), np.full(len(names), -np.inf)
        for rows in blocks(len(members), max(1, _VALUES_PER_BLOCK // len(seconds))):
            cosines = members[rows] @ seconds.T
            counts += np.add.reduceat((cosines >= least).sum(axis=0), starts)
            best = np.maximum(best, np.maximum.reduceat(cosines.max(axis=0), starts))
        found = np.flatnonzero(counts)
        return list(
            zip(-counts[found], -best[found], [label] * len(found), names[found].tolist(), strict=True)
        )

    paired: dict[int, int] = {}
    taken = set()
    counted = run_all(count, np.unique(first_labels).tolist())
    for *_, first, second in sorted(pair for pairs in counted for pair in pairs):
        if first not in paired and second not in taken:
            paired[first] = second
            taken.add(second)
    return list(paired), list(paired.values())
