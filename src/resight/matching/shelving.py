"""Parting a large catalogue into kinds of animal that are never mistaken for each other.

Each shelf gets its own index and calibration, so other species neither slow a query nor sway its answer.
"""

import numpy as np

from resight.matching.clustering import components
from resight.matching.markings.outlines import unit
from resight.matching.neighbours import neighbours_within

_WORTH_PARTING = 2000  # pictures
_NEIGHBOURS = 10


def shelves_of(vectors: np.ndarray, individuals: np.ndarray) -> np.ndarray:
    """A number for each picture. An individual shares its shelf with the ten that look most like it."""
    if len(vectors) < _WORTH_PARTING:
        return np.zeros(len(vectors), np.int64)
    sums = np.zeros((individuals.max() + 1, vectors.shape[1]), np.float32)
    np.add.at(sums, individuals, vectors)
    near = neighbours_within(unit(sums), _NEIGHBOURS + 1).positions
    return components(np.repeat(np.arange(len(sums)), near.shape[1]), near.ravel(), len(sums))[individuals]
