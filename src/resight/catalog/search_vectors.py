"""The picture vectors that descriptions are compared with.

Unlike the features that identify, a sighting may lack one, and several models' may lie side by side.
"""

from collections.abc import Sequence

import numpy as np

from resight.catalog.store import Store

PURPOSE = "search"


class SearchVectors:
    """Those of one model. Threads may share one."""

    def __init__(self, store: Store, fingerprint: str) -> None:
        self._store, self._key = store, (PURPOSE, fingerprint)
        self._whole_at = -1  # the last revision at which every sighting had a vector
        self._held = -1, np.empty(0, int), np.empty((0, 0), np.float32)

    def unindexed(self) -> list[int]:
        if (revision := self._store.revision) == self._whole_at:
            return []
        query = """SELECT id FROM sightings s WHERE NOT EXISTS (
            SELECT 1 FROM features WHERE purpose = ? AND fingerprint = ? AND digest = s.digest) ORDER BY id"""
        sightings = [row[0] for row in self._store.rows(query, *self._key)]
        if not sightings:
            self._whole_at = revision
        return sightings

    def thumbnails(self, sightings: Sequence[int]) -> dict[str, bytes]:
        """By digest, without those of sightings that have been removed meanwhile."""
        query = "SELECT digest, jpeg FROM sightings JOIN thumbnails USING (digest) WHERE id = ?"
        return {digest: jpeg for number in sightings for digest, jpeg in self._store.rows(query, number)}

    def keep(self, digests: Sequence[str], vectors: np.ndarray) -> None:
        with self._store.transaction():
            for digest, vector in zip(digests, vectors.astype("<f4"), strict=True):
                values = (*self._key, digest, vector.tobytes())
                self._store.rows("INSERT OR IGNORE INTO features VALUES (?, ?, ?, ?)", *values)

    def best(self, vector: np.ndarray, top: int) -> dict[int, float]:
        """The cosines of the indexed sightings that fit best, by number and in order."""
        revision = self._store.revision
        held_at, numbers, matrix = self._held
        if held_at != revision:
            is_whole = self._whole_at == revision  # storing a vector is no revision
            stored = dict(self._store.features(*self._key))
            numbers = np.array(list(stored), int)
            matrix = np.frombuffer(b"".join(stored.values()), "<f4").reshape(-1, len(vector))
            if is_whole:
                self._held = revision, numbers, matrix
        cosines = matrix @ vector
        order = np.argsort(-cosines, kind="stable")[:top]
        return {int(numbers[place]): round(float(cosines[place]), 4) for place in order}
