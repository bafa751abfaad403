"""Generated embeddings."""

import numpy as np

from speed_jobs.inputs import once

# Noise per unit of identity signal. Good vectors re-rank to nearly 100, which would hide a disagreement.
GOOD, FAIR, POOR = 1.9, 2.6, 100.0
_WIDTH, _CAMERAS = 384, 6
_MARKET_QUERY_SHARE = 3368 / (3368 + 15913)


def _scattered(count: int, identities: int, noise: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unit vectors around one centre per identity, with their identities and cameras."""
    random = np.random.default_rng(0)
    ids, cameras = random.integers(identities, size=count), random.integers(_CAMERAS, size=count)
    vectors = random.standard_normal((count, _WIDTH), np.float32)
    vectors *= noise * random.uniform(0.6, 1.4, (count, 1))  # some pictures are harder than others
    vectors += random.standard_normal((identities, _WIDTH), np.float32)[ids]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), ids, cameras


@once
def test_set(inputs, size: int, noise: float) -> list[np.ndarray]:
    """The arguments of `score`, in the proportions of Market-1501's."""
    queries = round(size * _MARKET_QUERY_SHARE)
    return [part for array in _scattered(size, size // 26, noise) for part in np.split(array, [queries])]


@once
def training_set(inputs, size: int) -> np.ndarray:
    return _scattered(size, size // 17, GOOD)[0]
