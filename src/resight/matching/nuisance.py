"""Taking out of vectors what differs between photos of one individual, with no names to go by."""

import numpy as np

from resight.matching.grouping import find_groups
from resight.matching.known import Known, own_numbers
from resight.matching.vectors import rescaled, sums_by

_PHOTOS_PER_SETTING = 50  # with so many, a camera's mean is half its own doing and half its visitors'
_MOST_AXES, _MOST_ROWS_FOR_AXES = 256, 2000
_SURE_K1, _SURE_EPS = 16, 0.65
_TURNS, _SHRINKAGE = 2, 0.5


def centred(vectors: np.ndarray, known: Known) -> np.ndarray:
    """Unit rows, less what the photos of each camera, site or modality have in common."""
    runs = own_numbers(known.runs)
    weights = 1 / np.sqrt(np.bincount(runs)[runs])  # a long run is less evidence than as many visits
    settings = np.unique(known.settings, return_inverse=True)[1]
    vectors = vectors - np.average(vectors, axis=0, weights=weights).astype(np.float32)
    evidence = np.bincount(settings, weights) + _PHOTOS_PER_SETTING
    means = sums_by(settings, vectors, weights) / evidence[:, None].astype(np.float32)
    return rescaled(vectors - means[settings])


def refined(vectors: np.ndarray, known: Known) -> np.ndarray:
    """Centre, find small sure groups, and shrink the directions in which their members differ.

    Pose and light move every individual's vector in much the same directions, so what the sure groups
    teach also brings together photos that no group had joined.
    """
    plain = vectors = _main_axes(centred(vectors, known))
    for _ in range(_TURNS):
        labels = find_groups(vectors, known, [min(_SURE_K1, max(2, len(plain) // 8))], [_SURE_EPS]).labels
        vectors = centred(rescaled(plain @ whitening_within(plain, labels, _SHRINKAGE)), known)
    return vectors


def whitening_within(vectors: np.ndarray, labels: np.ndarray, shrinkage: float) -> np.ndarray:
    """The symmetric map that evens out the spread within labels. `shrinkage` is in mean variances."""
    labels = np.unique(labels, return_inverse=True)[1]
    residuals = vectors - (sums_by(labels, vectors) / np.bincount(labels)[:, None])[labels]
    variances, directions = np.linalg.eigh(residuals.T @ residuals)
    floor = shrinkage * variances.mean() + 1e-9
    return (directions * np.sqrt(floor / (variances.clip(0) + floor)) @ directions.T).astype(np.float32)


def _main_axes(vectors: np.ndarray) -> np.ndarray:
    """Few enough axes for these photos to estimate a spread in."""
    sample = vectors[:: -(-len(vectors) // _MOST_ROWS_FOR_AXES)]
    count = int(np.clip(len(vectors) // 3, 16, _MOST_AXES))
    return rescaled(vectors @ np.linalg.svd(sample, full_matrices=False)[2][:count].T)
