"""Jaccard similarity between k-reciprocal encodings, through an inverted index."""

import numpy as np
from numba import njit
from scipy import sparse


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
