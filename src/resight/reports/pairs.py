"""Query and gallery pairs, looked at a few at a time: there are too many to hold them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from resight.evaluation.keys import Groups, shared_keys

_PAIRS_PER_BLOCK = 4096


def identity_codes(queries: pd.DataFrame, gallery: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Number the individuals of both tables alike. Unlabelled rows get -1."""
    return shared_keys(queries["identity"].to_numpy(object), gallery["identity"].to_numpy(object))


@dataclass(frozen=True)
class Pairs:
    query_vectors: np.ndarray
    gallery_vectors: np.ndarray
    query_ids: np.ndarray
    gallery_ids: np.ndarray
    ignore: Sequence[tuple[np.ndarray, np.ndarray]]

    def similarities(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The cosine similarity of each query with the gallery row at the same place in `rows`."""
        result = np.empty(len(queries), dtype=np.float32)
        for start in range(0, len(queries), _PAIRS_PER_BLOCK):
            block = slice(start, start + _PAIRS_PER_BLOCK)
            left, right = self.query_vectors[queries[block]], self.gallery_vectors[rows[block]]
            result[block] = np.einsum("ij,ij->i", left, right)
        return result

    def true_matches(self, query: int) -> np.ndarray:
        """The gallery rows that a labelled query ought to find, the most similar first."""
        rows = np.flatnonzero(self.gallery_ids == self.query_ids[query])
        queries, rows = self._counted(np.full(len(rows), query), rows)
        return rows[np.argsort(-self.similarities(queries, rows), kind="stable")]

    def sample(self, limit: int = 40_000) -> tuple[np.ndarray, np.ndarray]:
        """Similarities of up to `limit` same-individual pairs, and of as many different-individual ones."""
        random = np.random.default_rng(0)
        return self._same(limit, random), self._different(limit, random)

    def _same(self, limit: int, random: np.random.Generator) -> np.ndarray:
        # True pairs are too rare to meet by chance, so they are numbered query by query and drawn by number.
        matches = Groups.from_keys((self.query_ids, self.gallery_ids))
        ends = np.cumsum(matches.stops - matches.starts)
        numbers = _draw(int(ends[-1]), limit, random)
        queries = np.searchsorted(ends, numbers, side="right")
        rows = matches.members[matches.stops[queries] - (ends[queries] - numbers)]
        return self.similarities(*self._counted(queries, rows))

    def _different(self, limit: int, random: np.random.Generator) -> np.ndarray:
        numbers = _draw(len(self.query_ids) * len(self.gallery_ids), limit, random)
        queries, rows = np.divmod(numbers, len(self.gallery_ids))
        asked, found = self.query_ids[queries], self.gallery_ids[rows]
        different = (asked != found) & (asked >= 0) & (found >= 0)
        return self.similarities(*self._counted(queries[different], rows[different]))

    def _counted(self, queries: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Leave out the pairs that the protocol ignores."""
        ignored = np.zeros(len(queries), dtype=bool)
        for query_keys, gallery_keys in self.ignore:
            ignored |= (query_keys[queries] == gallery_keys[rows]) & (query_keys[queries] >= 0)
        return queries[~ignored], rows[~ignored]


def _draw(total: int, limit: int, random: np.random.Generator) -> np.ndarray:
    return np.arange(total) if total <= limit else random.choice(total, limit, replace=False)
