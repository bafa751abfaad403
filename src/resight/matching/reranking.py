"""k-reciprocal re-ranking (Zhong et al., CVPR 2017) with no dense distance matrix."""

import numpy as np

from resight.matching.jaccard import JaccardIndex
from resight.matching.neighbours import neighbours_within
from resight.matching.reciprocal import encode

# Below this, a squared distance between float32 unit vectors is rounding error.
LEAST_SPREAD = 1e-6


class Reranker:
    """Turns blocks of cosines into values that order the gallery as the re-ranked distance does.

    That distance is (1 − λ)·J + λ·(2 − 2·cos)/spread, where J is the Jaccard distance, λ is `cosine_share`
    (above 0), and a query's spread is its largest squared distance. For one query it falls exactly as
    cos + (1 − J)·spread·(1 − λ)/(2λ) rises, so re-ranking is a sparse bonus on the cosine.
    """

    def __init__(
        self,
        query: np.ndarray,
        gallery: np.ndarray,
        *,
        pool_once: bool = False,
        k1: int = 20,
        k2: int = 6,
        cosine_share: float = 0.3,
    ) -> None:
        """Rows are unit float32. `pool_once` says that the queries are the gallery."""
        pool = gallery if pool_once else np.concatenate([query, gallery])
        found = neighbours_within(pool, max(k1 + 1, k2))
        spreads = np.maximum(2 - 2 * found.lowest, LEAST_SPREAD)
        encodings = encode(pool, found.positions, size=k1 + 1, k1=k1, k2=k2, scales=1 / spreads)
        self._queries = encodings[: len(query)]
        self._gallery = JaccardIndex(encodings[len(pool) - len(gallery) :])
        self._gains = spreads[: len(query)] * (1 - cosine_share) / (2 * cosine_share)

    def adjust(self, rows: slice, cosines: np.ndarray) -> None:
        """Re-rank, in place, the cosines from the queries `rows` to the whole gallery."""
        self._gallery.add_similarities(self._queries[rows], self._gains[rows], cosines)
