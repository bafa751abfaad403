"""Markings among pictures that have no names: each one's best few others."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from resight.matching.markings.index import MarkIndex
from resight.matching.markings.record import KINDS, Markings
from resight.matching.markings.scoring import checked_matches, rivals_among
from resight.matching.threads import blocks, run_all
from resight.messages import progress

_RIVALS_FACTOR = 2  # a rival here is a picture, and the first few may well be the same animal


def picture_totals(
    queries: Sequence[Markings], gallery: Sequence[Markings], query_runs: np.ndarray, gallery_runs: np.ndarray
) -> list[sparse.csr_array]:
    """For each kind, [queries, gallery]: the strength of the checked matches.

    Runs are numbers from 0, equal for pictures that are known to show one animal, such as a picture and
    itself. A query is not compared with its own run, and any other run is one rival however long it is.
    """
    index = MarkIndex.of(gallery)
    pictures, everything = np.arange(len(gallery)), np.ones(len(gallery), bool)
    places = _RIVALS_FACTOR * rivals_among(len(np.unique(gallery_runs))) + 1

    def totals(query: int) -> sparse.csr_array:
        markings = queries[query]
        nearest = index.nearest(
            markings, np.where(gallery_runs == query_runs[query], -1, gallery_runs), places
        )
        found = checked_matches(markings, index, nearest, everything).totals(pictures, len(gallery))
        return sparse.csr_array(found.T.astype(np.float32))

    rows = []
    with progress("Matching markings", len(queries)) as report:
        for block in blocks(len(queries), 64):
            rows += run_all(totals, range(block.start, block.stop))
            report(block.stop)
    stacked = sparse.vstack(rows, format="csr")
    return [stacked[kind :: len(KINDS)] for kind in range(len(KINDS))]
