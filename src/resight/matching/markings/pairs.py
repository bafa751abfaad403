"""Markings among pictures that have no names: each one's best few others."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from resight.matching.markings.index import MarkIndex
from resight.matching.markings.record import KINDS, Markings
from resight.matching.markings.scoring import CHANCE_TOTAL, checked_matches, rivals_among
from resight.matching.threads import blocks, run_all
from resight.messages import progress

_CHANCE_RANK = 20
_RIVALS_FACTOR = 2  # a rival here is a picture, and the first few may well be the same animal


def picture_totals(
    queries: Sequence[Markings],
    index: MarkIndex,
    query_runs: np.ndarray,
    gallery_runs: np.ndarray,
    framed: bool = False,
) -> list[sparse.csr_array]:
    """For each kind, [queries, gallery]: the strength of the checked matches. Then, `framed`, again.

    Runs are numbers from 0, equal for pictures that are known to show one animal, such as a picture and
    itself. A query is not compared with its own run, and any other run is one rival however long it is.
    """
    pictures, everything = np.arange(len(index)), np.ones(len(index), bool)
    places = _RIVALS_FACTOR * rivals_among(len(np.unique(gallery_runs))) + 1

    def totals(query: int) -> sparse.csr_array:
        markings = queries[query]
        nearest = index.nearest(
            markings, np.where(gallery_runs == query_runs[query], -1, gallery_runs), places
        )
        matches = checked_matches(markings, index, nearest, everything)
        ways = (matches, matches.framed(markings, index)) if framed else (matches,)
        found = np.hstack([way.totals(pictures, len(index)) for way in ways])
        return sparse.csr_array(found.T.astype(np.float32))

    rows = []
    with progress("Matching markings", len(queries)) as report:
        for block in blocks(len(queries), 64):
            rows += run_all(totals, range(block.start, block.stop))
            report(block.stop)
    stacked = sparse.vstack(rows, format="csr")
    width = len(KINDS) * (1 + framed)
    return [stacked[kind::width] for kind in range(width)]


def prominence(totals: Sequence[sparse.csr_array]) -> sparse.csr_array:
    """The logarithm of how many times stronger a pair's matches are than those of the query's 20th best.

    Kinds are averaged. With no names to learn from, the kind whose best pairs stand out most counts most.
    """
    kinds = [kind.copy() for kind in totals]
    for kind in kinds:
        rank = min(_CHANCE_RANK, kind.shape[1] // 2 + 1)
        for row in np.split(kind.data, kind.indptr[1:-1]):
            chance = np.sort(row)[-rank] if len(row) >= rank else 0
            row[:] = np.log((row + CHANCE_TOTAL) / (chance + CHANCE_TOTAL)).clip(0)
    weights = np.array([kind.max(axis=1).mean() for kind in kinds]) ** 4 + 1e-12
    combined = sum(kind * weight for kind, weight in zip(kinds, weights / weights.sum(), strict=True))
    return sparse.csr_array(combined, dtype=np.float32)
