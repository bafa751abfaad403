"""Slow, dense versions of the matching algorithms, written straight from their definitions."""

import numpy as np


def clustered(count, identities, noise, seed, width=24):
    """Unit float32 vectors around one centre per identity, and their identities."""
    random = np.random.default_rng(seed)
    ids = random.integers(identities, size=count)
    vectors = random.normal(size=(identities, width))[ids] + noise * random.normal(size=(count, width))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32), ids


def tied(count, seed, distinct=None):
    """Unit vectors whose products are exact in float32, so that many of them tie."""
    random = np.random.default_rng(seed)
    vectors = random.choice(np.float32([-0.25, 0.25]), size=(count, 16))
    return vectors[random.integers(distinct, size=count) % count] if distinct else vectors


def squared_distances(vectors):
    vectors = vectors.astype(np.float64)
    return ((vectors[:, None] - vectors[None]) ** 2).sum(axis=2)


def nearest_first(distances):
    """Each row's order of all rows: itself, then by distance, then by position."""
    return np.argsort(distances - np.eye(len(distances)), axis=1, kind="stable")


def encoding(distances, size, k1, k2):
    order = nearest_first(distances).tolist()

    def reciprocal(row, length):
        return {other for other in order[row][:length] if row in order[other][:length]}

    weights = np.zeros(distances.shape)
    for row in range(len(distances)):
        own = reciprocal(row, size)
        members = set(own)
        for other in own:
            theirs = reciprocal(other, round(k1 / 2) + 1)
            if len(theirs & own) > 2 * len(theirs) / 3:
                members |= theirs
        columns = list(members)
        weights[row, columns] = np.exp(-distances[row, columns]) / np.exp(-distances[row, columns]).sum()
    return np.array([weights[nearest[:k2]].mean(axis=0) for nearest in order])


def jaccard(weights):
    overlaps = np.array([np.minimum(row, weights).sum(axis=1) for row in weights])
    return 1 - overlaps / (2 - overlaps)


def reranked(query, gallery, pool_once=False, k1=20, k2=6, cosine_share=0.3):
    distances = squared_distances(gallery if pool_once else np.concatenate([query, gallery]))
    distances /= distances.max(axis=1, keepdims=True)
    final = (1 - cosine_share) * jaccard(encoding(distances, k1 + 1, k1, k2)) + cosine_share * distances
    return final[: len(query), -len(gallery) :]
