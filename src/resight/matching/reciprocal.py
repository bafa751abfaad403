"""The k-reciprocal encoding (Zhong et al., CVPR 2017): each picture as sparse weights over its neighbours."""

import numpy as np
from numba import njit
from scipy import sparse

from resight.matching.threads import blocks, run_all

ROWS_PER_JOB = 1024


def encode(
    vectors: np.ndarray, neighbours: np.ndarray, *, size: int, k1: int, k2: int, scales: np.ndarray
) -> sparse.csr_array:
    """An N×N sparse array whose rows sum to 1.

    `neighbours` lists each row's nearest rows, itself first, at least max(size, k2) of them where the set
    has that many. `size` is the length of the lists that must hold each other: k1 + 1 for re-ranking, k1 for
    clustering. Row i weighs a member at squared distance d by exp(−scales[i]·d).
    """
    count, width = neighbours.shape
    size, half_size, k2 = min(size, width), min(round(k1 / 2) + 1, width), min(k2, width)
    return_ranks = np.empty_like(neighbours)
    jobs = blocks(count, ROWS_PER_JOB)
    run_all(lambda rows: _find_return_ranks(neighbours, rows.start, rows.stop, return_ranks), jobs)

    def encode_rows(rows: slice) -> sparse.csr_array:
        ends = np.zeros(rows.stop - rows.start + 1, np.int32)
        members = np.empty((len(ends) - 1) * min(size * (half_size + 1), count), np.int32)
        marks = np.full((2, count), -1, np.int32)
        _expand(neighbours, return_ranks, size, half_size, rows.start, marks, members, ends)
        members = members[: ends[-1]].copy()
        weights = np.empty(len(members), np.float32)
        _weigh(vectors, scales, rows.start, members, ends, weights)
        return sparse.csr_array((weights, members, ends), shape=(len(ends) - 1, count))

    encoding = sparse.vstack(run_all(encode_rows, jobs), format="csr")
    if k2 <= 1:
        return encoding
    return sparse.vstack(run_all(lambda rows: _mean_rows(encoding, neighbours[rows, :k2]), jobs), "csr")


def _mean_rows(encoding: sparse.csr_array, chosen: np.ndarray) -> sparse.csr_array:
    count, each = chosen.shape
    shares = np.full(chosen.size, 1 / each, np.float32)
    ends = np.arange(count + 1, dtype=np.int32) * each
    return sparse.csr_array((shares, chosen.ravel(), ends), shape=(count, encoding.shape[0])) @ encoding


@njit(cache=True, nogil=True)
def _find_return_ranks(neighbours: np.ndarray, start: int, stop: int, return_ranks: np.ndarray) -> None:
    """Where each row stands in each of its neighbours' lists; the lists' width if it is absent."""
    width = neighbours.shape[1]
    for row in range(start, stop):
        for place in range(width):
            other = neighbours[row, place]
            rank = 0
            while rank < width and neighbours[other, rank] != row:
                rank += 1
            return_ranks[row, place] = rank


@njit(cache=True, nogil=True)
def _expand(
    neighbours: np.ndarray,
    return_ranks: np.ndarray,
    size: int,
    half_size: int,
    first_row: int,
    marks: np.ndarray,
    members: np.ndarray,
    ends: np.ndarray,
) -> None:
    """List each row's reciprocal neighbours, and theirs where more than two thirds are the row's own."""
    # A mark holds the row that set it, so marks need no clearing between rows.
    reciprocal_of, listed_by = marks[0], marks[1]
    end = 0
    for offset in range(len(ends) - 1):
        row, start = first_row + offset, end
        for place in range(size):
            if return_ranks[row, place] < size:
                other = neighbours[row, place]
                reciprocal_of[other] = listed_by[other] = row
                members[end] = other
                end += 1
        for slot in range(start, end):
            other = members[slot]
            theirs = shared = 0
            for place in range(half_size):
                mutual = return_ranks[other, place] < half_size
                theirs += mutual
                shared += mutual & (reciprocal_of[neighbours[other, place]] == row)
            if 3 * shared <= 2 * theirs:
                continue
            for place in range(half_size):
                candidate = neighbours[other, place]
                if listed_by[candidate] != row and return_ranks[other, place] < half_size:
                    listed_by[candidate] = row
                    members[end] = candidate
                    end += 1
        ends[offset + 1] = end


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _weigh(
    vectors: np.ndarray,
    scales: np.ndarray,
    first_row: int,
    members: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
) -> None:
    for offset in range(len(ends) - 1):
        row = first_row + offset
        total = 0.0
        for slot in range(ends[offset], ends[offset + 1]):
            own, other = vectors[row], vectors[members[slot]]
            distance = np.float32(0)
            for axis in range(len(own)):
                distance += (own[axis] - other[axis]) * (own[axis] - other[axis])
            weights[slot] = np.exp(-scales[row] * distance)
            total += weights[slot]
        for slot in range(ends[offset], ends[offset + 1]):
            weights[slot] /= total
