"""The ranks of each query's true matches, found by counting rather than by sorting the gallery.

A match's rank is its place among the matches plus the wrong answers ahead of it. So only the matches are
sorted, and each wrong answer is dropped into the gap between two of them. A table of equal-width bins finds
that gap in about one step, whether a query has three matches or three thousand.
"""

import numpy as np
from numba import njit

from resight.evaluation.keys import Groups

# Enough that a bin seldom holds more than two matches.
BINS_PER_MATCH = 8
SPARE_BINS = 1024


def strike_out(block: np.ndarray, ignored: Groups) -> None:
    """Set the similarities that each query ignores to -inf."""
    _strike_out(block, *ignored)


def rank_matches(block: np.ndarray, matches: Groups) -> np.ndarray:
    """Rows of (average precision, inverse penalty, first rank), NaN with no match. Spoils `block`."""
    results = np.full((len(block), 3), np.nan)
    most = int((matches.stops - matches.starts).max())
    values = np.empty(most + 2, np.float32)
    positions, gaps = np.empty((2, most + 1), np.uint32)
    before_bin = np.empty(BINS_PER_MATCH * most + SPARE_BINS + 4, np.uint32)
    candidates = np.empty(block.shape[1] + 1, np.uint32)
    _rank_matches(block, *matches, values, positions, gaps, before_bin, candidates, results)
    return results


def rank_identities(block: np.ndarray, query_ids: np.ndarray, gallery_ids: np.ndarray) -> np.ndarray:
    """The rank of each query's identity, when every identity stands where its best picture does."""
    first = np.where(gallery_ids == query_ids[:, None], block, -np.inf).argmax(axis=1)[:, None]
    best = np.take_along_axis(block, first, axis=1)
    ahead = (block > best) | ((block == best) & (np.arange(len(gallery_ids)) < first))
    order = np.argsort(gallery_ids)
    starts = np.unique(gallery_ids[order], return_index=True)[1]
    return 1 + np.logical_or.reduceat(ahead[:, order], starts, axis=1).sum(axis=1)


@njit(cache=True, nogil=True)
def _strike_out(block: np.ndarray, members: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> None:
    for query in range(len(block)):
        for slot in range(starts[query], stops[query]):
            block[query, members[slot]] = -np.inf


@njit(cache=True, nogil=True)
def _bin(value: np.float32, best: np.float32, scale: np.float32) -> np.uint32:
    """Never falls as the value does. Bin 0 is for values well above the best match."""
    return np.uint32(max((best - value) * scale + np.float32(1), np.float32(0)))


@njit(cache=True, nogil=True)
def _rank_matches(
    block: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    values: np.ndarray,
    positions: np.ndarray,
    gaps: np.ndarray,
    before_bin: np.ndarray,
    candidates: np.ndarray,
    results: np.ndarray,
) -> None:
    for query in range(len(block)):
        row = block[query]
        count, best, worst = 0, np.float32(-np.inf), np.float32(np.inf)
        for slot in range(starts[query], stops[query]):
            value = row[members[slot]]
            if value > -np.inf:
                candidates[count] = members[slot]
                count, best, worst = count + 1, max(best, value), min(worst, value)
        if count == 0:
            continue
        bins = BINS_PER_MATCH * count + SPARE_BINS
        scale = np.float32(bins / max(float(best - worst), 1e-9))
        _take_matches(row, candidates[:count], best, scale, before_bin[: bins + 4], values, positions)
        _count_wrong(row, values[: count + 2], positions, scale, before_bin, candidates, gaps)

        rank, precisions = 0, 0.0
        for match in range(count):
            rank += gaps[match] + 1
            precisions += (match + 1) / rank
        results[query, 0] = precisions / count
        results[query, 1] = count / rank
        results[query, 2] = gaps[0] + 1


@njit(cache=True, nogil=True)
def _take_matches(
    row: np.ndarray,
    matches: np.ndarray,
    best: np.float32,
    scale: np.float32,
    before_bin: np.ndarray,
    values: np.ndarray,
    positions: np.ndarray,
) -> None:
    """Move the matches from `row` into `values` and `positions`, best first and ties by position.

    A counting sort by bin, with an insertion sort inside each. It leaves the number of matches in the bins
    before b in `before_bin[b]`.
    """
    for index in range(len(before_bin)):
        before_bin[index] = 0
    for position in matches:
        before_bin[_bin(row[position], best, scale) + 2] += 1
    total = 0
    for index in range(len(before_bin)):
        total += before_bin[index]
        before_bin[index] = total
    for position in matches:
        cursor = _bin(row[position], best, scale) + 1
        positions[before_bin[cursor]] = position
        before_bin[cursor] += 1
    for done in range(len(matches)):
        position, place = positions[done], done
        while place > 0 and values[place - 1] < row[position]:
            values[place], positions[place] = values[place - 1], positions[place - 1]
            place -= 1
        values[place], positions[place] = row[position], position
        row[position] = -np.inf


@njit(cache=True, nogil=True)
def _count_wrong(
    row: np.ndarray,
    values: np.ndarray,
    positions: np.ndarray,
    scale: np.float32,
    before_bin: np.ndarray,
    candidates: np.ndarray,
    gaps: np.ndarray,
) -> None:
    """Set gaps[m] to the number of wrong answers that have exactly m matches ahead of them.

    `values` has two spare places at its end, so that two matches can always be read without a branch.
    """
    matches = len(values) - 2
    best, worst = values[0], values[matches - 1]
    values[matches] = values[matches + 1] = -np.inf
    for match in range(matches + 1):
        gaps[match] = 0
    # Gathered without a branch, which middling vectors would make unpredictable.
    count = np.uint64(0)
    for column in range(len(row)):
        candidates[count] = column
        count += np.uint64(row[column] >= worst)
    for slot in range(count):
        position = candidates[slot]
        value = row[position]
        home = _bin(value, best, scale)
        gap = np.uint64(before_bin[home])
        gap += np.uint64(values[gap] > value) + np.uint64(values[gap + np.uint64(1)] > value)
        if values[gap] >= value:  # a tie, or a bin crowded with matches: bisect it
            end = np.uint64(before_bin[home + 1])
            while gap < end:
                middle = (gap + end) // np.uint64(2)
                if values[middle] > value or (values[middle] == value and positions[middle] < position):
                    gap = middle + np.uint64(1)
                else:
                    end = middle
        gaps[gap] += 1
