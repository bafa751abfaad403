"""Jaccard similarity between k-reciprocal encodings, through an inverted index."""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from resight.matching.reciprocal import ROWS_PER_JOB
from resight.matching.threads import blocks, run_all


class Pairs(NamedTuple):
    """Pairs of rows, each listed once, with their distances."""

    firsts: np.ndarray
    seconds: np.ndarray
    distances: np.ndarray

    def within(self, distance: float) -> "Pairs":
        return self.where(self.distances <= distance)

    def where(self, kept: np.ndarray) -> "Pairs":
        return Pairs(*(part[kept] for part in self))


def close_pairs(encodings: sparse.csr_array, most: float) -> Pairs:
    """All pairs of encodings at a Jaccard distance of at most `most`, which is below 1."""
    count, by_row, by_neighbour = encodings.shape[0], _parts(encodings), _parts(encodings.tocsc())
    found = run_all(
        lambda rows: _list_close(by_row, by_neighbour, rows.start, rows.stop, most, count),
        blocks(count, ROWS_PER_JOB),
    )
    return Pairs(*map(np.concatenate, zip(*found, strict=True)))


class JaccardIndex:
    """Encoded pictures, filed under each neighbour that they give weight to."""

    def __init__(self, encodings: sparse.csr_array) -> None:
        self._by_neighbour = _parts(encodings.tocsc())

    def add_similarities(self, encodings: sparse.csr_array, gains: np.ndarray, block: np.ndarray) -> None:
        """Add gains[i]·(1 − Jaccard distance) from encoding i to each indexed picture onto row i of `block`.

        The block is float32. Pairs with no neighbour in common, which are most, keep their value exactly.
        """
        overlaps = np.zeros(block.shape[1], np.float32)
        _add_similarities(_parts(encodings), self._by_neighbour, gains.astype(np.float32), overlaps, block)


Parts = tuple[np.ndarray, np.ndarray, np.ndarray]


def _parts(array: sparse.csr_array | sparse.csc_array) -> Parts:
    # Fixed types, so that one compiled kernel serves; unsigned, so that it need not wrap negative indices.
    return array.indptr.astype(np.uint64), array.indices.astype(np.uint32), array.data


@njit(cache=True, nogil=True, error_model="numpy")
def _add_similarities(
    encodings: Parts, by_neighbour: Parts, gains: np.ndarray, overlaps: np.ndarray, block: np.ndarray
) -> None:
    row_ends, neighbours, weights = encodings
    neighbour_ends, pictures, their_weights = by_neighbour
    for row in range(block.shape[0]):
        for slot in range(row_ends[row], row_ends[row + 1]):
            neighbour, weight = neighbours[slot], weights[slot]
            for entry in range(neighbour_ends[neighbour], neighbour_ends[neighbour + 1]):
                overlaps[pictures[entry]] += min(weight, their_weights[entry])
        values, gain = block[row], gains[row]
        for picture in range(len(values)):
            # Weights sum to 1 on each side, so the sum of the maxima is 2 minus the sum of the minima.
            values[picture] += gain * overlaps[picture] / (np.float32(2) - overlaps[picture])
            overlaps[picture] = 0


@njit(cache=True, nogil=True, error_model="numpy")
def _list_close(
    encodings: Parts, by_neighbour: Parts, start: int, stop: int, most: float, count: int
) -> Parts:
    row_ends, neighbours, weights = encodings
    neighbour_ends, pictures, their_weights = by_neighbour
    overlaps, touched = np.zeros(count, np.float32), np.empty(count + 1, np.uint32)
    firsts, seconds, distances = [], [], []
    for row in range(start, stop):
        found = 0
        for slot in range(row_ends[row], row_ends[row + 1]):
            neighbour, weight = neighbours[slot], weights[slot]
            for entry in range(neighbour_ends[neighbour], neighbour_ends[neighbour + 1]):
                picture = pictures[entry]
                if picture >= row:  # each list ascends, and a pair is wanted once
                    break
                touched[found] = picture
                found += overlaps[picture] == 0
                overlaps[picture] += min(weight, their_weights[entry])
        for picture in touched[:found]:
            distance = 1 - overlaps[picture] / (2 - overlaps[picture])
            overlaps[picture] = 0
            if distance <= most:
                firsts.append(row)
                seconds.append(picture)
                distances.append(distance)
    return np.array(firsts, np.int32), np.array(seconds, np.int32), np.array(distances)
