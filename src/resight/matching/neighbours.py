"""Exact nearest neighbours by cosine, one tile of the similarity matrix at a time."""

import sys
import threading

import numpy as np

from resight.matching.shortlists import Shortlists
from resight.matching.threads import blocks, run_all

TILE_SIDE = 1024  # large enough for a full-speed product, small enough to be scanned from cache
_FEWEST_FOR_A_GPU = 4000


def neighbours_within(vectors: np.ndarray, k: int, tile_side: int = TILE_SIDE) -> Shortlists:
    """Each unit float32 row's `k` nearest rows (all, if there are fewer), the row itself first.

    Similarity is symmetric, so only half of the tiles are computed and each is read both ways.
    """
    # Importing PyTorch only to look for a GPU would cost more than most searches.
    if (
        len(vectors) >= _FEWEST_FOR_A_GPU
        and "torch" in sys.modules
        and sys.modules["torch"].cuda.is_available()
    ):
        from resight.matching.device_neighbours import neighbours_on

        return neighbours_on("cuda", vectors, min(k, len(vectors)))
    found = Shortlists.empty(len(vectors), min(k, len(vectors)))
    runs = blocks(len(vectors), tile_side)
    locks = [threading.Lock() for _ in runs]

    def search(pair: tuple[int, int]) -> None:
        rows, columns = runs[pair[0]], runs[pair[1]]
        tile = vectors[rows] @ vectors[columns].T
        if rows == columns:
            np.fill_diagonal(tile, 2)  # above any cosine, so that a duplicate cannot displace the row itself
            with locks[pair[0]]:
                found.offer(tile, rows.start, columns.start)
        else:
            with locks[pair[0]], locks[pair[1]]:
                found.offer(tile, rows.start, columns.start, both_ways=True)

    # Diagonal by diagonal: tiles in progress seldom share a lock, and rows sorted by identity
    # meet their neighbours early, which raises the bar for the rest.
    run_all(search, [(first, first + gap) for gap in range(len(runs)) for first in range(len(runs) - gap)])
    np.minimum(found.similarities, 1, out=found.similarities)
    np.minimum(found.lowest, 1, out=found.lowest)
    return found
