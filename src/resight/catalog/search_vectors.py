"""The picture vectors that descriptions are compared with.

Unlike the features that identify, a sighting may lack one, and several models' may lie side by side.
"""

from collections.abc import Sequence

import numpy as np

from resight.catalog.store import Store

PURPOSE = "search"


def unindexed(store: Store, fingerprint: str) -> list[int]:
    query = """SELECT id FROM sightings s WHERE NOT EXISTS (
        SELECT 1 FROM features WHERE purpose = ? AND fingerprint = ? AND digest = s.digest) ORDER BY id"""
    return [row[0] for row in store.rows(query, PURPOSE, fingerprint)]


def thumbnails(store: Store, sightings: Sequence[int]) -> dict[str, bytes]:
    """By digest, without those of sightings that have been removed meanwhile."""
    query = "SELECT digest, jpeg FROM sightings JOIN thumbnails USING (digest) WHERE id = ?"
    return {digest: jpeg for number in sightings for digest, jpeg in store.rows(query, number)}


def keep(store: Store, fingerprint: str, digests: Sequence[str], vectors: np.ndarray) -> None:
    with store.transaction():
        for digest, vector in zip(digests, vectors.astype("<f4"), strict=True):
            values = (PURPOSE, fingerprint, digest, vector.tobytes())
            store.rows("INSERT OR IGNORE INTO features VALUES (?, ?, ?, ?)", *values)


def cosines(store: Store, fingerprint: str, vector: np.ndarray) -> dict[int, float]:
    """By sighting, for those that are indexed."""
    stored = store.features(PURPOSE, fingerprint)
    return {number: float(np.frombuffer(data, "<f4") @ vector) for number, data in stored}
