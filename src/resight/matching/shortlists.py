"""Each row's best few candidates, kept up to date as tiles of similarities arrive."""

from typing import NamedTuple

import numpy as np
from numba import njit


class Shortlists(NamedTuple):
    """Most similar first, ties by position, so the order in which tiles arrive does not matter."""

    positions: np.ndarray  # int32 [N, k], padded with -1
    similarities: np.ndarray  # float32 [N, k], padded with -inf
    lowest: np.ndarray  # float32 [N]: the similarity of the farthest candidate

    @classmethod
    def empty(cls, count: int, k: int) -> "Shortlists":
        return cls(
            np.full((count, k), -1, np.int32),
            np.full((count, k), -np.inf, np.float32),
            np.full(count, np.inf, np.float32),
        )

    def offer(self, tile: np.ndarray, first_row: int, first_column: int, both_ways: bool = False) -> None:
        """Offer the tile's columns to its rows and, with `both_ways`, its rows to its columns."""
        if not (tile.size and self.positions.size):
            return
        width = tile.shape[1]
        columns = slice(first_column, first_column + width)
        if both_ways:
            column_bars = self.similarities[columns, -1].copy()
            np.minimum(self.lowest[columns], tile.min(axis=0), out=self.lowest[columns])
        else:
            column_bars = np.full(width, np.inf, np.float32)
        rows = slice(first_row, first_row + len(tile))
        np.minimum(self.lowest[rows], tile.min(axis=1), out=self.lowest[rows])
        words = np.zeros(-(-width // 8), np.uint64)
        flags = words.view(np.uint8)
        _offer(tile, first_row, first_column, self.positions, self.similarities, column_bars, flags, words)


@njit(cache=True, nogil=True)
def _offer(
    tile: np.ndarray,
    first_row: int,
    first_column: int,
    positions: np.ndarray,
    similarities: np.ndarray,
    column_bars: np.ndarray,
    flags: np.ndarray,
    words: np.ndarray,
) -> None:
    """A list's bar is its last similarity. Few values reach a bar, so they are flagged in one
    vectorised pass, and the flags are then read eight at a time through `words`."""
    width = tile.shape[1]
    last = positions.shape[1] - 1
    for offset in range(tile.shape[0]):
        values = tile[offset]
        row = first_row + offset
        bar = similarities[row, last]
        for column in range(width):
            flags[column] = (values[column] >= bar) | (values[column] >= column_bars[column])
        for word in range(len(words)):
            if words[word] == 0:
                continue
            for column in range(8 * word, min(8 * word + 8, width)):
                value = values[column]
                if value >= bar:
                    bar = _insert(positions, similarities, row, first_column + column, value)
                if value >= column_bars[column]:
                    column_bars[column] = _insert(positions, similarities, first_column + column, row, value)


@njit(cache=True, nogil=True)
def _insert(positions: np.ndarray, similarities: np.ndarray, row: int, candidate: int, value: float) -> float:
    """Put a candidate in its place in one list, if it has one, and return the list's new bar."""
    last = positions.shape[1] - 1
    place = last + 1
    while place > 0:
        ahead = similarities[row, place - 1]
        if ahead > value or (ahead == value and positions[row, place - 1] < candidate):
            break
        if place <= last:
            similarities[row, place] = ahead
            positions[row, place] = positions[row, place - 1]
        place -= 1
    if place <= last:
        similarities[row, place] = value
        positions[row, place] = candidate
    return similarities[row, last]
