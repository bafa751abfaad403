"""Arithmetic on [N, 4] arrays of boxes: x, y, width and height."""

import numpy as np


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[N, M] intersections over unions."""
    shared = _intersections(first, second)
    return shared / np.maximum(_areas(first)[:, None] + _areas(second) - shared, 1e-12)


def shares_inside(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[N, M]: how much of each of the first boxes lies inside each of the second."""
    return _intersections(first, second) / np.maximum(_areas(first)[:, None], 1e-12)


def _areas(boxes: np.ndarray) -> np.ndarray:
    return np.reshape(boxes, (-1, 4))[:, 2:].prod(axis=1)


def _intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    ours, theirs = np.reshape(first, (-1, 1, 4)), np.reshape(second, (1, -1, 4))
    starts = np.maximum(ours[..., :2], theirs[..., :2])
    ends = np.minimum(ours[..., :2] + ours[..., 2:], theirs[..., :2] + theirs[..., 2:])
    return (ends - starts).clip(0).prod(axis=2)
