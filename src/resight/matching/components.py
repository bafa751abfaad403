"""Groups from links."""

import numpy as np


def components(firsts: np.ndarray, seconds: np.ndarray, count: int) -> np.ndarray:
    """A number for each row, equal for linked rows and rising with their first row."""
    if np.array_equal(firsts, seconds):  # a single photo should not wait for SciPy to load
        return np.arange(count, dtype=np.int32)
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(firsts), bool), (firsts, seconds)), shape=(count, count))
    return csgraph.connected_components(links, directed=False)[1]
