"""Average-linkage clustering on sparse similarities. Unlike DBSCAN, one stray link cannot chain groups."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

APART = -1e18  # a similarity that no sum of others outweighs


def average_linkage(
    similarities: sparse.csr_array, labels: np.ndarray, names: np.ndarray, cuts: Sequence[float]
) -> Iterator[np.ndarray]:
    """The groups at each of the falling `cuts`, merged from `labels` while their mean similarity reaches it.

    `similarities` is symmetric, and a missing pair counts as 0. Two groups never merge if both hold rows
    with a name, which is a number from 0 in `names`.
    """
    sums = _merged(similarities, labels)
    for cut in cuts:
        while True:
            partners = _best_partners(sums, np.bincount(labels), np.bincount(labels, names >= 0) > 0, cut)
            # Groups that choose each other would merge sooner or later, so all of them can merge at once.
            targets = mutual_merges(partners)
            if targets.max() + 1 == len(targets):
                break
            sums, labels = _merged(sums, targets), targets[labels]
        yield labels


def mutual_merges(partners: np.ndarray) -> np.ndarray:
    """New numbers from 0, shared by each two groups that are each other's partner."""
    own = np.arange(len(partners))
    return np.unique(
        np.where(partners[partners] == own, np.minimum(own, partners), own), return_inverse=True
    )[1]


def _merged(sums: sparse.csr_array, targets: np.ndarray) -> sparse.csr_array:
    members = sparse.csr_array((np.ones(len(targets)), (np.arange(len(targets)), targets)))
    return members.T.tocsr() @ (sums @ members)


def _best_partners(sums: sparse.csr_array, sizes: np.ndarray, named: np.ndarray, cut: float) -> np.ndarray:
    """Each group's most similar other group, or itself if none reaches the cut."""
    partners = np.arange(len(sizes))
    rows, columns = np.repeat(partners, np.diff(sums.indptr)), sums.indices
    means = sums.data / (sizes[rows] * sizes[columns])
    able = (means >= cut) & (rows != columns) & ~(named[rows] & named[columns])
    rows, columns = rows[able], columns[able]
    # Ties go by a rule that both sides share and that pairs off many equal rows in one turn.
    order = np.lexsort((-(rows ^ columns), means[able].astype(np.float32), rows))
    last = order[np.flatnonzero(np.diff(rows[order], append=-1))]
    partners[rows[last]] = columns[last]
    return partners
